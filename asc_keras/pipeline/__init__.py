"""The store to shuffled, cropped, augmented batches."""

from asc_keras.pipeline.augmentations import AUGMENTATIONS, mixup, spec_augment
from asc_keras.pipeline.batch import Augmentation, Batch
from asc_keras.pipeline.training_batches import TrainingBatches

__all__ = ["AUGMENTATIONS", "Augmentation", "Batch", "TrainingBatches", "mixup", "spec_augment"]

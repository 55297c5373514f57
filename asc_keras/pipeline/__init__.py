"""Shuffled, cropped and augmented batches, made from stored features."""

from asc_keras.pipeline.batch import AUGMENTATIONS, Augmentation, Batch, on_power
from asc_keras.pipeline.devices import bandwidth, gain, impulse_responses
from asc_keras.pipeline.held_out import held_out_batches
from asc_keras.pipeline.inputs import freq_mixstyle, mixup, spec_augment
from asc_keras.pipeline.sounds import mix_sounds, roll, warp
from asc_keras.pipeline.training_batches import TrainingBatches

__all__ = [
    "AUGMENTATIONS",
    "Augmentation",
    "Batch",
    "TrainingBatches",
    "bandwidth",
    "freq_mixstyle",
    "gain",
    "held_out_batches",
    "impulse_responses",
    "mix_sounds",
    "mixup",
    "on_power",
    "roll",
    "spec_augment",
    "warp",
]

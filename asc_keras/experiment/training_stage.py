"""From split clips to `model.keras`. This loads TensorFlow."""

from collections.abc import Callable

import keras

from asc_keras.common.progress import note
from asc_keras.complexity import measure
from asc_keras.evaluation import Scores
from asc_keras.experiment import parts
from asc_keras.experiment.data import Clips
from asc_keras.experiment.opening import keras_classifier
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Experiment
from asc_keras.export import save_keras
from asc_keras.features import FrontEnd
from asc_keras.pipeline import TrainingBatches
from asc_keras.runtime import ModelCard
from asc_keras.training import train


def train_and_save(settings: Experiment, front_end: FrontEnd, clips: Clips, folder: RunFolder) -> None:
    assert settings.clip_seconds is not None
    training, validation = clips.side("train"), clips.side("validation")
    batches = TrainingBatches(
        training.table,
        front_end,
        clip_seconds=settings.clip_seconds,
        batch_size=settings.training.batch_size,
        crop_fraction=settings.training.crop_fraction,
        crops_per_clip=settings.training.crops_per_clip,
        max_crops_per_recording=settings.training.max_crops_per_recording,
        balance_classes=settings.training.balance_classes,
        augmentations=parts.augmentations(settings),
        seed=settings.seed,
        stored=training.stored,
    )
    card = ModelCard(batches.labels, front_end, settings.clip_seconds)
    hardware = parts.hardware(settings)
    recipe = parts.recipe(settings, card, batches.example_shape)
    trial = parts.trial_model(settings, recipe, card, batches.example_shape)
    measure(trial, settings.rules(), settings.export.precision, card.input_shape).enforce(settings.model.name)

    def validator(model: keras.Model) -> Callable[[], Scores]:
        classifier = keras_classifier(model, card)
        return lambda: validation.score(classifier)[0]

    note(f"training {settings.model.name} on {hardware}")
    folder.add_facts(device=hardware.device, precision=hardware.precision)
    trained = train(recipe, batches, folder.path, hardware, validator if validation else None)
    folder.add_facts(epoch=trained.epoch)
    save_keras(trained.model, folder.keras_model, card)

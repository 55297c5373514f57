"""From split clips to `model.keras`. This loads TensorFlow."""

from collections.abc import Callable

import keras

from asc_keras.common.errors import InputError
from asc_keras.common.progress import note
from asc_keras.evaluation import Scores
from asc_keras.experiment import lineage, parts
from asc_keras.experiment.data import Clips
from asc_keras.experiment.opening import keras_classifier
from asc_keras.experiment.run_folder import RunFolder, fingerprint
from asc_keras.experiment.schema import Experiment
from asc_keras.experiment.sizing import measure_model
from asc_keras.experiment.teaching import teacher_logits
from asc_keras.export import save_keras
from asc_keras.features import FrontEnd
from asc_keras.pipeline import TrainingBatches
from asc_keras.runtime import ModelCard
from asc_keras.training import Hardware, Recipe, assist, prune, train


def train_if_needed(
    settings: Experiment, front_end: FrontEnd, clips: Clips, folder: RunFolder, hardware: Hardware
) -> None:
    """Every host calls this. The chief says whether there is anything to train, and alone uses the folder."""
    mine = fingerprint(settings, clips.table).encode() if hardware.replicas > 1 else b"any"
    if not (asked := hardware.from_chief(b"" if folder.keras_model.exists() else mine)):
        return
    if asked != mine:
        raise InputError("this worker's settings or data differ from the chief's; give every worker the same")
    lineage.check_unseen(settings, clips.side("test").table)
    recipe, batches, card = _prepared(settings, front_end, clips.side("train"))
    note(f"training {settings.model.name} on {hardware}")
    if not hardware.is_chief:
        assist(recipe, batches, hardware)
        return
    validation = clips.side("validation")

    def validator(model: keras.Model) -> Callable[[], Scores]:
        classifier = keras_classifier(model, card)
        return lambda: validation.score(classifier)[0]

    lineage.record(settings, folder)
    folder.add_facts(device=hardware.device, replicas=hardware.replicas, precision=hardware.precision)
    trained = train(recipe, batches, folder.path, hardware, validator if validation else None)
    folder.add_facts(epoch=trained.epoch)
    folder.tflite_model.unlink(missing_ok=True)
    save_keras(trained.model, folder.keras_model, card)


def _prepared(settings: Experiment, front_end: FrontEnd, training: Clips) -> tuple[Recipe, TrainingBatches, ModelCard]:
    """What training needs, once the model has shown that it works and is within its budget."""
    assert settings.clip_seconds is not None
    card = ModelCard(tuple(sorted(set(training.table.label))), front_end, settings.clip_seconds)
    teacher = parts.distillation(settings)
    soft_targets = teacher.soft_targets(teacher_logits(settings, training.table, card.labels)) if teacher else None
    batches = TrainingBatches(
        training.table,
        front_end,
        clip_seconds=settings.clip_seconds,
        batch_size=settings.training.batch_size,
        crop_fraction=settings.training.crop_fraction,
        circular_crops=settings.training.circular_crops,
        crops_per_clip=settings.training.crops_per_clip,
        max_crops_per_recording=settings.training.max_crops_per_recording,
        balance_classes=settings.training.balance_classes,
        augmentations=parts.augmentations(settings),
        seed=settings.seed,
        soft_targets=soft_targets,
        stored=training.stored,
    )
    recipe = parts.recipe(settings, card, batches.example_shape, batches.steps_per_epoch)
    trial = parts.trial_model(settings, recipe, card, batches.example_shape)
    if recipe.pruning:
        prune(trial, recipe.pruning.sparsity)
    measure_model(trial, card, settings.rules(), settings.export.precision).enforce(settings.model.name)
    return recipe, batches, card

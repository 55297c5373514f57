"""From a job to `model.keras`. This loads TensorFlow."""

from collections.abc import Callable
from dataclasses import replace

import keras

from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger
from asc_keras.evaluation import Scores
from asc_keras.experiment import lineage, parts
from asc_keras.experiment.data import Clips, front_end_of
from asc_keras.experiment.identity import fingerprint
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.opening import keras_classifier
from asc_keras.experiment.preparing import Job
from asc_keras.experiment.teaching import teacher_logits
from asc_keras.experiment.trial import try_model
from asc_keras.export import save_keras
from asc_keras.pipeline import TrainingBatches
from asc_keras.training import Distillation, TensorBoardLog, assist, train


def train_if_needed(job: Job) -> None:
    """Every host calls this. The chief says whether there is anything to train, and alone uses the folder."""
    settings, card, hardware, folder = job.settings, job.card, job.hardware, job.folder
    mine = fingerprint(settings, job.clips.table).encode() if hardware.replicas > 1 else b"any"
    if not (asked := hardware.from_chief(b"" if folder.keras_model.exists() else mine)):
        return
    if asked != mine:
        raise InputError("this worker's settings or data differ from the chief's; give every worker the same")
    _check_test_is_unseen(job)
    batches = _batches(job)
    recipe = parts.recipe(settings, card, batches)
    try_model(settings, recipe, card, batches.example_shape)
    hooks, teaching = list(recipe.hooks), settings.distillation
    if teaching.teachers:
        logits = teacher_logits(settings, job.clips.side("train").table, card.labels)
        hooks.append(Distillation(logits, temperature=teaching.temperature, label_weight=teaching.label_weight))
    if settings.training.tensorboard:
        hooks.append(TensorBoardLog(folder.path / "tensorboard"))
    recipe = replace(recipe, hooks=hooks)
    logger.info(f"training {settings.model.name} on {hardware}")
    if not hardware.is_chief:
        assist(recipe, batches, hardware)
        return
    validation = job.clips.side("validation")

    def validator(model: keras.Model) -> Callable[[], Scores]:
        classifier = keras_classifier(model, card)
        return lambda: validation.score(classifier)[0]

    lineage.record(settings, folder, parts.pretrained(settings))
    folder.add_facts(device=hardware.device, replicas=hardware.replicas, precision=hardware.precision)
    trained = train(recipe, batches, folder.path, hardware, validator if validation else None)
    folder.add_facts(epoch=trained.epoch)
    folder.tflite_model.unlink(missing_ok=True)
    save_keras(trained.model, folder.keras_model, card)


def _check_test_is_unseen(job: Job) -> None:
    test = job.clips.side("test").table
    for run in lineage.sources(job.settings) if len(test) else ():
        seen, front_end = run.has_seen(test), front_end_of(load_experiment(run.experiment))
        if not (seen.any() or front_end.precomputed_suffix):  # A copy in another format shows only in its features.
            seen = run.has_seen(Clips.extract(test, front_end).table)
        if seen.any():
            raise InputError(
                f"{run.path}: learnt from {seen.sum():,} of this run's test clips or their groups, such as "
                f"{test.filename[seen].iloc[0]}; give a run with the same --data, --fold and split settings"
            )


def _batches(job: Job) -> TrainingBatches:
    training, clips = job.settings.training, job.clips.side("train")
    return TrainingBatches(
        clips.table,
        job.card.front_end,
        clip_seconds=job.card.seconds,
        batch_size=training.batch_size,
        crop_fraction=training.crop_fraction,
        circular_crops=training.circular_crops,
        crops_per_clip=training.crops_per_clip,
        max_crops_per_recording=training.max_crops_per_recording,
        balance_classes=training.balance_classes,
        augmentations=parts.augmentations(job.settings),
        seed=job.settings.seed,
        stored=clips.stored,
    )

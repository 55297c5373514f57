"""The second stage: from a prepared job to `model.keras`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import keras

from asc_keras import audio, training
from asc_keras.artifacts.saved_model import keras_classifier
from asc_keras.artifacts.scoring import score_clips
from asc_keras.common.errors import InputError, argument
from asc_keras.common.messages import logger
from asc_keras.config import parts
from asc_keras.evaluation import Scores
from asc_keras.experiment.data import front_end_of
from asc_keras.experiment.prepare import Job
from asc_keras.export import save_keras
from asc_keras.overlap import KnownClips, is_among
from asc_keras.recipe import build_recipe, unlabelled_clips
from asc_keras.runs.digests import data_digest, digest, settings_digest
from asc_keras.runs.learnt import save_learnt_clips
from asc_keras.runs.resuming import holds_another_run
from asc_keras.runs.run import ID_LENGTH
from asc_keras.store import ClipSet
from asc_keras.training.hooks.hook_list import check_callbacks


def train_if_needed(job: Job, callbacks: Sequence[keras.callbacks.Callback]) -> None:
    """Train the model unless the folder has it. Every host calls this, and only the chief uses the folder."""
    if not _chief_needs_training(job):
        return
    _check_same_job_as_chief(job)
    recipe, unlabelled = assemble(job, callbacks)
    logger.info(f"training {job.settings.model.name} on {job.hardware}")
    if not job.hardware.is_chief:
        training.assist(recipe, job.batches, job.hardware)
        return

    _record_start(job, unlabelled)
    trained = training.train(recipe, job.batches, job.run.path, job.hardware, _validator(job))
    _save(job, trained, unlabelled, recipe)


def assemble(job: Job, callbacks: Sequence[keras.callbacks.Callback] = ()) -> tuple[training.Recipe, ClipSet | None]:
    """Return what the job trains, and any unlabelled recordings that it hears. Nothing is written to the folder.

    This tries the model, its budget, its teachers and its callbacks, and raises whatever would stop the training.
    """
    _check_test_clips_are_unseen(job)
    unlabelled = unlabelled_clips(job.settings, job.clips)
    log_folder = job.run.path / "tensorboard" if job.hardware.is_chief else None
    recipe = build_recipe(
        job.settings, job.card, job.batches, job.lineage, job.hardware, log_folder, unlabelled, callbacks
    )
    check_callbacks(recipe.hooks, has_validation=len(job.clips.side("validation")) > 0)
    return recipe, unlabelled


def _chief_needs_training(job: Job) -> bool:
    answer = b"no" if job.run.keras_model.exists() else b"yes"
    return job.hardware.from_chief(answer) == b"yes"


def _check_same_job_as_chief(job: Job) -> None:
    if job.hardware.replicas == 1:
        return
    own = (settings_digest(job.settings) + data_digest(job.clips.table)).encode()
    if job.hardware.from_chief(own) != own:
        raise InputError("this worker's settings or data differ from the chief's; give every worker the same")


def _check_test_clips_are_unseen(job: Job) -> None:
    """Refuse a teacher or starting run that learnt from any of this run's test clips."""
    test = job.clips.side("test").table
    if test.empty:
        return
    for source, learnt in job.lineage.learnt.items():
        # A copy that has no fingerprint to go by still shows in the features that the source itself would compute.
        front_end = front_end_of(source.settings)
        as_heard = test if front_end.precomputed_suffix else ClipSet(test, front_end.ready()).table
        is_seen = is_among(as_heard, learnt, match_sound=job.settings.split.match_sound)
        if is_seen.any():
            raise InputError(
                f"{source.path}: learnt from {is_seen.sum():,} of this run's test clips or their groups, such as "
                f"{test.filename[is_seen].iloc[0]}; give a run with the same {argument('data')}, "
                f"{argument('fold')} and split settings"
            )


def _record_start(job: Job, unlabelled: ClipSet | None) -> None:
    run, record, hardware = job.run, job.run.record, job.hardware
    source_hashes = job.lineage.content_hashes()
    if unlabelled is not None:
        source_hashes.append(data_digest(unlabelled.table))
    if run.checkpoint.exists() and record.source_hashes != source_hashes:
        raise holds_another_run(run, "another teacher, other starting weights or other unlabelled recordings")
    what_is_trained = [settings_digest(job.settings), record.identity.data, record.identity.plugin_code, *source_hashes]
    run.update_record(
        id=digest(" ".join(what_is_trained))[:ID_LENGTH],
        pretrained=sorted({*parts.pretrained_weights(job.settings), *job.lineage.pretrained_weights()}),
        source_hashes=source_hashes,
        device=hardware.device,
        replicas=hardware.replicas,
        precision=hardware.precision,
    )


def _validator(job: Job) -> Callable[[keras.Model], Callable[[], Scores]] | None:
    validation = job.clips.side("validation")

    def validator(model: keras.Model) -> Callable[[], Scores]:
        classifier = keras_classifier(model, job.card)
        return lambda: score_clips(classifier, validation)

    return validator if len(validation) else None


def _save(job: Job, trained: training.Trained, unlabelled: ClipSet | None, recipe: training.Recipe) -> None:
    """Write `model.keras` last, since it is the sign that training has ended."""
    run, table = job.run, job.clips.table
    match_sound = job.settings.split.match_sound
    learnt = KnownClips.of(table[table.split.isin(["train", "validation"])], match_sound=match_sound)
    if unlabelled is not None:
        learnt = KnownClips.concat([learnt, KnownClips.of(unlabelled.table, match_sound=match_sound)])
    save_learnt_clips(run, learnt, list(job.lineage.learnt.values()))
    run.update_record(epoch=trained.epoch, export_difference=None)

    card = replace(job.card, run_id=run.id)
    for hook in recipe.hooks:
        if isinstance(hook, training.Hook):
            card = hook.finish_card(card)
    if card.front_end.takes_audio:
        card = replace(card, bandwidth_hz=audio.typical_bandwidth_hz(table.filename[table.split == "train"].tolist()))
    save_keras(trained.model, run.keras_model, card)

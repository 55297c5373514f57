"""The first stage: from settings and a table of clips to a job that is checked, extracted and split."""

import logging
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger, warn
from asc_keras.config import Choice, Experiment, load_experiment, parts
from asc_keras.config.differences import FILLED_IN, differences, essential_settings
from asc_keras.experiment.data import split_clips, survey
from asc_keras.features import FrontEnd
from asc_keras.overlap import KnownClips, overlaps
from asc_keras.pipeline import TrainingBatches
from asc_keras.recipe import build_batches, check_settings, choose_hardware, fetch_starting_weights, planned_epochs
from asc_keras.runs import Lineage, Run, resuming
from asc_keras.runs.digests import data_digest, settings_digest
from asc_keras.runtime import ModelCard
from asc_keras.store import ClipSet
from asc_keras.training import Hardware


@dataclass(frozen=True)
class Job:
    """One run, ready to train.

    Attributes:
        settings: With every option written out, also those that come from the training clips.
        clips: Every listed clip, with its side. One that is left out has none.
        batches: Those of the training clips.
        lineage: The runs that it learns from. A run that is trained already needs none.
    """

    settings: Experiment
    clips: ClipSet
    card: ModelCard
    batches: TrainingBatches
    lineage: Lineage
    hardware: Hardware
    run: Run


def prepare(settings: Experiment, table: pd.DataFrame, front_end: FrontEnd, run: Run) -> Job:
    """Check all that can be checked early, then extract and split the clips. Nothing is written to the folder."""
    settings = parts.with_all_options(_with_front_end(settings, front_end))
    hardware = choose_hardware(settings)
    check_settings(settings, table, front_end)
    is_resumed = run.holds_work
    if hardware.is_chief:
        _check_folder(run, settings, front_end)
    if not is_resumed and settings.training.effort != "normal" and settings.training.epochs is not None:
        warn(f"training.effort has no effect, since training.epochs is {settings.training.epochs}")
    is_trained = is_resumed and run.keras_model.exists()
    if not is_trained:
        fetch_starting_weights(settings)
    lineage = Lineage() if is_trained else Lineage.of(settings)

    clip_seconds = run.settings.clip_seconds if is_resumed else settings.clip_seconds
    clips = ClipSet(table, front_end, clip_seconds, settings.max_clip_seconds, settings.unlabelled_class)
    if is_resumed:
        clips = clips.with_table(_saved_split(run, settings, clips, lineage))
        _warn_of_parted_groups(run, clips)
    else:
        clips = clips.with_table(split_clips(settings, clips, lineage))
    _log_survey(clips)

    training = clips.side("train")
    labels = tuple(sorted(set(training.table.label)))
    background = settings.unlabelled_class if settings.unlabelled_class in labels else None
    card = ModelCard(labels, front_end.fitted_to(training.features), clips.clip_seconds, background=background)
    settings = _with_front_end(settings, card.front_end).model_copy(update={"clip_seconds": card.seconds})
    batches = build_batches(settings, training, card)
    settings = _with_planned_epochs(settings, batches)
    return Job(settings, clips, card, batches, lineage, hardware, run)


def begin(job: Job, asked: Experiment, recipe_name: str | None) -> None:
    """Write down what the run is. `asked` is its settings before any were filled in. The caller holds the lock."""
    _check_folder(job.run, job.settings, job.card.front_end)  # Again, with the filled-in settings and under the lock.
    is_new = not job.run.holds_work
    resuming.begin(job.run, job.settings, job.clips.table, parts.plugin_code(job.settings))
    if not is_new:
        return
    stated = essential_settings(asked)
    job.run.update_record(filled_in=[key for key in FILLED_IN if stated.get(key) is None])
    if recipe_name is not None:
        job.run.update_record(recipe=recipe_name, recipe_digest=settings_digest(load_experiment(recipe_name)))


def _saved_split(run: Run, settings: Experiment, clips: ClipSet, lineage: Lineage) -> pd.DataFrame:
    """Return the run's own split. If `split.csv` is lost, a newly drawn split will do if it is the same."""
    try:
        saved = run.clips()
    except InputError:
        drawn = split_clips(settings, clips, lineage)
        if data_digest(drawn) != run.record.identity.data:
            raise
        return drawn
    return resuming.saved_split(run, saved, clips.table)


def _with_front_end(settings: Experiment, front_end: FrontEnd) -> Experiment:
    return settings.model_copy(update={"features": Choice(**front_end.spec())})


def _with_planned_epochs(settings: Experiment, batches: TrainingBatches) -> Experiment:
    epochs = planned_epochs(settings.training, batches)
    if epochs == 0:  # The model is fitted in closed form.
        return settings
    return settings.model_copy(update={"training": settings.training.model_copy(update={"epochs": epochs})})


def _check_folder(run: Run, settings: Experiment, front_end: FrontEnd) -> None:
    resuming.check_folder(run)
    if not run.holds_work:
        return
    earlier = run.settings
    with suppress(InputError):  # It names a plugin's part that is not loaded, and so differs anyway.
        earlier = parts.with_all_options(earlier)  # A part may have gained options since.
    ignored = [f"features.{name}" for name in front_end.incidental_settings]
    resuming.check_same_settings(run, differences(earlier, settings), ignored)


def _log_survey(clips: ClipSet) -> None:
    found = survey(clips)
    for line in found.lines():
        logger.log(logging.WARNING if line in found.doubts else logging.INFO, line)


def _warn_of_parted_groups(run: Run, clips: ClipSet) -> None:
    """The data's groups may have changed since the run drew the split that it goes on with."""
    ties = overlaps(KnownClips(clips.side("test").table), KnownClips(clips.side("train").table))
    if len(ties):
        count = ties["clip"].nunique()
        logger.warning(
            f"{run.path}: keeps its saved split, in which {count:,} test clips now share a group with training clips; "
            "for a score without them, start a run in a new folder"
        )

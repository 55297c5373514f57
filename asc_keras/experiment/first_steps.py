"""The commands that do only the first steps of a run. They start sooner for not importing the later ones."""

from typing import Any

from asc_keras import datasets
from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike
from asc_keras.common.messages import without_repeats
from asc_keras.config import Experiment
from asc_keras.config.loading import Overrides
from asc_keras.experiment import data as clip_data
from asc_keras.experiment.choosing import choose_experiment
from asc_keras.runs import Lineage
from asc_keras.store import ClipSet


def extract_features(
    experiment: PathLike | Experiment | None = None,
    *,
    data: PathLike | None = None,
    shard: tuple[int, int] = (1, 1),
    overrides: Overrides | None = None,
) -> dict[str, Any]:
    """Fill the store with the features of every clip of the data, ahead of a run.

    Args:
        experiment, data, overrides: As for `run`.
        shard: `(i, n)` takes every n-th recording, for one of n hosts. They may count from 0 or from 1.

    Returns:
        The number of `clips`, how many were newly `extracted`, the `bytes` that they take, and their `folder`.
    """
    index, count = shard
    if count < 1 or not 0 <= index <= count:
        raise InputError(f"{argument('shard')} is {index}/{count}; use I/N, with I from 1 to N")
    with without_repeats(), clip_data.listing_once():
        settings = choose_experiment(experiment, clip_data.with_arguments(overrides, data)).settings
        table, front_end = clip_data.load_data(settings)
    recording_numbers = table.filename.factorize()[0]  # The stretches of a recording are decoded together.
    shard_table = table[recording_numbers % count == index % count]
    clips = ClipSet(shard_table, front_end, settings.clip_seconds, settings.max_clip_seconds, settings.unlabelled_class)
    return {
        "clips": len(clips),
        "extracted": clips.newly_extracted,
        "bytes": clips.stored_bytes,
        "folder": str(clips.folder),
    }


def inspect_data(
    experiment: PathLike | Experiment | None = None,
    *,
    data: PathLike | None = None,
    fold: int | None = None,
    overrides: Overrides | None = None,
) -> datasets.Survey:
    """Show what `run` would find in the data, and how it would split it.

    Args:
        experiment, data, fold, overrides: As for `run`.

    Returns:
        Files and minutes by class and side, and anything in the data that could mislead a model or its score.
    """
    with without_repeats(), clip_data.listing_once():
        settings = choose_experiment(experiment, clip_data.with_arguments(overrides, data, fold)).settings
        table, front_end = clip_data.load_data(settings)
    table = clip_data.clips_in_use(settings, table, front_end)
    clips = ClipSet(table, front_end, settings.clip_seconds, settings.max_clip_seconds, settings.unlabelled_class)
    clips = clips.with_table(clip_data.split_clips(settings, clips, Lineage.of(settings)))
    return clip_data.survey(clips, show_overlaps=True, match_sound=settings.split.match_sound)

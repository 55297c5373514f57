"""An experiment's clips: listed, chosen and split."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import InputError, abbreviate, argument, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger, warn
from asc_keras.config import Experiment
from asc_keras.config.loading import Overrides
from asc_keras.features import FRONT_ENDS, FrontEnd
from asc_keras.overlap import KnownClips, is_tied
from asc_keras.runs import Lineage
from asc_keras.store import ClipSet

_Found = TypeVar("_Found")

_listed: ContextVar[dict[tuple[Any, ...], Any]] = ContextVar("listed")


@contextmanager
def listing_once() -> Iterator[None]:
    """Let the same data be read only once while the block runs. Choosing a recipe and each fold all ask."""
    token = _listed.set({})
    try:
        yield
    finally:
        _listed.reset(token)


def read_once(read: Callable[..., _Found], data: str, **options: str | None) -> _Found:
    """Return `read(data, **options)`, or what that gave before in this block of `listing_once`."""
    listed, key = _listed.get({}), (read, data, *options.items())
    if key not in listed:
        listed[key] = read(data, **options)
    return listed[key]


def with_arguments(
    overrides: Overrides | None, data: PathLike | None, fold: int | None = None, final: bool = False
) -> dict[str, Any]:
    """Return the overrides, with the arguments that stand for settings."""
    arguments = {"data": data, "split.fold": fold, "split.final": True if final else None}
    return {**(overrides or {}), **{key: value for key, value in arguments.items() if value is not None}}


def front_end_of(settings: Experiment) -> FrontEnd:
    """Return the front end that the settings name, with its options checked."""
    options = FRONT_ENDS.complete(settings.features.name, settings.features.options, under="features")
    return FRONT_ENDS.bind(settings.features.name, options)()


def list_clips(settings: Experiment, front_end: FrontEnd) -> pd.DataFrame:
    """Return every clip of the experiment's data, in the kind of file that the front end reads."""
    if settings.data is None:
        raise InputError(f"data is missing; pass {argument('data')} with class folders, a list file or a data set")
    suffix, unlabelled_class = front_end.precomputed_suffix, settings.unlabelled_class
    return read_once(datasets.load, settings.data, suffix=suffix, unlabelled_class=unlabelled_class).copy()


def load_data(settings: Experiment) -> tuple[pd.DataFrame, FrontEnd]:
    """Return every clip of the experiment's data, and its front end, ready to extract them."""
    front_end = front_end_of(settings)
    for message in front_end.warnings():
        warn(f"features: {message}")
    table = list_clips(settings, front_end)
    return table, front_end.for_data(table.filename.tolist()).ready()


def clips_in_use(settings: Experiment, table: pd.DataFrame, front_end: FrontEnd) -> pd.DataFrame:
    """Return the rows that the `split` settings choose, with any sides that the data gives. No sound is read.

    Raises:
        InputError: If those rows cannot be split into a run.
    """
    split = settings.split
    if split.final and split.fold is not None:
        raise InputError(
            f"{argument('final')} trains on every fold; leave out {argument('fold')} or {argument('final')}"
        )
    if split.device is not None:
        table = _of_device(table, split.device)
    if split.final:
        table = table.assign(split="train")
    if datasets.has_split(table):
        with error_context(settings.data):
            table = datasets.given_split(table, split.fold)
    if split.train_list:
        table = datasets.with_training_list(table, split.train_list)
    with error_context(settings.data):
        datasets.check_trainable(table, suffix=front_end.precomputed_suffix)
        datasets.check_can_split(table, **_split_options(settings))
    return table.reset_index(drop=True)


def split_clips(settings: Experiment, clips: ClipSet, lineage: Lineage) -> pd.DataFrame:
    """Return the clips' table with a side for each row. One that is left out, such as a silent clip, has ""."""
    audible = clips.table[~clips.is_silent]
    if audible.empty:
        raise InputError(f"{settings.data}: all of its recordings are silent; give recordings that hold sound")
    match_sound = settings.split.match_sound
    with error_context(settings.data):
        used = datasets.split(audible, **_split_options(settings), match_sound=match_sound)
    if lineage.starting_run is not None:
        is_drawn = settings.split.fold is None and (audible.split == "").all()
        if is_drawn or (used.split == "validation").any():  # Given test clips stay, and are checked before training.
            used = _with_sides_of_starting_run(used, lineage, is_drawn=bool(is_drawn), match_sound=match_sound)
    left_out = clips.table.drop(used.index).assign(split="", leakage_group=-1)
    return pd.concat([used, left_out]).sort_index() if len(left_out) else used


def survey(clips: ClipSet, *, show_overlaps: bool = False, match_sound: bool = False) -> datasets.Survey:
    """Count split clips by class and side, and look for what could mislead a model."""
    return datasets.survey(
        clips.table,
        clips.seconds,
        band_hz=clips.front_end.band_hz,
        is_silent=clips.is_silent,
        clip_seconds=clips.clip_seconds,
        show_overlaps=show_overlaps,
        match_sound=match_sound,
    )


def _split_options(settings: Experiment) -> dict[str, Any]:
    options = settings.split.model_dump(include={"fold", "folds", "test_fraction", "validation_fraction", "seed"})
    if settings.split.final:
        options["validation_fraction"] = 0
    return options


def _of_device(table: pd.DataFrame, device: str) -> pd.DataFrame:
    devices = sorted(set(table.device) - {""})
    if device not in devices:
        remedy = f"use one of {abbreviate(devices, 12)}" if devices else "give a list with a device column"
        raise InputError(f"split.device is {device}; {remedy}")
    return table[table.device == device]


def _with_sides_of_starting_run(
    clips: pd.DataFrame, lineage: Lineage, *, is_drawn: bool, match_sound: bool
) -> pd.DataFrame:
    """Move what the starting run learnt from out of the validation clips and, in a drawn split, out of the test."""
    earlier = lineage.starting_run
    assert earlier is not None
    known = KnownClips.of(clips, match_sound=match_sound)
    was_learnt = is_tied(known, lineage.learnt[earlier])
    held_out = earlier.clips("validation", "test")
    was_validated = is_tied(known, KnownClips(held_out[held_out.split == "validation"]))
    was_tested = is_tied(known, KnownClips(held_out[held_out.split == "test"]))

    sides = clips.split.to_numpy(dtype=object, copy=True)
    sides[was_learnt & ~was_validated & (sides == "validation")] = "train"
    if is_drawn:
        sides[was_learnt & (sides == "test")] = "train"
        sides[was_tested & ~was_learnt] = "test"

    untested = sorted(set(clips.label[clips.split == "test"]) - set(clips.label[np.equal(sides, "test")]))
    if untested:
        reason = f"{earlier.path} learnt from those clips"
        logger.warning(f"there is nothing to test {abbreviate(untested)} on, since {reason}; add new ones")
    clips = clips.assign(split=sides)
    datasets.check_can_split(clips)
    return clips

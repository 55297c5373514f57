"""Choosing the clips on which an export is calibrated, checked and scored."""

from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import argument
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.overlap import is_among
from asc_keras.runs import Run
from asc_keras.runtime import ModelCard

CLIPS_TO_CALIBRATE_ON = 128


def spread(clips: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return a few rows from all over a table, which is often sorted by class."""
    return clips.iloc[np.linspace(0, len(clips) - 1, min(len(clips), most)).astype(int)]


def training_and_test_clips(
    run: Run | None, data: PathLike | None, card: ModelCard
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the clips that may calibrate, and the test clips."""
    training = test = pd.DataFrame({"filename": []})
    if data:
        listed = datasets.load(data, suffix=card.front_end.precomputed_suffix, unlabelled_class=card.background)
        listed = datasets.given_split(listed)
        training = listed[listed.split != "test"]
        test = listed[listed.split == "test"]
    if run:
        own = run.clips("train", "validation", "test")
        test = own[own.split == "test"]
        training = _apart_from(test, training, run) if data else _still_in_place(own[own.split != "test"])
    return training, test


def _still_in_place(clips: pd.DataFrame) -> pd.DataFrame:
    exists = clips.filename.map(lambda name: Path(name).exists())
    if not exists.all():
        remedy = f"pass {argument('data')} to use them"
        logger.warning(f"{(~exists).sum():,} of the run's {len(clips):,} training clips have moved; {remedy}")
    return clips[exists]


def _apart_from(test: pd.DataFrame, clips: pd.DataFrame, run: Run) -> pd.DataFrame:
    """Return enough of the clips to calibrate on, none of which is one of the run's test recordings."""
    candidates = spread(clips, 4 * CLIPS_TO_CALIBRATE_ON)  # Matching all of a large set would take minutes.
    return candidates[~is_among(candidates, test, match_sound=run.settings.split.match_sound)]


def can_be_scored(test: pd.DataFrame, out: Path) -> bool:
    """Return whether there are test clips and all are still in place. If some have moved, say so."""
    if all(Path(name).exists() for name in test.filename):
        return not test.empty
    remedy = f"to score the model, use evaluate with {argument('data')}"
    logger.warning(f"{out}: is not scored, since some test clips have moved; {remedy}")
    return False

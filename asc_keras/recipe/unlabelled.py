"""The recordings of the setting `unlabelled`, from which a student learns what its teacher hears."""

from pathlib import Path

import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.messages import logger
from asc_keras.config import Experiment
from asc_keras.datasets.groups import belongs_to_held_out
from asc_keras.datasets.table import clip_table
from asc_keras.store import ClipSet


def unlabelled_clips(settings: Experiment, clips: ClipSet) -> ClipSet | None:
    """Return the unlabelled recordings that may be trained on, or None if there are none.

    Args:
        settings: They name the folder, or none.
        clips: The run's clips, on all sides. A recording that overlaps a test or validation clip is left out.
    """
    if settings.unlabelled is None:
        return None
    with error_context("unlabelled"):
        table = _table_of(Path(settings.unlabelled))
        recordings = ClipSet(table, clips.front_end, clips.clip_seconds)

    is_held_out = belongs_to_held_out(recordings.table, clips.table, match_sound=settings.split.match_sound)
    # These would reach the student while calibration holds them back.
    is_labelled = recordings.table.audio_hash.isin(clips.side("train").table.audio_hash).to_numpy() & ~is_held_out
    reasons = {
        "overlap test or validation clips or their groups": is_held_out,
        "are training clips already": is_labelled,
        "are silent": recordings.is_silent & ~is_held_out,
    }
    for reason, is_left_out in reasons.items():
        if is_left_out.any():
            names = abbreviate(recordings.table.filename[is_left_out])
            logger.warning(f"unlabelled: {is_left_out.sum():,} recordings {reason} and are left out: {names}")

    usable = recordings.where(~is_held_out & ~is_labelled & ~recordings.is_silent)
    logger.info(f"unlabelled: {len(usable):,} recordings, {usable.seconds.sum() / 60:,.1f} min")
    return usable if len(usable) else None


def _table_of(folder: Path) -> pd.DataFrame:
    files = audio.find(folder.absolute()) if folder.is_dir() else []
    if not files:
        raise InputError(f"{folder}: is no folder with recordings; check the path")
    return clip_table({"filename": [str(file) for file in files]})

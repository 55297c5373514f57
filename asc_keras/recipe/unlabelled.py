"""The recordings of the setting `unlabelled`, from which a student learns what its teacher hears."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.messages import logger
from asc_keras.config import Experiment
from asc_keras.datasets.groups import with_groups
from asc_keras.datasets.names import with_known_names
from asc_keras.datasets.table import clip_table
from asc_keras.overlap import KnownClips, is_tied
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

    match_sound = settings.split.match_sound
    held_out = KnownClips.of(clips.table[clips.table.split.isin(["test", "validation"])], match_sound=match_sound)
    is_held_out = is_tied(KnownClips.of(recordings.table, match_sound=match_sound), held_out)
    is_held_out |= _are_in_held_out_groups(recordings.table, clips.table)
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


def _are_in_held_out_groups(recordings: pd.DataFrame, clips: pd.DataFrame) -> np.ndarray:
    """Find other pieces and takes of test and validation recordings, by their names and folders."""
    is_held_out = clips.split.isin(["test", "validation"]).to_numpy()
    by_folder = clips.groupby(clips.filename.map(os.path.dirname))
    folders = recordings.filename.map(os.path.dirname)

    # A folder whose clips all have one label or one group passes that on to the recordings beside them.
    labels = folders.map(by_folder.label.first()[by_folder.label.nunique() == 1]).fillna("")
    stated_groups = folders.map(by_folder.group.first()[by_folder.group.nunique() == 1])
    both = clip_table({"filename": [*recordings.filename, *clips.filename], "label": [*labels, *clips.label]})
    groups = with_groups(with_known_names(both)).group.to_numpy()
    own_groups, groups_of_clips = groups[: len(recordings)], groups[len(recordings) :]
    has_held_out_name = np.isin(own_groups, groups_of_clips[is_held_out])
    return has_held_out_name | stated_groups.isin(clips.group[is_held_out]).to_numpy()


def _table_of(folder: Path) -> pd.DataFrame:
    files = audio.find(folder.absolute()) if folder.is_dir() else []
    if not files:
        raise InputError(f"{folder}: is no folder with recordings; check the path")
    return clip_table({"filename": [str(file) for file in files]})

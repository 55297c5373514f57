"""Taking clips either as a table or as a `ClipSet`."""

import pandas as pd

from asc_keras.common.errors import InputError
from asc_keras.features import FrontEnd
from asc_keras.store import ClipSet


def table_of(clips: pd.DataFrame | ClipSet) -> pd.DataFrame:
    """Return the clips' table, without extracting anything."""
    return clips if isinstance(clips, pd.DataFrame) else clips.table


def as_clip_set(
    clips: pd.DataFrame | ClipSet, front_end: FrontEnd | None, clip_seconds: float | None
) -> tuple[ClipSet, FrontEnd]:
    """Return the clips with their stored features, and the front end that finishes those.

    The caller's front end may be the set's own after `fitted_to`, which shares its stored features.
    """
    if isinstance(clips, pd.DataFrame):
        if front_end is None:
            raise InputError("front_end is missing; a table of clips needs one, such as features.LogMel()")
        clips = ClipSet(clips, front_end, clip_seconds)
        return clips, clips.front_end
    if clip_seconds is not None and clip_seconds != clips.clip_seconds:
        clips = clips.with_length(clip_seconds)
    if front_end is None or front_end is clips.front_end:
        return clips, clips.front_end
    if front_end.store_key() == clips.front_end.store_key():
        return clips, front_end
    return as_clip_set(clips.table, front_end, clips.clip_seconds)

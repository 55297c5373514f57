"""Stored features of recordings that are shorter than a model's input."""

from collections.abc import Sequence

import pandas as pd

from asc_keras.common.files import PathLike
from asc_keras.features import FrontEnd
from asc_keras.store.clip_set import ClipSet
from asc_keras.store.stored_clip import StoredClip


def clips_of_at_least(
    seconds: float, front_end: FrontEnd, paths: Sequence[PathLike], stored: Sequence[StoredClip] | None = None
) -> list[StoredClip]:
    """Return `ClipSet.features` for whole files."""
    return ClipSet(pd.DataFrame({"filename": paths}), front_end, seconds).features

"""Finding the row of a file of predictions that belongs to each clip."""

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.datasets.table import has_stretches


def matching_rows(answered: pd.DataFrame, wanted: pd.DataFrame, *, may_have_other_rows: bool) -> np.ndarray:
    """Return the position in `answered` of each wanted clip.

    Files are matched by their base names, or with as many folders as it takes to tell them apart. Where the wanted
    clips are stretches, their times must match too.
    """
    depth = _telling_depth(wanted.filename)
    if may_have_other_rows:
        depth = max(depth, _telling_depth(answered.filename))
    if not has_stretches(wanted):
        answered = answered[["filename"]]
    elif not has_stretches(answered):
        raise InputError("has no columns start and end, but the clips are stretches; add each row's times in seconds")
    expected = clip_keys(wanted, depth)
    given = clip_keys(answered, depth)
    rows = np.arange(len(answered))
    if may_have_other_rows:
        is_wanted = given.isin(expected)
        given, rows = given[is_wanted], rows[is_wanted]
    for keys, complaint in (
        (given[given.duplicated()], "has more than one row for {}; keep one"),
        (expected[~expected.isin(given)], "has no row for {}; add a row for each clip of the list"),
        (given[~given.isin(expected)], "has rows for {}, which the list lacks; remove them, or give their list"),
    ):
        if len(keys):
            raise InputError(complaint.format(abbreviate(keys)))
    return rows[given.get_indexer(expected)]


def clip_keys(clips: pd.DataFrame, depth: int = 1) -> pd.Index:
    """Return the last `depth` steps of each clip's path, with its times to the millisecond if it is a stretch."""
    keys = _path_endings(clips.filename, depth)
    if has_stretches(clips):
        keys = [
            key if np.isnan(start) else f"{key} from {start:.3f} to {end:.3f} s"
            for key, start, end in zip(keys, clips.start, clips.end, strict=True)
        ]
    return pd.Index(keys, dtype=object)


def _telling_depth(filenames: pd.Series) -> int:
    """Return how many steps from their ends tell different paths apart."""
    distinct = len({name.replace("\\", "/") for name in filenames.tolist()})
    depth = 1
    while len(set(_path_endings(filenames, depth))) < distinct:
        depth += 1
    return depth


def _path_endings(filenames: pd.Series, depth: int) -> list[str]:
    return ["/".join(name.replace("\\", "/").split("/")[-depth:]) for name in filenames.tolist()]

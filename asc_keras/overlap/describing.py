"""The overlaps in a data set, in words."""

from itertools import islice

import numpy as np
import pandas as pd

from asc_keras.common.errors import abbreviate
from asc_keras.overlap.known_clips import KnownClips, clip_names
from asc_keras.overlap.ties import copy_groups, leakage_groups

_MOST_SHOWN = 10


def describe_overlaps(clips: KnownClips) -> list[str]:
    """Return lines for the user about recordings that lie on several sides, in several folds or in several classes.

    The sides and folds of a published set are compared too. Without such overlaps, the list is empty.
    """
    table = clips.table.assign(name=clip_names(clips.table)).reset_index(drop=True)
    groups = leakage_groups(clips, across_published_folds=True)
    lines = _parted(table, groups, "split", "is on several sides")
    lines += _parted(table.assign(fold="fold " + table.fold)[table.fold != ""], groups, "fold", "is in several folds")

    copies = copy_groups(clips)
    in_several_files = table.filename.groupby(copies).transform("nunique") > 1
    return lines + _parted(table[in_several_files], copies, "label", "has several labels")


def _parted(rows: pd.DataFrame, groups: np.ndarray, column: str, fault: str) -> list[str]:
    """Return a line for each group whose rows differ in `column`. The rows' index gives their place in `groups`."""
    examples = rows.assign(tie=groups[rows.index])[rows[column] != ""].drop_duplicates(["tie", column])
    parted = examples[examples.tie.duplicated(keep=False)].groupby("tie")
    lines = []
    for _, clips in islice(parted, _MOST_SHOWN):
        names = [f"{name} ({value})" for name, value in zip(clips.name, clips[column], strict=True)]
        lines.append(f"one recording {fault}: {abbreviate(names)}")
    if parted.ngroups > _MOST_SHOWN:
        lines.append(f"and {parted.ngroups - _MOST_SHOWN:,} more, each of which {fault}")
    return lines

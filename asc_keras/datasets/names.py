"""What the names of files and folders say about which clips belong together."""

import os
import re
import unicodedata
from collections import defaultdict

import pandas as pd

from asc_keras.datasets.table import SIDES

_ESC = re.compile(r"(?P<fold>[1-5])-(?P<group>\d+)-[A-Z](?:-\d+)?")
_TAU = re.compile(r"[a-z_]+-(?P<group>[a-z]+-\d+)-\d+(?:-\d)?-(?P<device>[a-d]|s\d+)")
_PIECE = re.compile(r"(?<=.)[\s._(-]+(?:part|pt|piece|seg|segment|chunk)[\s._-]*\d+(?:\s*of\s*\d+)?\)?$", re.IGNORECASE)

Place = tuple[tuple[str, ...], str]
"""The steps of a folder's path, and the label of files in it."""


def with_known_names(clips: pd.DataFrame) -> pd.DataFrame:
    """Fill in the groups that the data does not state, and the folds or devices of ESC's or TAU's names.

    A group that comes from a path is named by the whole path, so that `day1` of another data set is another group.
    """
    if (clips.group != "").all():
        return clips
    clips = clips.copy()
    folders, _, names = zip(*(path.rpartition(os.sep) for path in clips.filename.tolist()), strict=True)
    stems = [name.rpartition(".")[0] or name for name in names]
    for pattern in (_ESC, _TAU):
        if pattern.fullmatch(stems[0]) and all(matches := list(map(pattern.fullmatch, stems))):
            for column in pattern.groupindex:
                if (clips[column] == "").all():
                    clips[column] = [match[column] for match in matches if match]
    if (clips.group == "").any():
        rows = list(zip(folders, clips.label.tolist(), strict=True))
        homes = _homes(set(rows))
        found = [
            home if is_outing else f"{home}/{_PIECE.sub('', stem)}"
            for (home, is_outing), stem in zip(map(homes.__getitem__, rows), stems, strict=True)
        ]
        clips["group"] = clips.group.where(clips.group != "", pd.Series(found, clips.index))
    return clips


def _homes(rows: set[tuple[str, str]]) -> dict[tuple[str, str], tuple[str, bool]]:
    """For each folder and label: the subfolder of one outing and True, or else the folder and False."""
    paths = {folder: tuple(unicodedata.normalize("NFC", folder).split(os.sep)) for folder, _ in rows}  # noqa: PTH206
    root = len(os.path.commonprefix(list(paths.values())))  # noqa: RUF071
    if all(len(steps) > root + 1 and steps[root].lower() in SIDES for steps in paths.values()):
        paths = {folder: steps[:root] + steps[root + 1 :] for folder, steps in paths.items()}
    depths = _class_depths({(paths[folder], label) for folder, label in rows}, root)
    homes = {}
    for folder, label in rows:
        steps, depth = paths[folder], depths[paths[folder], label]
        homes[folder, label] = "/".join(steps[: depth + 1]), depth < len(steps)
    return homes


def _class_depths(places: set[Place], root: int) -> dict[Place, int]:
    """The steps to the class's own folder: the one named after it, or else the highest with no other class."""
    labels_under = defaultdict(set)
    for steps, label in places:
        for depth in range(root, len(steps) + 1):
            labels_under[steps[:depth]].add(label)
    depths, unnamed = {}, {}
    for steps, label in places:
        named = [depth for depth, step in enumerate(steps, 1) if step.casefold() == label.casefold()]
        pure = [depth for depth in range(root + 1, len(steps) + 1) if len(labels_under[steps[:depth]]) == 1]
        depths[steps, label] = next((each for each in named if each > root), (named[-1:] or pure or [len(steps)])[0])
        if pure and not named:
            unnamed[steps, label] = steps[pure[0] - 1]
    # Where most classes have several such folders, those are outings, as in audio/<outing>/.
    names_by_label = pd.Series(unnamed.values(), dtype=object).groupby([label for _, label in unnamed]).nunique()
    are_outings = len(unnamed) > 0 and (names_by_label > 1).mean() > 0.5
    return {place: depth - int(are_outings and place in unnamed) for place, depth in depths.items()}

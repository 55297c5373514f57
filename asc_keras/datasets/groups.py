"""Groups from paths: which clips belong together, where neither the data nor a public set's name says so."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from asc_keras.datasets.names import with_known_names
from asc_keras.datasets.reading.folder_levels import read_levels
from asc_keras.datasets.table import clip_table
from asc_keras.overlap import KnownClips, is_tied

Steps = tuple[str, ...]

_PIECE_ENDING = re.compile(
    r"(?<=.)[\s._(-]+(?:part|pt|piece|seg|segment|chunk)[\s._-]*\d+(?:\s*of\s*\d+)?\)?$", re.IGNORECASE
)


class _Folder(NamedTuple):
    """A folder's path without its levels of sides and folds, and one label of the files in it."""

    steps: Steps
    label: str


class _File(NamedTuple):
    """A file's group, its name within that group, and the folder of its side or fold, or ""."""

    group: str
    name: str
    division: str


def with_groups(clips: pd.DataFrame) -> pd.DataFrame:
    """Fill in the empty groups. All stretches of a recording get the same one.

    A group is an outing's folder, or else a recording with its pieces and other formats. It is named by its whole
    path, so that `day1` of another data set is another group.
    """
    if all(clips.group.tolist()):
        return clips
    is_empty = clips.group == ""
    labels: dict[str, str] = {}
    for filename, label in zip(clips.filename.tolist(), clips.label.tolist(), strict=True):
        # A recording of several classes lies in no class's folder.
        labels[filename] = label if labels.get(filename, label) == label else ""
    groups = _groups_from_paths(labels)
    stated = clips[~is_empty]
    groups.update(zip(stated.filename, stated.group, strict=True))
    return clips.assign(group=clips.group.mask(is_empty, clips.filename.map(groups)))


def belongs_to_held_out(recordings: pd.DataFrame, clips: pd.DataFrame, *, match_sound: bool) -> np.ndarray:
    """Return for each unlabelled recording whether learning from it would leak a test or validation clip.

    Args:
        recordings: A table of clips without labels.
        clips: A run's clips, on all sides.
        match_sound: Whether to recognise converted copies and overlapping cuts by their sound.
    """
    held_out = KnownClips.of(clips[clips.split.isin(["test", "validation"])], match_sound=match_sound)
    is_same_recording = is_tied(KnownClips.of(recordings, match_sound=match_sound), held_out)
    return is_same_recording | _are_in_held_out_groups(recordings, clips)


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


def _groups_from_paths(labels: dict[str, str]) -> dict[str, str]:
    """Return each file's group, given its label."""
    parents = {filename.rpartition(os.sep)[0] for filename in labels}
    paths = {parent: tuple(unicodedata.normalize("NFC", parent).split(os.sep)) for parent in parents}  # noqa: PTH206
    root = tuple(os.path.commonprefix(list(paths.values())))  # noqa: RUF071
    places = read_levels({steps[len(root) :] for steps in paths.values()})
    place_of = {parent: places[steps[len(root) :]] for parent, steps in paths.items()}

    folders = {}
    for filename, label in labels.items():
        place = place_of[filename.rpartition(os.sep)[0]]
        folders[filename] = _Folder(root + place.steps, label)
    class_depths = _class_depths(set(folders.values()), len(root))

    files = {}
    for filename, folder in folders.items():
        parent, _, name = filename.rpartition(os.sep)
        stem = name.rpartition(".")[0] or name
        depth = class_depths[folder]
        recording = (*folder.steps, _PIECE_ENDING.sub("", stem))
        group = recording[: depth + 1]  # It ends with the outing's folder if there is one, or else with the recording.
        place = place_of[parent]
        files[filename] = _File("/".join(group).strip(), "/".join((*folder.steps, stem)), place.side + place.fold)
    return _told_apart_by_side(files)


def _told_apart_by_side(files: dict[str, _File]) -> dict[str, str]:
    """Return each file's group, with its side added where the sides use the same names.

    `train/a/001.wav` and `test/a/001.wav` show that each side was numbered afresh. Otherwise a group reaches across
    sides, so that `walk_part1` in training and `walk_part2` in the test set are noticed.
    """
    divisions_of_name = defaultdict(set)
    for file in files.values():
        divisions_of_name[file.name].add(file.division)
    renumbered = {file.group for file in files.values() if len(divisions_of_name[file.name]) > 1}
    return {
        filename: f"{file.group} ({file.division})" if file.group in renumbered else file.group
        for filename, file in files.items()
    }


def _class_depths(folders: Collection[_Folder], root_depth: int) -> dict[_Folder, int]:
    """Return how many steps of each path lead to the folder of its class. The next step, if any, is an outing."""
    labels_below = defaultdict(set)
    for steps, label in folders:
        for depth in range(root_depth, len(steps) + 1):
            labels_below[steps[:depth]].add(label)

    depths = {}
    guessed = []  # Those whose class folder is only known as the highest that holds no other class.
    for folder in folders:
        steps, label = folder
        named_depth = _depth_named_after_label(folder, root_depth)
        pure_depths = [
            depth for depth in range(root_depth + 1, len(steps) + 1) if len(labels_below[steps[:depth]]) == 1
        ]
        if named_depth is not None:
            depths[folder] = named_depth
        elif label and pure_depths:
            depths[folder] = pure_depths[0]
            guessed.append(folder)
        else:
            depths[folder] = len(steps)

    # Where most classes have several such folders, those are the outings, as in `audio/<outing>/`.
    guessed_names = defaultdict(set)
    for folder in guessed:
        guessed_names[folder.label].add(folder.steps[depths[folder] - 1])
    with_several = [label for label, names in guessed_names.items() if len(names) > 1]
    if len(with_several) > len(guessed_names) / 2:
        for folder in guessed:
            depths[folder] -= 1
    return depths


def _depth_named_after_label(folder: _Folder, root_depth: int) -> int | None:
    """Return the depth of the first step below the common root that is the label, or else of the last such step."""
    if not folder.label:
        return None
    label = folder.label.casefold()
    depths = [depth for depth, step in enumerate(folder.steps, start=1) if step.strip().casefold() == label]
    below_root = [depth for depth in depths if depth > root_depth]
    if below_root:
        return below_root[0]
    return depths[-1] if depths else None

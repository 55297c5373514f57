"""TUT Acoustic Scenes 2016 and 2017: `audio/`, a `meta.txt` without a header, and folds in `evaluation_setup/`."""

import re
from pathlib import Path

import pandas as pd

from asc_keras.datasets.names import with_known_names
from asc_keras.datasets.reading.list_files import marks_from_lists, read_list
from asc_keras.datasets.reading.source import Source

_META = "meta.txt"
_HEADER = ("filename", "label", "group")  # The edition of 2016 has only the first two.
_FOLD_LIST = re.compile(r"fold(\d+)_evaluate\.txt")


def matches(source: Source) -> bool:
    """Return whether the source is a TUT folder, or the `meta.txt` in it."""
    if not source.is_folder and source.path.name != _META:
        return False
    has_companions = (source.folder / "audio").is_dir() or (source.folder / "evaluation_setup").is_dir()
    return (source.folder / _META).is_file() and has_companions


def read(source: Source) -> pd.DataFrame:
    """Return every clip of `meta.txt`. A clip's fold is the one whose `evaluate` list has it."""
    clips = read_list(source.folder / _META, implied_header=_HEADER)
    lists: dict[str, Path] = {}
    for path in sorted(source.folder.glob("evaluation_setup/*")):
        if match := _FOLD_LIST.fullmatch(path.name):
            lists[match[1]] = path
    if not lists:  # An evaluation set.
        return clips
    clips = with_known_names(clips.assign(fold=marks_from_lists(clips, lists, source.folder)))
    in_fold = clips.fold != ""
    # The publisher keeps each recording in one fold, so lists that part one are a user's own.
    if (clips[in_fold].groupby("group").fold.nunique() == 1).all():
        clips.loc[in_fold, "published"] = "TUT"
    return clips

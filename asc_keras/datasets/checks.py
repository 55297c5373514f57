"""What makes a table of clips unusable, found before any features are extracted."""

import os
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.datasets.reading.source import ARRAY_REMEDIES
from asc_keras.datasets.reading.stretches import length_if_shorter
from asc_keras.datasets.table import counted, has_stretches
from asc_keras.overlap import clip_names

_UNDECODABLE = re.compile("[\ud800-\udfff]")
_LIST_MARK = re.compile(r"[,;|]")
_ANY_JOINER = re.compile(r"[,;|/+&]| and ")
_WRAPPING = " []'\""  # As around the items of a Python list.
_MACHINE_MADE_LIST = re.compile(r"[;|]|,(?![ \d])|['\"], |^[\d,]+,\d+$")  # `1,5 m` has a decimal comma.


def check_trainable(clips: pd.DataFrame, *, suffix: str | None = None) -> None:
    """Refuse a table of clips that no model could be trained on. At most the files' headers are read.

    Args:
        clips: A table of clips, as `load` returns it.
        suffix: The suffix of the precomputed features that the front end takes, if it takes such.

    Raises:
        InputError: If there is only one class, files are missing or hold features instead of sound, or a stretch
            starts after the end of its recording.
    """
    if clips.empty:
        raise InputError("has no clip with a label that is not dropped; label some")
    if clips.label.nunique() < 2:
        raise InputError(
            f"has only the class {clips.label.iloc[0]}, and a classifier needs two or more; add another, "
            "or if the class folders lie deeper, give the folder that holds them"
        )
    filenames = clips.filename.unique().tolist()
    for array_suffix, remedy in ARRAY_REMEDIES.items():
        arrays = [name for name in filenames if name.lower().endswith(array_suffix)]
        if arrays and suffix is None:
            raise InputError(f"lists {counted(arrays, array_suffix + ' file')}, such as {arrays[0]}; {remedy}")
    missing = _missing_files(filenames)
    if missing:
        raise InputError(
            f"cannot find {len(missing):,} of its {counted(filenames, 'file')}: {abbreviate(missing)}; "
            "give names that are absolute, or relative to the list"
        )
    if has_stretches(clips):
        _check_stretches_start_in_time(clips.dropna(subset="start"))


def check_file_names(filenames: list[str]) -> None:
    """Refuse names that a run could not write to its `split.csv` and read back."""
    for name in filenames:
        if not name.isascii() and _UNDECODABLE.search(name):
            raise InputError(f"the path {name!a} is not UTF-8; rename it")
        if "\n" in name or "\r" in name:
            raise InputError(f"the path {name!r} has a line break; rename it")
        if name[-1].isspace():
            raise InputError(f"the name of {name!r} ends in a space; rename it")


def check_spellings(clips: pd.DataFrame) -> None:
    """Refuse labels, groups or devices that differ only in case or spaces."""
    for column in ("label", "group", "device"):
        spellings: dict[str, str] = {}
        for name in clips[column].unique():
            first = spellings.setdefault(" ".join(name.casefold().split()), name)
            is_path = column == "group" and "/" in name  # It is spelt as the disk has it.
            if first != name and not is_path:
                raise InputError(f"has the {column}s {first!r} and {name!r}; spell one in one way, or tell two apart")


def check_single_labels(labels: Collection[str]) -> None:
    """Refuse a label that is a list of others, such as `dog,rooster` beside `dog`.

    `cafe/restaurant` or `mid, café` is one label, unless its parts turn out to be labels too.
    """
    known = {label.casefold().strip(_WRAPPING) for label in labels}
    machine_made = [label for label in labels if _MACHINE_MADE_LIST.search(label)]
    mentions = Counter(part for label in machine_made for part in _parts(label, _LIST_MARK))
    for label in sorted(labels):
        listed, joined = _parts(label, _LIST_MARK), _parts(label, _ANY_JOINER)
        lists_a_label = len(listed) > 1 and not listed.isdisjoint(known)
        shares_a_part = label in machine_made and any(mentions[part] > 1 for part in listed)
        joins_labels = len(joined) > 1 and joined <= known
        if lists_a_label or shares_a_part or joins_labels:
            raise InputError(
                f"{label!r} looks like several labels, but a clip has one label; keep the main one, "
                f"or if the mixture is a class of its own, call it {'_'.join(sorted(joined))}"
            )


def _missing_files(filenames: list[str]) -> list[str]:
    """Listing a folder is several times quicker than asking about each file, so only doubtful ones are asked about."""
    listed: set[str] = set()
    for folder in {name.rpartition(os.sep)[0] for name in filenames}:
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            listed.update(entry.path for entry in entries if not entry.is_symlink())
    return [name for name in filenames if name not in listed and not os.path.exists(name)]  # noqa: PTH110


def _parts(label: str, separator: re.Pattern[str]) -> set[str]:
    return {part.strip(_WRAPPING) for part in separator.split(label.casefold())} - {""}


def _check_stretches_start_in_time(stretches: pd.DataFrame) -> None:
    latest = stretches.sort_values("start").drop_duplicates("filename", keep="last")
    for name, filename, start in zip(clip_names(latest), latest.filename, latest.start, strict=True):
        length = length_if_shorter(filename, start)
        if length is not None:
            raise InputError(
                f"{name} lies after the recording's end at {length:g} s; "
                "give times in seconds from the start of each file"
            )

"""Folders with a subfolder for each class."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, some
from asc_keras.datasets.table import SIDES, clip_table

_ESC_NAME = re.compile(r"(?P<fold>[1-5])-(?P<recording>\d+)-[A-Z](-\d+)?")


def read_class_folders(folder: Path, suffixes: Collection[str] = audio.SUFFIXES) -> pd.DataFrame:
    """The clips of `folder/<label>/...`, or of `folder/<train|validation|test>/<label>/...`.

    Files in one subfolder of a class form a group. ESC's file names give folds and groups.
    """
    folder = folder.absolute()
    paths = audio.find(folder, suffixes)
    if not paths:
        raise InputError(
            f"{folder}: holds no {some(suffixes, 3)} files; give a TAU folder, class folders or a list file"
        )
    steps = {path: path.relative_to(folder).parts[:-1] for path in paths}
    has_sides = all(len(each) > 1 and each[0].lower() in SIDES for each in steps.values() if each)
    if loose := [path.name for path in paths if not steps[path]]:
        raise InputError(f"{folder}: no class folder holds {some(loose)}; move them into one, or give a list file")
    esc_names = [match for path in paths if (match := _ESC_NAME.fullmatch(path.stem))]
    rows = []
    for path in paths:
        label, *inside = steps[path][has_sides:]
        rows.append(
            {
                "filename": str(path),
                "label": unicodedata.normalize("NFC", label),
                "group": "/".join(steps[path][: has_sides + 2]) if inside else "",
                "split": SIDES[steps[path][0].lower()] if has_sides else "",
            }
        )
    if len(esc_names) == len(paths):
        for row, name in zip(rows, esc_names, strict=True):
            row.update(fold=name["fold"], group=name["recording"])
    return clip_table(rows)

"""Folders with a subfolder for each class."""

import unicodedata
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.messages import logger
from asc_keras.datasets.table import SIDES, clip_table

# Files that lie beside recordings and are plainly not recordings.
_COMPANIONS = (
    ".csv .db .docx .ini .jpeg .jpg .json .md .npz .pdf .pk .pkf .png .reapeaks .sfk .tsv .txt .xlsx .xml".split()
)


def read_class_folders(folder: Path, suffixes: Collection[str] = audio.SUFFIXES) -> pd.DataFrame:
    """The clips of `folder/<label>/...`, or of `folder/<train|validation|test>/<label>/...`."""
    folder = folder.absolute()
    everything = audio.find(folder, None)
    runs = {path.parent for path in everything if path.name == "run.json"}  # A run may lie among its data.
    everything = [path for path in everything if path.parent not in runs]
    paths = [path for path in everything if path.suffix.lower() in suffixes]
    if not paths:
        raise InputError(
            f"{folder}: holds no {abbreviate(suffixes, 3)} files; give a TAU folder, class folders or a list file"
        )
    steps = {path: path.relative_to(folder).parts[:-1] for path in paths}
    tops = {each[0] for each in steps.values() if each}
    sides = {SIDES.get(top.lower()) for top in tops}
    has_sides = None not in sides
    if not has_sides and {"train", "test"} <= sides:  # Alone, "train" is a scene like any other.
        raise InputError(f"{folder}: has train and test folders beside others; move those out, or give a list file")
    if loose := [str(path.relative_to(folder)) for path in paths if len(steps[path]) <= has_sides]:
        raise InputError(
            f"{folder}: no class folder holds {abbreviate(loose)}; move them into one, or give a list file"
        )
    _note_what_is_left(folder, everything, tops, suffixes)
    return clip_table(
        [
            {
                "filename": str(path),
                "label": unicodedata.normalize("NFC", steps[path][has_sides]),
                "split": SIDES[steps[path][0].lower()] if has_sides else "",
            }
            for path in paths
        ]
    )


def _note_what_is_left(folder: Path, files: list[Path], used_folders: set[str], suffixes: Collection[str]) -> None:
    known = {*suffixes, *audio.SUFFIXES, *_COMPANIONS}
    if others := [path.name for path in files if path.parent != folder and path.suffix.lower() not in known]:
        logger.info(f"passing over {abbreviate(others)}: not named like recordings")
    folders = {path.name for path in folder.iterdir() if path.is_dir() and audio.is_visible(path.name)}
    if empty := sorted(folders - used_folders):
        logger.info(f"passing over {abbreviate(empty)}: no recordings in there")

"""The TAU Urban Acoustic Scenes sets, with their official lists."""

from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.datasets.lists import read_list

META = "meta.csv"
SPLIT_LISTS = {"train": "evaluation_setup/fold1_train.csv", "test": "evaluation_setup/fold1_evaluate.csv"}
UNLABELLED_LIST = "evaluation_setup/fold1_test.csv"


def is_tau(folder: Path) -> bool:
    return (folder / "evaluation_setup").is_dir() or ((folder / META).is_file() and (folder / "audio").is_dir())


def read_tau(folder: Path) -> pd.DataFrame:
    """Every clip of `meta.csv`. The test clips are fold 1; clips in neither official list have no split."""
    meta, *lists = (_list_in(folder, name) for name in (META, *SPLIT_LISTS.values()))
    clips = read_list(meta)
    names, sides = pd.Index(clips.filename), np.full(len(clips), "", object)
    for side, path in zip(SPLIT_LISTS, lists, strict=True):
        listed = read_list(path, root=folder).filename
        rows = names.get_indexer(pd.Index(listed))
        if (rows < 0).any():
            raise InputError(f"{path}: {META} lacks {abbreviate(listed[rows < 0])}; use lists of one edition")
        if (twice := sides[rows] != "").any():
            raise InputError(f"{path}: the training list also has {abbreviate(listed[twice])}; restore the lists")
        sides[rows] = side
    return clips.assign(
        split=sides, fold=np.where(sides == "test", "1", ""), published=np.where(sides != "", "TAU", "")
    )


def _list_in(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / f"{name}.gz"):
        if path.is_file():
            return path
    raise InputError(f"{folder / name}: is missing; unpack TAU's meta archive there, or give a list file as the data")

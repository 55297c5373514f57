"""The TAU Urban Acoustic Scenes development sets, with their official split."""

from pathlib import Path

import pandas as pd

from asc_keras.common.errors import InputError, some
from asc_keras.datasets.lists import read_list

META = "meta.csv"
SPLIT_LISTS = {"train": "evaluation_setup/fold1_train.csv", "test": "evaluation_setup/fold1_evaluate.csv"}


def is_tau(folder: Path) -> bool:
    return (folder / "evaluation_setup").is_dir() or ((folder / META).is_file() and (folder / "audio").is_dir())


def read_tau(folder: Path) -> pd.DataFrame:
    """Every clip of `meta.csv`. The test clips are fold 1; clips in neither official list have no split."""
    for name in (META, *SPLIT_LISTS.values()):
        if not (folder / name).is_file():
            raise InputError(
                f"{folder / name}: is missing; unpack TAU's meta archive there, or give a list file as the data"
            )
    clips = read_list(folder / META)
    for side, name in SPLIT_LISTS.items():
        listed = read_list(folder / name, root=folder).filename
        if len(unknown := listed[~listed.isin(clips.filename)]):
            raise InputError(f"{folder / name}: {META} lacks {some(unknown)}; use lists of one edition")
        is_listed = clips.filename.isin(listed)
        if len(twice := clips.filename[is_listed & (clips.split != "")]):
            raise InputError(f"{folder / name}: the training list also has {some(twice)}; restore the lists")
        clips.loc[is_listed, "split"] = side
    clips.loc[clips.split == "test", "fold"] = "1"
    return clips

"""TAU Urban Acoustic Scenes: `audio/`, `meta.csv`, and a training and a test list in `evaluation_setup/`."""

from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError
from asc_keras.datasets.names import TAU_CITIES
from asc_keras.datasets.reading.list_files import marks_from_lists, read_list
from asc_keras.datasets.reading.source import Source

META = "meta.csv"
SPLIT_LISTS = {"train": "evaluation_setup/fold1_train.csv", "test": "evaluation_setup/fold1_evaluate.csv"}
UNLABELLED_LIST = "evaluation_setup/fold1_test.csv"


def matches(source: Source) -> bool:
    """Return whether the source is a TAU folder, even one that lacks some of its lists."""
    has_meta_and_audio = (source.path / META).is_file() and (source.path / "audio").is_dir()
    return has_meta_and_audio or (source.path / "evaluation_setup").is_dir()


def read(source: Source) -> pd.DataFrame:
    """Return every clip of `meta.csv`. The test clips are fold 1, and clips in neither list have no side."""
    meta = _find_list(source.path, META)
    lists = {side: _find_list(source.path, name) for side, name in SPLIT_LISTS.items()}
    clips = read_list(meta)
    sides = marks_from_lists(clips, lists, source.path)
    publisher = "TAU" if _is_published(clips.group.to_numpy(), sides) else ""
    return clips.assign(
        split=sides,
        fold=np.where(sides == "test", "1", "").astype(object),
        published=np.where(sides == "", "", publisher).astype(object),
    )


def _find_list(folder: Path, name: str) -> Path:
    path = folder / name
    for candidate in (path, path.with_suffix(".csv.gz"), path.with_suffix(".txt")):  # The last is 2018's.
        if candidate.is_file():
            return candidate
    raise InputError(f"{path}: is missing; unpack TAU's meta archive there, or give a list file as the data")


def _is_published(places: np.ndarray, sides: np.ndarray) -> bool:
    """Tell TAU's lists from a user's in the same layout: its places lie in its cities, each on one side."""
    training_places, test_places = set(places[sides == "train"]), set(places[sides == "test"])
    cities = {place.partition("-")[0] for place in training_places | test_places}
    return cities <= set(TAU_CITIES) and training_places.isdisjoint(test_places)

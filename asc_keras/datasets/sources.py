"""Whatever `--data` names, as a table of clips."""

from pathlib import Path

import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.datasets.folders import read_class_folders
from asc_keras.datasets.lists import read_list
from asc_keras.datasets.synthetic import synthetic_scenes
from asc_keras.datasets.tau import is_tau, read_tau

SYNTHETIC = "<synthetic>"


def load(data: PathLike, *, suffix: str | None = None) -> pd.DataFrame:
    """The clips of a TAU folder, a folder of class folders, a list file, or `"<synthetic>"`.

    Args:
        suffix: Take the files of precomputed features that have this suffix in place of the recordings' own.
    """
    path = synthetic_scenes() if data == SYNTHETIC else Path(data).expanduser()
    if not path.exists():
        raise InputError(f"{path}: does not exist; give a TAU folder, class folders or a list file")
    if path.is_dir() and not is_tau(path):
        return read_class_folders(path, [suffix] if suffix else audio.SUFFIXES)
    clips = read_tau(path) if path.is_dir() else read_list(path)
    return clips.assign(filename=clips.filename.str.replace(r"\.\w+$", suffix, regex=True)) if suffix else clips

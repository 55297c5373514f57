"""Whatever `--data` names, as a table of clips."""

import re
from pathlib import Path

import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, about, some
from asc_keras.common.files import PathLike
from asc_keras.datasets.folders import read_class_folders
from asc_keras.datasets.lists import read_list
from asc_keras.datasets.names import with_known_names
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
        clips = read_class_folders(path, [suffix] if suffix else audio.SUFFIXES)
    else:
        clips = read_tau(path) if path.is_dir() else read_list(path)
    if suffix:
        clips["filename"] = clips.filename.str.replace(r"\.\w+$", suffix, regex=True)
    with about(path):
        _check_names(clips)
    return with_known_names(clips)


def _check_names(clips: pd.DataFrame) -> None:
    if undecodable := [
        name for name in clips.filename.tolist() if not name.isascii() and re.search("[\ud800-\udfff]", name)
    ]:
        raise InputError(f"the name of {some(undecodable)} is not UTF-8; rename it")
    spellings: dict[str, str] = {}
    for label in clips.label.unique():
        if (first := spellings.setdefault(" ".join(label.casefold().split()), label)) != label:
            raise InputError(f"has the labels {first!r} and {label!r}; spell one class one way, or tell two apart")

"""Whatever `--data` names, as a table of clips."""

import re
from pathlib import Path, PurePath

import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import PathLike
from asc_keras.datasets.folders import read_class_folders
from asc_keras.datasets.lists import read_list
from asc_keras.datasets.names import with_known_names
from asc_keras.datasets.synthetic import synthetic_scenes
from asc_keras.datasets.tau import UNLABELLED_LIST, is_tau, read_tau

SYNTHETIC = "<synthetic>"

_ESC50_LIST = "meta/esc50.csv"


def load(data: PathLike, *, suffix: str | None = None, unlabelled_class: str | None = None) -> pd.DataFrame:
    """The clips of a TAU or ESC-50 folder, a folder of class folders, a list file, or `"<synthetic>"`.

    The columns are text: `filename`, `label`, `device`, `group`, `fold` and `split`, with "" for what is not known.

    Args:
        suffix: Take the files of precomputed features that have this suffix in place of the recordings' own.
    """
    path = synthetic_scenes() if data == SYNTHETIC else _existing(data)
    if not path.is_dir():
        clips = read_list(path)
    elif is_tau(path):
        clips = read_tau(path)
    elif (path / _ESC50_LIST).is_file():
        clips = read_list(path / _ESC50_LIST, path / "audio", label_column="category").assign(published="ESC")
    else:
        clips = read_class_folders(path, [suffix] if suffix else audio.SUFFIXES)
    if suffix:
        clips["filename"] = clips.filename.str.replace(r"\.\w+$", suffix, regex=True)
    with error_context(path):
        _check_names(clips)
    return with_known_names(clips)


def unlabelled(data: PathLike) -> list[Path]:
    """The recordings of a TAU evaluation set, a list file or any folder."""
    path = _existing(data)
    if path.is_file():
        return list(map(Path, read_list(path, label_column=None).filename))
    if (path / UNLABELLED_LIST).is_file():
        return list(map(Path, read_list(path / UNLABELLED_LIST, path, label_column=None).filename))
    files = sorted(audio.find(path), key=lambda each: (len(each.name), each.name))  # 2.wav before 10.wav.
    if not files or len({each.name for each in files}) < len(files):
        raise InputError(f"{path}: has no recordings, or two of one name; give the evaluation set's folder")
    return files


def with_training_list(clips: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """Keep only the training clips that a list names, such as a subset of DCASE 2024. Base names are matched."""
    wanted = {PurePath(name).stem for name in read_list(_existing(path), label_column=None).filename}
    stems = pd.Series([PurePath(name).stem for name in clips.filename], clips.index)
    is_training = clips.split == "train"
    if strangers := sorted(wanted - set(stems[is_training])):
        raise InputError(
            f"{path}: names {abbreviate(strangers)}, which the data has not as training clips; use its own lists"
        )
    return clips[~is_training | stems.isin(wanted)].reset_index(drop=True)


def _existing(data: PathLike) -> Path:
    if not (path := Path(data).expanduser()).exists():
        raise InputError(f"{path}: does not exist; give a TAU folder, class folders or a list file")
    return path


def _check_names(clips: pd.DataFrame) -> None:
    names = clips.filename.tolist()
    if undecodable := [name for name in names if not name.isascii() and re.search("[\ud800-\udfff]", name)]:
        raise InputError(f"the name of {abbreviate(undecodable)} is not UTF-8; rename it")
    for column in ("label", "group", "device"):
        spellings: dict[str, str] = {}
        for name in clips[column].unique():
            first = spellings.setdefault(" ".join(name.casefold().split()), name)
            if first != name and "/" not in name:  # A group that is a path is spelt as the disk has it.
                raise InputError(f"has the {column}s {first!r} and {name!r}; spell one in one way, or tell two apart")

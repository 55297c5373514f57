"""Reading whatever is given as data into a table of clips."""

import re
from pathlib import Path, PurePath

import pandas as pd

from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.datasets import checks
from asc_keras.datasets.groups import with_groups
from asc_keras.datasets.layouts import label_tracks, layout_of
from asc_keras.datasets.layouts.tau import UNLABELLED_LIST
from asc_keras.datasets.names import with_known_names
from asc_keras.datasets.published import SYNTHETIC
from asc_keras.datasets.reading.list_files import read_list
from asc_keras.datasets.reading.source import Source
from asc_keras.datasets.reading.stretches import with_one_label_each
from asc_keras.datasets.synthetic import synthetic_scenes
from asc_keras.datasets.table import has_decision, has_stretches
from asc_keras.overlap import clip_names


def load(data: PathLike, *, suffix: str | None = None, unlabelled_class: str | None = None) -> pd.DataFrame:
    """Return the table of clips of some labelled recordings. Whatever is left out is counted and named in the log.

    Args:
        data: A folder of class folders, a list file, recordings with Audacity or Raven labels, the folder of a TAU,
            TUT, ESC-50 or UrbanSound8K data set, or `"<synthetic>"` for the demo's data.
        suffix: Use the files of precomputed features that have this suffix, such as ".npy", in place of recordings.
        unlabelled_class: The class of the time between labelled stretches. Without it, that time is not used.

    Returns:
        A row for each clip. `filename` is absolute. `start` and `end` are seconds, or NaN for a whole file. `label`,
        `device`, `group`, `fold`, `split` and `published` are text, with "" for what is not known. A list that
        `review` saved also gives `review_decision` and `label_before_review`, and its dropped rows are left out.

    Raises:
        InputError: If the data cannot be read, or could be read in more than one way.

    Example:
        >>> clips = load("recordings")
        >>> sorted(set(clips.label))
        ['=low', 'NA', 'mid, café']
    """
    path = data_path(data)
    clips = all_rows(data, suffix=suffix)
    is_split_of_a_run = path.name == "split.csv" and path.with_name("run.json").is_file()
    if is_split_of_a_run:  # It already lists the unlabelled time that the run used.
        unlabelled_class = None
    with error_context(path):
        is_dropped = has_decision(clips, "dropped")
        _log_dropped(clips, is_dropped)
        if has_stretches(clips) or not all(clips.label.tolist()):
            _check_unlabelled_class(unlabelled_class, suffix)
            clips = with_one_label_each(clips, unlabelled_class)
        else:
            if is_dropped.any():
                clips = clips[~is_dropped].reset_index(drop=True)
            if unlabelled_class is not None:
                logger.info(f"{path}: has only whole files, so no unlabelled time is added to {unlabelled_class}")
        checks.check_spellings(clips)
        if not is_split_of_a_run:  # A trained model's classes stand, whatever they are called.
            checks.check_single_labels(clips.label.unique().tolist())
    return clips


def background_class(data: PathLike) -> str | None:
    """Return the class that the data's unlabelled time should have, or None if that time may hold anything.

    Raven's selections mark calls, so what lies between them is background. If the tables have such a class, it is that.

    Example:
        >>> background_class("recordings") is None
        True
    """
    source = Source(data_path(data))
    if layout_of(source) is not label_tracks or not label_tracks.are_selection_tables(source):
        return None
    labels = {label.casefold(): label for label in label_tracks.read(source).label}
    return labels.get("background") or labels.get("noise") or "background"


def all_rows(data: PathLike, *, suffix: str | None = None) -> pd.DataFrame:
    """Return every row that the data states, with its group. Unlike `load`, this leaves nothing out or cuts it."""
    path = data_path(data)
    source = Source(path, suffix)
    rows = layout_of(source).read(source)
    if data == SYNTHETIC:
        rows["published"] = "synthetic"
    with error_context(path):
        if suffix:
            rows = _with_suffix(rows, suffix)
        checks.check_file_names(rows.filename.tolist())
        return with_groups(with_known_names(rows))


def data_path(data: PathLike) -> Path:
    """Return the file or folder that `data` names. The demo's data is written first, if it is not there."""
    return synthetic_scenes() if data == SYNTHETIC else _existing(data)


def unlabelled(data: PathLike) -> list[Path]:
    """Return the recordings of a TAU evaluation set, a list file or any folder, in the order to submit them in.

    Raises:
        InputError: If a folder has no recordings, or two of one name.
    """
    path = _existing(data)
    if path.is_file():
        return _listed_files(path)
    if (path / UNLABELLED_LIST).is_file():
        return _listed_files(path / UNLABELLED_LIST, root=path)
    source = Source(path)
    files = sorted(source.recordings, key=lambda file: (len(file.name), file.name))  # 2.wav comes before 10.wav.
    if not files or len({file.name for file in files}) < len(files):
        raise InputError(f"{path}: has no recordings, or two of one name; give the evaluation set's folder")
    source.log_unused()
    return files


def with_training_list(clips: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """Return the table without the training clips that a list does not name.

    Args:
        clips: A table of clips with sides.
        path: A list file, such as a subset of DCASE 2024. Its names are matched without folders and suffixes.

    Raises:
        InputError: If the list names a file that is not in the training split.
    """
    wanted = {file.stem for file in _listed_files(_existing(path))}
    stems = pd.Series([PurePath(name).stem for name in clips.filename], clips.index)
    is_training = clips.split == "train"
    unknown = sorted(wanted - set(stems[is_training]))
    if unknown:
        raise InputError(
            f"{path}: names {abbreviate(unknown)}, which are not in the training split; use the data's own lists"
        )
    return clips[~is_training | stems.isin(wanted)].reset_index(drop=True)


def _existing(data: PathLike) -> Path:
    path = Path(data).expanduser()
    if not path.exists():
        raise InputError(f"{path}: does not exist; give class folders, a list file or a data set's folder")
    return path


def _listed_files(path: Path, root: Path | None = None) -> list[Path]:
    clips = read_list(path, root, needed=["filename"])
    if has_stretches(clips):
        raise InputError(f"{path}: has stretches, but only whole files can be used here; remove its start and end")
    is_dropped = has_decision(clips, "dropped")
    with error_context(path):
        _log_dropped(clips, is_dropped)
    return [Path(name) for name in clips.filename[~is_dropped]]


def _log_dropped(rows: pd.DataFrame, is_dropped: pd.Series) -> None:
    if is_dropped.all():
        raise InputError("has only rows that are marked as dropped; clear the review_decision of those to use")
    if is_dropped.any():
        names = abbreviate(clip_names(rows[is_dropped]))
        logger.warning(f"left out {is_dropped.sum():,} of {len(rows):,} rows that are marked as dropped: {names}")


def _with_suffix(clips: pd.DataFrame, suffix: str) -> pd.DataFrame:
    """Name each recording's file of features, which lies beside it."""
    old_suffix = re.compile(r"\.\w+$")
    names = [name if name.lower().endswith(suffix) else old_suffix.sub("", name) + suffix for name in clips.filename]
    return clips.assign(filename=names)


def _check_unlabelled_class(name: str | None, suffix: str | None) -> None:
    if name is None:
        return
    if not name or name != name.strip() or not name.isprintable():
        raise InputError(f"unlabelled_class is {name!r}; give a plain name, such as background")
    if suffix:
        raise InputError(f"unlabelled_class needs recordings, not {suffix} files; list that class's stretches instead")

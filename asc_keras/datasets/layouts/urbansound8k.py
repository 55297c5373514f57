"""UrbanSound8K: `metadata/UrbanSound8K.csv`, and `audio/fold1/` to `audio/fold10/`."""

from pathlib import Path

import pandas as pd

from asc_keras.datasets.reading.list_files import read_list
from asc_keras.datasets.reading.source import Source

_LIST = "UrbanSound8K.csv"
# Its `start` and `end` say where a slice was cut from its source recording, so they are not read.
_HEADINGS = {"slicefilename": "filename", "class": "label", "fsid": "group", "fold": "fold"}


def matches(source: Source) -> bool:
    """Return whether the source is UrbanSound8K's folder, or the list in it."""
    return _find_list(source) is not None


def read(source: Source) -> pd.DataFrame:
    """Return each slice as a whole file, in the group of the Freesound recording that it was cut from."""
    path = _find_list(source)
    assert path is not None
    root = path.parent.parent if path.parent.name == "metadata" else path.parent
    recordings = root / "audio" if (root / "audio").is_dir() else root  # Some copies have no `audio/`.
    clips = read_list(path, headings=_HEADINGS, needed=("filename", "label", "fold"))
    filenames = [
        str(recordings / f"fold{fold}" / Path(name).name) for name, fold in zip(clips.filename, clips.fold, strict=True)
    ]
    return clips.assign(filename=filenames, published="UrbanSound8K")


def _find_list(source: Source) -> Path | None:
    candidates = (source.path, source.path / "metadata" / _LIST, source.path / _LIST)
    return next((path for path in candidates if path.name == _LIST and path.is_file()), None)

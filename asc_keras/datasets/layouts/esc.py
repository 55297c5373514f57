"""ESC-50: `audio/` and `meta/esc50.csv`. ESC-10 comes as class folders."""

import pandas as pd

from asc_keras.datasets.reading.list_files import HEADINGS, read_list
from asc_keras.datasets.reading.source import Source

_LIST = "meta/esc50.csv"


def matches(source: Source) -> bool:
    """Return whether the source is ESC-50's folder, or the list in it."""
    return (source.path / _LIST).is_file() or source.path.match(_LIST)


def read(source: Source) -> pd.DataFrame:
    """Return the listed clips. Their names give their groups, and show whether the folds are the published ones."""
    root = source.path if source.is_folder else source.path.parent.parent
    return read_list(root / _LIST, root / "audio", headings={**HEADINGS, "category": "label"})

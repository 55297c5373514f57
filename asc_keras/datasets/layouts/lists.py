"""A user's list file, or a run's `split.csv`."""

import pandas as pd

from asc_keras.datasets.reading.list_files import read_list
from asc_keras.datasets.reading.source import Source


def matches(source: Source) -> bool:
    """Return whether the source is a file."""
    return not source.is_folder


def read(source: Source) -> pd.DataFrame:
    """Return a clip for each row. The recordings are not opened, since scoring a file of outputs needs none."""
    return read_list(source.path)

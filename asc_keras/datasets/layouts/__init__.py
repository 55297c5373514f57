"""The ways in which labelled recordings can be laid out on disk, one to a file.

To add a layout, write a module with the two functions of `Layout`, and put it in `LAYOUTS`.
"""

from typing import Protocol

import pandas as pd

from asc_keras.datasets.layouts import class_folders, esc, label_tracks, lists, tau, tut, urbansound8k
from asc_keras.datasets.reading.source import Source


class Layout(Protocol):
    """What each module in this package provides."""

    def matches(self, source: Source) -> bool:
        """Return whether the file or folder is laid out in this way."""

    def read(self, source: Source) -> pd.DataFrame:
        """Return its table of clips. `load` checks it, and fills in the groups that it leaves empty."""


# The first that matches is used. The last two take any file and any folder.
LAYOUTS: list[Layout] = [tut, tau, esc, urbansound8k, label_tracks, lists, class_folders]


def layout_of(source: Source) -> Layout:
    """Return the layout in which a file or folder is read."""
    return next(layout for layout in LAYOUTS if layout.matches(source))

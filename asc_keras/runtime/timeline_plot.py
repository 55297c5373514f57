"""A timeline as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from asc_keras.common.files import atomic_write, picture_path
from asc_keras.runtime.prediction import Prediction

_MOST_COLUMNS = 2000
_LONGEST_AXIS_IN_SECONDS = 300


class TimelinePlot:
    """Each label's probability along a recording, blank where it is silent.

    Long timelines are averaged down as they come, so their length costs no memory.

    Args:
        path: The picture to write, a `.png`, `.svg` or `.pdf` file.
        labels: The model's labels, one for each row.
        title: The text above the plot.
    """

    def __init__(self, path: Path, labels: tuple[str, ...], title: str) -> None:
        self._path = picture_path(path)
        self._labels = labels
        self._title = title
        # Sums over the windows of each column.
        self._probabilities = np.zeros((_MOST_COLUMNS, len(labels)))
        self._middle_seconds = np.zeros(_MOST_COLUMNS)
        self._counts = np.zeros(_MOST_COLUMNS)
        self._windows = 0
        self._windows_per_column = 1
        self._end_seconds = 0.0

    def add(self, window: Prediction) -> None:
        """Take in the timeline's next window."""
        assert window.start is not None
        assert window.end is not None
        if self._windows == _MOST_COLUMNS * self._windows_per_column:
            self._merge_pairs_of_columns()
        column = self._windows // self._windows_per_column
        if window.reason != "silent":
            self._probabilities[column] += list(window.probabilities.values())
        self._middle_seconds[column] += (window.start + window.end) / 2
        self._counts[column] += 1
        self._windows += 1
        self._end_seconds = window.end

    def save(self) -> None:
        """Draw the windows that were added, and write the file."""
        used = self._counts > 0
        probabilities = self._probabilities[used].T / self._counts[used]
        middles = self._middle_seconds[used] / self._counts[used]
        time_edges = np.array([0, *(middles[:-1] + middles[1:]) / 2, self._end_seconds])
        label_edges = np.arange(len(self._labels) + 1) - 0.5
        unit = "seconds"
        if self._end_seconds > _LONGEST_AXIS_IN_SECONDS:
            unit = "minutes"
            time_edges /= 60

        figure = Figure(figsize=(11, 1.4 + 0.28 * len(self._labels)), layout="constrained")
        axes = figure.subplots(subplot_kw={"xlabel": unit})
        mesh = axes.pcolormesh(time_edges, label_edges, probabilities, vmin=0, vmax=1, cmap="Blues", rasterized=True)
        axes.set_yticks(range(len(self._labels)), self._labels, parse_math=False)
        axes.invert_yaxis()
        axes.set_title(self._title, parse_math=False)
        figure.colorbar(mesh, label="probability", pad=0.01)
        with atomic_write(self._path) as temporary:
            figure.savefig(temporary, dpi=120)

    def _merge_pairs_of_columns(self) -> None:
        half = _MOST_COLUMNS // 2
        for sums in (self._probabilities, self._middle_seconds, self._counts):
            sums[:half] = sums[::2] + sums[1::2]
            sums[half:] = 0
        self._windows_per_column *= 2

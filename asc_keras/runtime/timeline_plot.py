"""A timeline as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from asc_keras.common.files import atomic_write, picture_path
from asc_keras.runtime.classifier import Prediction

_MOST_COLUMNS = 2000


class TimelinePlot:
    """Each label's probability along a recording. Long timelines are averaged down as they come."""

    def __init__(self, path: Path, labels: tuple[str, ...], title: str) -> None:
        self._path, self._labels, self._title = picture_path(path), labels, title
        self._sums = np.zeros((_MOST_COLUMNS, len(labels) + 2))  # Probabilities, the window's middle, a count.
        self._windows, self._per_column, self._end = 0, 1, 0.0

    def add(self, window: Prediction) -> None:
        assert window.start is not None
        assert window.end is not None
        if self._windows == _MOST_COLUMNS * self._per_column:
            self._sums = np.pad(self._sums[::2] + self._sums[1::2], [(0, _MOST_COLUMNS // 2), (0, 0)])
            self._per_column *= 2
        self._sums[self._windows // self._per_column] += [
            *window.probabilities.values(),
            (window.start + window.end) / 2,
            1,
        ]
        self._windows, self._end = self._windows + 1, window.end

    def save(self) -> None:
        used = self._sums[self._sums[:, -1] > 0]
        *probabilities, middles, _ = (used / used[:, -1:]).T
        unit, seconds = ("minutes", 60) if self._end > 300 else ("seconds", 1)
        edges = np.array([0, *(middles[:-1] + middles[1:]) / 2, self._end]) / seconds
        figure = Figure(figsize=(11, 1.4 + 0.28 * len(self._labels)), layout="constrained")
        axes = figure.subplots(subplot_kw={"xlabel": unit})
        rows = np.arange(len(self._labels) + 1) - 0.5
        mesh = axes.pcolormesh(edges, rows, probabilities, vmin=0, vmax=1, cmap="Blues", rasterized=True)
        axes.set_yticks(range(len(self._labels)), self._labels, parse_math=False)
        axes.invert_yaxis()
        axes.set_title(self._title, parse_math=False)
        figure.colorbar(mesh, label="probability", pad=0.01)
        with atomic_write(self._path) as temporary:
            figure.savefig(temporary, dpi=120)

"""The report's line charts, laid out for `charts.html` to draw.

They are a few shapes within the page, because those stay readable on a phone and take a millisecond. Importing a
plotting library would take most of a second of every run.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_MOST_DOTS = 25


@dataclass(frozen=True)
class Axis:
    """An axis from 0 to `end`, with a tick at every `step`, whose value is written in `form`."""

    end: float
    step: float
    form: str = "{:g}"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's position from 0 to 1, and its text."""
        values = [number * self.step for number in range(round(self.end / self.step) + 1)]
        return [(value / self.end, self.form.format(value)) for value in values]


@dataclass(frozen=True)
class Line:
    """A line through `(x, y)` points. `style` names a class of report.css, and `radii` are those of its dots."""

    name: str
    style: str
    points: list[tuple[float, float]]
    radii: Sequence[float] = ()


@dataclass(frozen=True)
class Chart:
    """Some lines on a pair of axes."""

    title: str
    x_title: str
    x_axis: Axis
    y_axis: Axis
    lines: list[Line]


_SHARES = Axis(1, 0.25, "{:.0%}")


def reliability(confidence: np.ndarray, is_right: np.ndarray) -> pd.DataFrame:
    """Return a row for each tenth of confidence that has clips: their mean `confidence`, share `right` and number."""
    clips = pd.DataFrame({"confidence": confidence, "right": is_right, "clips": 1})
    bins = clips.groupby(np.minimum(confidence * 10, 9).astype(int))
    return bins.agg({"confidence": "mean", "right": "mean", "clips": "sum"})


def confidence_charts(bins: pd.DataFrame, coverage: pd.DataFrame) -> list[Chart]:
    """Return charts of the table of `reliability`, and of the `coverage` of a set of scores."""
    radii = (2 + 8 * np.sqrt(bins.clips / bins.clips.sum())).tolist()
    claims = [
        Line("as claimed", "guide", [(0, 0), (1, 1)]),
        Line("right (larger dots hold more clips)", "first", _points(bins.confidence, bins.right), radii),
    ]
    thresholds = [
        _line("right, of those answered", "first", coverage.threshold, coverage.accuracy),
        _line("answered", "second", coverage.threshold, coverage.coverage),
    ]
    return [
        Chart("Is it as sure as it should be?", "confidence", _SHARES, _SHARES, claims),
        Chart("Answering only when sure", "least confidence", Axis(1, 0.25), _SHARES, thresholds),
    ]


def training_charts(history: pd.DataFrame, exported_epoch: int) -> list[Chart]:
    """Return charts of the loss, accuracy and learning rate by epoch."""
    epochs = _axis_up_to(history.epoch.max(), least_step=1)
    charts = []
    for column, title in {"loss": "Loss", "accuracy": "Accuracy", "learning_rate": "Learning rate"}.items():
        lines = [_line("training", "first", history.epoch, history[column])]
        if f"validation_{column}" in history:
            name = "validation (log loss)" if column == "loss" else "validation"
            lines.append(_line(name, "second", history.epoch, history[f"validation_{column}"]))
        highest = max((y for line in lines for _, y in line.points), default=1)
        y_axis = _SHARES if column == "accuracy" else _axis_up_to(highest)
        if len(lines) > 1:
            lines.append(Line("exported", "guide", [(exported_epoch, 0), (exported_epoch, y_axis.end)]))
        charts.append(Chart(title, "epoch", epochs, y_axis, lines))
    return charts


def _line(name: str, style: str, x: ArrayLike, y: ArrayLike) -> Line:
    points = _points(x, y)
    return Line(name, style, points, radii=[2.5] * len(points) if len(points) <= _MOST_DOTS else ())


def _points(x: ArrayLike, y: ArrayLike) -> list[tuple[float, float]]:
    """Return the pairs that are finite. An epoch without validation has NaN."""
    pairs = np.column_stack([x, y]).astype(float)
    return [(across, up) for across, up in pairs[np.isfinite(pairs).all(axis=1)].tolist()]


def _axis_up_to(highest: float, least_step: float = 1e-12) -> Axis:
    """Return an axis that reaches `highest` in at most five round steps."""
    wanted_step = max(highest / 5, least_step)
    power_of_ten = 10.0 ** math.floor(math.log10(wanted_step))
    step = next(factor * power_of_ten for factor in (1, 2, 5, 10) if factor * power_of_ten >= wanted_step)
    return Axis(step * max(math.ceil(highest / step), 1), step)

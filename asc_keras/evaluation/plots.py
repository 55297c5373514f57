"""The figures of reports and comparisons. A user's text in them is never read as a formula."""

import base64
import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

_BLUE, _ORANGE, _GREY = "#2563eb", "#ea580c", "#94a3b8"
_MARKERS = "osD^v"


def training_curves(history: pd.DataFrame, shipped_epoch: int) -> Figure:
    """Draw the loss, accuracy and learning rate by epoch, and mark the epoch that was exported."""
    figure = Figure(figsize=(10.5, 2.9), layout="constrained")
    panels = dict(zip(("loss", "accuracy", "learning_rate"), figure.subplots(1, 3), strict=True))
    for name, axes in panels.items():
        axes.plot(history.epoch, history[name], ".-" if len(history) < 15 else "-", color=_BLUE, label="training")
        if f"validation_{name}" in history:
            rows = history.dropna(subset=f"validation_{name}")
            label = "validation (log loss)" if name == "loss" else "validation"
            axes.plot(rows.epoch, rows[f"validation_{name}"], ".-", color=_ORANGE, label=label)
            axes.axvline(shipped_epoch, color=_GREY, linestyle=":", label="shipped")
            axes.legend(frameon=False, fontsize=8)
        axes.set(title=name.replace("_", " "), xlabel="epoch", ylim=(0, 1.02 if name == "accuracy" else None))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    panels["accuracy"].yaxis.set_major_formatter(PercentFormatter(1))
    return _without_frame(figure)


def reliability(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """Return a row for each tenth of confidence that has clips: their mean `confidence`, share `right` and number."""
    clips = pd.DataFrame({"confidence": confidence, "right": right, "clips": 1})
    bins = clips.groupby(np.minimum(confidence * 10, 9).astype(int))
    return bins.agg({"confidence": "mean", "right": "mean", "clips": "sum"})


def calibration(bins: pd.DataFrame, coverage: pd.DataFrame) -> Figure:
    """Draw the table of `reliability` beside the `coverage` of a set of scores."""
    figure = Figure(figsize=(10.5, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot([0, 1], [0, 1], color=_GREY, linestyle=":")
    left.plot(bins.confidence, bins.right, color=_BLUE, linewidth=1)
    left.scatter(bins.confidence, bins.right, 15 + 300 * bins.clips / bins.clips.sum(), color=_BLUE, clip_on=False)
    left.set(title="reliability (dots grow with the clips)", xlabel="confidence", ylabel="right")
    right.plot(coverage.threshold, coverage.accuracy, ".-", color=_BLUE, label="right, of those answered")
    right.plot(coverage.threshold, coverage.coverage, ".-", color=_ORANGE, label="answered")
    right.set(title="answering only when sure", xlabel="least confidence")
    right.legend(frameon=False, loc="lower left")
    for axes in (left, right):
        axes.set(xlim=(0, 1), ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _without_frame(figure)


def accuracy_against_cost(systems: Sequence[dict]) -> Figure:
    """Draw each system's accuracy against its size and against its multiply-accumulates.

    A system has the keys `name`, `accuracy`, `accuracy_spread`, `bytes`, `macs` and `published`.
    """
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    for axes, cost, unit in zip(figure.subplots(1, 2, sharey=True), ("bytes", "macs"), ("bytes", "MACs"), strict=True):
        for number, system in enumerate(systems):
            if not system[cost]:
                continue
            axes.errorbar(
                system[cost],
                system["accuracy"],
                system["accuracy_spread"],
                linestyle="",
                capsize=3,
                color=f"C{number}",
                marker=_MARKERS[number % len(_MARKERS)],
                fillstyle="none" if system["published"] else "full",
                label=f" {system['name']}" if cost == "bytes" else None,  # A name that starts with _ would be hidden.
            )
        costs = [system[cost] for system in systems if system[cost]]
        axes.set(xlabel=unit, xscale="log" if max(costs) > 20 * min(costs) else "linear")
        if axes.get_xscale() == "linear":
            axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.25)
    figure.axes[0].set_ylabel("macro accuracy")
    for text in figure.legend(loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    return _without_frame(figure)


def as_data_url(figure: Figure) -> str:
    """Return a figure as an SVG picture that a page can hold in itself."""
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return _data_url("image/svg+xml", file)


def spectrogram_url(frames: np.ndarray) -> str:
    """Return `(frames, bands)` as the data URL of a picture, with the low bands at the bottom."""
    file = io.BytesIO()
    low, high = np.percentile(frames, [2, 99.9])
    imsave(file, frames.T, low, high, cmap="magma", format="jpeg", origin="lower")
    return _data_url("image/jpeg", file)


def _data_url(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _without_frame(figure: Figure) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure

"""Scores of single windows. A clip's answer is the mean over its windows, but a device hears one at a time."""

from typing import TypedDict

import pandas as pd

from asc_keras.evaluation.intervals import accuracy_interval


class WindowScores(TypedDict):
    """How often a single input of the model gets its clip's label. Shares are from 0 to 1."""

    seconds: float
    """The length of a window."""
    count: int
    """The number of windows."""
    accuracy: float
    """The share of a class's windows that are right, averaged over the classes."""
    plain_accuracy: float
    """The share of all windows that are right."""
    interval: list[float]
    """The accuracy's 95% interval. The windows of one group count as one recording."""
    classes: dict[str, float]
    """The share of each class's windows that are right."""


def score_windows(clips: pd.DataFrame, seconds: float) -> WindowScores:
    """Score single windows, from how many of each clip's windows were right.

    Args:
        clips: A row for each clip: its `label` and `group`, its number of `windows`, and how many were `right`.
        seconds: The length of a window.

    Returns:
        The scores, as a dictionary that can be saved as JSON.

    Example:
        >>> clips = pd.DataFrame({"label": ["bus", "park"], "group": [0, 1], "windows": [4, 10], "right": [3, 10]})
        >>> score_windows(clips, seconds=1.0)["accuracy"]
        0.875
    """
    totals = clips.groupby("label")[["right", "windows"]].sum()
    by_class = totals.right / totals.windows
    return {
        "seconds": seconds,
        "count": int(totals.windows.sum()),
        "accuracy": float(by_class.mean()),
        "plain_accuracy": float(totals.right.sum() / totals.windows.sum()),
        "interval": accuracy_interval(clips.assign(answers=clips.windows)),
        "classes": {str(label): float(share) for label, share in by_class.items()},
    }

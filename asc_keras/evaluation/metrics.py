"""The challenge's metrics."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from asc_keras.common.errors import InputError, some
from asc_keras.evaluation.coverage import Coverage, coverage_curve
from asc_keras.evaluation.intervals import accuracy_interval

_SMALLEST_PROBABILITY = 1e-15  # The challenge's bound: a zero costs 34.54.


class GroupScores(TypedDict):
    accuracy: float
    """The mean over the classes present of each one's share of right answers."""
    interval: list[float]
    """The accuracy's 95% interval."""
    log_loss: float
    """The mean over clips of -ln p(true class)."""
    macro_log_loss: float
    clips: int


class Scores(GroupScores):
    classes: dict[str, GroupScores]
    devices: dict[str, GroupScores]
    coverage: list[Coverage]
    labels: list[str]
    confusion: list[list[int]]
    """Clips by true class (rows) and predicted class (columns), in the order of `labels`."""


def score(
    truth: ArrayLike,
    probabilities: ArrayLike,
    labels: Sequence[str],
    devices: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Scores:
    """Score predictions overall, per class and per device.

    Args:
        truth: Each clip's true label.
        probabilities: `(clips, classes)`, with columns in the order of `labels`.
        devices: Each clip's device; "" where it is not known.
        groups: Shared by clips that are not independent, such as pieces of one recording.
    """
    truth = np.asarray(truth)
    true = pd.Index(labels).get_indexer(pd.Index(truth))
    if (true < 0).any():
        raise InputError(f"the model has no class {some(np.unique(truth[true < 0]))}; it knows {some(labels, 12)}")
    bounded = np.asarray(probabilities, np.float64).clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    predicted = bounded.argmax(axis=1)
    loss = -np.log(bounded[np.arange(len(true)), true] / bounded.sum(axis=1))
    clips = pd.DataFrame({"label": truth, "device": "" if devices is None else np.asarray(devices)})
    clips = clips.assign(right=predicted == true, loss=loss, confidence=bounded.max(axis=1))
    clips["group"] = clips.index if groups is None else np.asarray(groups)
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (true, predicted), 1)
    return {
        **_summary(clips),
        "classes": {str(name): _summary(group) for name, group in clips.groupby("label")},
        "devices": {str(name): _summary(group) for name, group in clips.groupby("device") if name},
        "coverage": coverage_curve(clips),
        "labels": list(labels),
        "confusion": confusion.tolist(),
    }


def _summary(clips: pd.DataFrame) -> GroupScores:
    macro = clips.groupby("label")[["right", "loss"]].mean().mean()
    return {
        "accuracy": float(macro.right),
        "interval": accuracy_interval(clips),
        "log_loss": float(clips.loss.mean()),
        "macro_log_loss": float(macro.loss),
        "clips": len(clips),
    }

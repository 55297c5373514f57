"""The challenge's metrics."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.evaluation.coverage import Coverage, coverage_curve
from asc_keras.evaluation.intervals import accuracy_interval

SMALLEST_PROBABILITY = 1e-15  # The challenge's bound: a zero costs 34.54.
_DEVICE_GROUPS = {"real": ("a", "b", "c"), "seen": ("s1", "s2", "s3"), "unseen": ("s4", "s5", "s6")}


class GroupScores(TypedDict):
    accuracy: float
    """The mean over the classes present of each one's share of right answers."""
    plain_accuracy: float
    """The share of all clips that are right."""
    interval: list[float]
    """The accuracy's 95% interval."""
    log_loss: float
    """The mean over clips of -ln p(true class)."""
    macro_log_loss: float
    clips: int


class Scores(GroupScores):
    classes: dict[str, GroupScores]
    devices: dict[str, GroupScores]
    device_groups: dict[str, GroupScores]
    """For TAU's devices: the real ones, and the simulated ones seen and unseen in training."""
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
    *,
    stated: ArrayLike | None = None,
) -> Scores:
    """Score predictions overall, per class and per device.

    Args:
        truth: Each clip's true label.
        probabilities: `(clips, classes)`, with columns in the order of `labels`.
        devices: Each clip's device; "" where it is not known.
        groups: Shared by clips that are not independent, such as pieces of one recording.
        stated: A system's own answers, by which the organisers count accuracy; by default the likeliest labels.
    """
    truth = np.asarray(truth)
    true = pd.Index(labels).get_indexer(pd.Index(truth))
    if (true < 0).any():
        raise InputError(
            f"nothing is predicted for the class {abbreviate(np.unique(truth[true < 0]))}; only for {abbreviate(labels, 12)}"
        )
    bounded = np.asarray(probabilities, np.float64).clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    predicted = bounded.argmax(axis=1) if stated is None else pd.Index(labels).get_indexer(pd.Index(np.asarray(stated)))
    loss = -np.log(bounded[np.arange(len(true)), true] / bounded.sum(axis=1))
    clips = pd.DataFrame({"label": truth, "device": "" if devices is None else np.asarray(devices)})
    clips = clips.assign(right=predicted == true, loss=loss, confidence=bounded.max(axis=1))
    clips["group"] = clips.index if groups is None else np.asarray(groups)
    kinds = clips.device.map({device: name for name, members in _DEVICE_GROUPS.items() for device in members})
    kinds = kinds if kinds.notna().all() else pd.Series("", clips.index)
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (true, predicted), 1)
    return {
        **_summary(clips),
        "classes": {str(name): _summary(group) for name, group in clips.groupby("label")},
        "devices": {str(name): _summary(group) for name, group in clips.groupby("device") if name},
        "device_groups": {name: _summary(clips[kinds == name]) for name in _DEVICE_GROUPS if (kinds == name).any()},
        "coverage": coverage_curve(clips),
        "labels": list(labels),
        "confusion": confusion.tolist(),
    }


def _summary(clips: pd.DataFrame) -> GroupScores:
    macro = clips.groupby("label")[["right", "loss"]].mean().mean()
    return {
        "accuracy": float(macro.right),
        "plain_accuracy": float(clips.right.mean()),
        "interval": accuracy_interval(clips),
        "log_loss": float(clips.loss.mean()),
        "macro_log_loss": float(macro.loss),
        "clips": len(clips),
    }

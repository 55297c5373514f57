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
    """The scores of some clips, such as those of one class or one device. Shares are from 0 to 1."""

    accuracy: float
    """The share of right answers in a class, averaged over the classes that have clips."""
    plain_accuracy: float
    """The share of all clips that are right."""
    interval: list[float]
    """The accuracy's 95% interval."""
    log_loss: float
    """The mean over clips of -ln p(true class)."""
    macro_log_loss: float
    """The log loss in a class, averaged over the classes that have clips."""
    clips: int


class Scores(GroupScores):
    """The scores of all clips, and of their classes and devices."""

    classes: dict[str, GroupScores]
    devices: dict[str, GroupScores]
    device_groups: dict[str, GroupScores]
    """For TAU's devices: the real ones, and the simulated ones seen and unseen in training."""
    coverage: list[Coverage]
    """What answering only above each of several confidences would give."""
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
        labels: The classes that the system knows.
        devices: Each clip's device; "" where it is not known.
        groups: Shared by clips that are not independent, such as pieces of one recording.
        stated: A system's own answers, by which the organisers count accuracy. The default is the likeliest labels.

    Returns:
        The scores, as a dictionary that can be saved as JSON.

    Raises:
        InputError: If a true label is not among `labels`.

    Example:
        >>> score(["bus", "park", "park"], [[0.9, 0.1], [0.2, 0.8], [0.6, 0.4]], ["bus", "park"])["accuracy"]
        0.75
    """
    truth = np.asarray(truth)
    classes = pd.Index(labels)
    true = classes.get_indexer(pd.Index(truth))
    if (true < 0).any():
        unknown = abbreviate(np.unique(truth[true < 0]))
        raise InputError(f"nothing is predicted for the class {unknown}; only for {abbreviate(labels, 12)}")
    bounded = np.asarray(probabilities, np.float64).clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    predicted = bounded.argmax(axis=1) if stated is None else classes.get_indexer(pd.Index(np.asarray(stated)))
    true_probabilities = bounded[np.arange(len(true)), true] / bounded.sum(axis=1)
    clips = pd.DataFrame(
        {
            "label": truth,
            "device": "" if devices is None else np.asarray(devices),
            "group": np.arange(len(truth)) if groups is None else np.asarray(groups),
            "right": predicted == true,
            "loss": -np.log(true_probabilities),
            "confidence": bounded.max(axis=1),
        }
    )
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (true, predicted), 1)
    return {
        **_summary(clips),
        "classes": {str(name): _summary(group) for name, group in clips.groupby("label")},
        "devices": {str(name): _summary(group) for name, group in clips.groupby("device") if name},
        "device_groups": _device_group_scores(clips),
        "coverage": coverage_curve(clips),
        "labels": list(labels),
        "confusion": confusion.tolist(),
    }


def _device_group_scores(clips: pd.DataFrame) -> dict[str, GroupScores]:
    """Return the scores of TAU's groups of devices, if all the devices are TAU's."""
    clips_by_group = {name: clips[clips.device.isin(devices)] for name, devices in _DEVICE_GROUPS.items()}
    if sum(len(rows) for rows in clips_by_group.values()) < len(clips):
        return {}
    return {name: _summary(rows) for name, rows in clips_by_group.items() if len(rows)}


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

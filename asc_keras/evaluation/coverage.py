"""Answering only when sure: what it costs and what it gains."""

from typing import TypedDict

import numpy as np
import pandas as pd

WANTED_ACCURACY = 0.95


class Coverage(TypedDict):
    """At a least confidence: the share of clips answered, and of those, the share right. Classes weigh alike."""

    threshold: float
    coverage: float
    accuracy: float


def coverage_curve(clips: pd.DataFrame) -> list[Coverage]:
    """From the columns `label`, `confidence` and `right`: every 0.05, for as long as any clip is answered."""
    weights = 1 / clips.groupby("label").right.transform("size").to_numpy()
    curve: list[Coverage] = []
    for threshold in np.arange(20) / 20:
        if (answered := clips.confidence.to_numpy() >= threshold).any():
            accuracy = np.average(clips.right.to_numpy()[answered], weights=weights[answered])
            share = weights[answered].sum() / weights.sum()
            curve.append({"threshold": float(threshold), "coverage": float(share), "accuracy": float(accuracy)})
    return curve


def suggest_threshold(validation: list[Coverage]) -> float | None:
    """The threshold that answers the most validation clips with 95% right, if there is one.

    Of thresholds that answer the same clips, the highest: validation says nothing for less confident answers.
    """
    good = [each for each in validation if each["accuracy"] >= WANTED_ACCURACY]
    return max(good, key=lambda each: (each["coverage"], each["threshold"]))["threshold"] if good else None

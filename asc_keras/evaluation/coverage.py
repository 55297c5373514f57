"""Answering only when sure: what it costs and what it gains."""

from typing import TypedDict

import numpy as np
import pandas as pd

WANTED_ACCURACY = 0.95


class Coverage(TypedDict):
    """What a least confidence gives: the share of clips that are answered, and the share of those that are right."""

    threshold: float
    coverage: float
    accuracy: float


def coverage_curve(clips: pd.DataFrame) -> list[Coverage]:
    """Return a point for every 0.05 of confidence at which any clip is answered. All classes weigh the same.

    `clips` has the columns `label`, `confidence` and `right`.
    """
    weights = 1 / clips.groupby("label").right.transform("size").to_numpy()
    curve: list[Coverage] = []
    for threshold in np.arange(20) / 20:
        is_answered = clips.confidence.to_numpy() >= threshold
        if is_answered.any():
            accuracy = np.average(clips.right.to_numpy()[is_answered], weights=weights[is_answered])
            share = weights[is_answered].sum() / weights.sum()
            curve.append({"threshold": float(threshold), "coverage": float(share), "accuracy": float(accuracy)})
    return curve


def suggest_threshold(validation: list[Coverage]) -> float | None:
    """Return the least confidence that answers the most validation clips with 95% right, or None if none does.

    Of thresholds that answer the same clips, the highest is chosen, since validation says nothing about less
    confident answers.

    Args:
        validation: The `coverage` of the validation clips' `Scores`.
    """
    accurate = [point for point in validation if point["accuracy"] >= WANTED_ACCURACY]
    if not accurate:
        return None
    best = max(accurate, key=lambda point: (point["coverage"], point["threshold"]))
    return best["threshold"]

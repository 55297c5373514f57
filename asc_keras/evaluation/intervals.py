"""How far a score could be from the one that new recordings would give."""

import numpy as np
import pandas as pd

_DRAWS = 2000


def accuracy_interval(clips: pd.DataFrame) -> list[float]:
    """Return a 95% interval of the macro accuracy, from the columns `label`, `group` and `right`.

    With a column `answers`, a row stands for that many answers, of which `right` were right.

    Clips of one group are right or wrong together, so whole groups are resampled (the Bayesian bootstrap).
    Resampling alone would call five right of five a certain 100%. So the lower end is drawn with one more group
    that is wrong, and the upper end with one that is right; for one class of single clips that is exactly the
    Clopper-Pearson interval. Among K classes the extra group weighs 1/sqrt(K), as their errors average out.
    """
    rng = np.random.default_rng(0)
    if "answers" not in clips:
        clips = clips.assign(answers=1)
    groups = clips.groupby(["label", "group"])[["right", "answers"]].sum()
    classes = groups.groupby("label")
    lower_ends, upper_ends = np.zeros(_DRAWS), np.zeros(_DRAWS)
    for _, rows in classes:
        # Groups with the same counts share one draw, since a sum of gamma variables is a gamma variable.
        counts, repeats = np.unique(rows.to_numpy(), axis=0, return_counts=True)
        weights = rng.gamma(repeats, size=(_DRAWS, len(counts)))
        right, total = (weights @ counts).T
        extra = rng.gamma(len(classes) ** -0.5, size=_DRAWS) * rows.answers.mean()
        lower_ends += right / (total + extra) / len(classes)
        upper_ends += (right + extra) / (total + extra) / len(classes)
    return [float(np.quantile(lower_ends, 0.025)), float(np.quantile(upper_ends, 0.975).round(12))]

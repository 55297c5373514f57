"""How often an epoch draws each recording."""

import numpy as np

from asc_keras.common.errors import InputError


def expected_crops(lengths: np.ndarray, classes: np.ndarray, *, longest: int, balance: bool) -> np.ndarray:
    """Return how many crops an epoch takes from each recording on average, as float `(recordings,)`.

    Args:
        lengths: Each recording's length in clips.
        classes: Each recording's class, as a number.
        longest: The most clips that a recording counts as, so that long ones do not drown the short ones.
        balance: Give each class the same share of the epoch, whose length stays the same.
    """
    crops = np.rint(lengths).clip(1, longest)
    if not balance:
        return crops
    by_class = np.bincount(classes, crops)
    return crops * by_class.mean() / by_class[classes]


def without(mask: np.ndarray, expected: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return `expected` with the masked recordings' crops shared out among the others of their class."""
    kept = np.where(mask, 0, expected)
    kept_by_class = np.bincount(classes, kept)
    if not kept_by_class.all():
        raise InputError("mask holds back every clip of a class; leave each class at least one")
    return kept * (np.bincount(classes, expected) / kept_by_class)[classes]


def shuffled_draws(expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an epoch's draws, `(draws, 2)`: a recording, and which of its crops in this epoch the draw is."""
    order = rng.permutation(len(expected))
    # Rounding the running total, after one random offset, rounds each count at random and keeps their sum.
    totals = np.floor(expected[order].cumsum().round(6) + rng.random())
    counts = np.diff(totals, prepend=0).astype(int)
    recordings = np.repeat(order, counts)
    first_draws = counts.cumsum() - counts
    turns = np.arange(counts.sum()) - np.repeat(first_draws, counts)
    return rng.permutation(np.stack([recordings, turns], axis=1))

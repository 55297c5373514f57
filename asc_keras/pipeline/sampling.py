"""How often an epoch draws each recording."""

import numpy as np


def expected_crops(lengths: np.ndarray, classes: np.ndarray, *, longest: int, balance: bool) -> np.ndarray:
    """Crops in an epoch for each recording, on average.

    Args:
        lengths: In clips. A recording counts as at least one and at most `longest`, so that all of a long one can
            be drawn but the short ones are not drowned.
        balance: Give each class the same share of the epoch, whose length stays the same.
    """
    crops = np.rint(lengths).clip(1, longest)
    if not balance:
        return crops
    by_class = np.bincount(classes, crops)
    return crops * by_class.mean() / by_class[classes]


def shuffled_draws(expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`(draws, 2)`: a recording, and which of its crops in this epoch it is. Each count is rounded at random."""
    order = rng.permutation(len(expected))
    counts = np.diff(np.floor(expected[order].cumsum().round(6) + rng.random()), prepend=0).astype(int)
    turns = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return rng.permutation(np.stack([np.repeat(order, counts), turns], axis=1))

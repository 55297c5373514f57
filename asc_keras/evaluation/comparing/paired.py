"""Whether two systems differ on the same clips by more than chance would make them."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_MOST_EXACT_OUTCOMES = 2**16
_DRAWS = 20_000
_ROUNDING = 1e-13  # Shares of an accuracy that are closer than this are equal.


class PairedTest(NamedTuple):
    """The outcome of `paired_test`.

    Attributes:
        difference: The second system's macro accuracy minus the first's, from -1 to 1.
        p_value: How often systems of equal accuracy would differ at least this much, in either direction.
        counts_seeds: Whether that allows for the luck of training, which takes two seeds or more of each system.
    """

    difference: float
    p_value: float
    counts_seeds: bool


def accuracy_shares(labels: ArrayLike, is_right: ArrayLike, groups: ArrayLike, seeds: ArrayLike) -> np.ndarray:
    """Return what each group of clips adds to each seed's macro accuracy.

    Args:
        labels: The true class of each answer, `(answers,)`. Every seed answers for the same clips.
        is_right: Whether each answer is right.
        groups: Shared by the answers for clips that are not independent.
        seeds: The seed of the model that gave each answer.

    Returns:
        `(groups, seeds)`, both in sorted order. A column sums to that seed's macro accuracy.
    """
    answers = pd.DataFrame({"label": np.asarray(labels), "group": np.asarray(groups), "seed": np.asarray(seeds)})
    class_sizes = answers.groupby(["seed", "label"]).label.transform("size")
    answers["share"] = np.asarray(is_right, float) / class_sizes / answers.label.nunique()
    return answers.pivot_table("share", index="group", columns="seed", aggfunc="sum", fill_value=0).to_numpy()


def paired_test(first: np.ndarray, second: np.ndarray) -> PairedTest:
    """Test whether two systems have the same macro accuracy, from their answers for the same groups of clips.

    If they have, each group is as likely to favour one as the other. So this is a permutation test that swaps the
    two systems' answers a whole group at a time. For single clips in classes of one size it is McNemar's exact test.

    With several seeds of both, the spread between seeds is added to chance, as in Welch's t-test.

    Args:
        first, second: Each system's `accuracy_shares`, `(groups, seeds)`. They may have different numbers of seeds.

    Example:
        >>> wrong, right = np.zeros((6, 1)), np.full((6, 1), 1 / 6)
        >>> round(paired_test(wrong, right).p_value, 5)
        0.03125
    """
    by_group = second.mean(axis=1) - first.mean(axis=1)
    difference = float(by_group.sum()) if abs(by_group.sum()) > _ROUNDING else 0.0
    swapped, probabilities = _sums_with_random_signs(by_group)
    counts_seeds = min(first.shape[1], second.shape[1]) > 1

    if counts_seeds and _seed_variance(first) + _seed_variance(second) > 0:
        # What differs from seed to seed within a group is in both kinds of spread, and must count only once.
        group_variance = np.square(by_group).sum()
        counted_twice = _variance_within_groups(first) + _variance_within_groups(second)
        kept_share = 1 - counted_twice / group_variance if group_variance > counted_twice else 0
        chances_as_large = _chance_over_seeds(abs(difference), swapped * math.sqrt(kept_share), first, second)
    else:
        is_as_large = np.abs(swapped) >= abs(difference) - _ROUNDING * len(by_group)
        chances_as_large = np.where(is_as_large, 1.0, 0.0)
    return PairedTest(difference, min(float(probabilities @ chances_as_large), 1.0), counts_seeds)


def holm_adjusted(p_values: ArrayLike) -> list[float]:
    """Return p-values `(tests,)` raised by Holm's method, so that their level holds for all the tests together."""
    values = np.asarray(p_values, float)
    order = np.argsort(values)
    tests_left = np.arange(len(values), 0, -1)
    adjusted = np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * tests_left)
    return adjusted.clip(max=1).tolist()


def _sums_with_random_signs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums that random signs give the values, and the probability of each: all of them, or a sample."""
    sizes = np.abs(values)
    sizes = sizes[sizes > _ROUNDING]
    _, firsts, counts = np.unique((sizes / _ROUNDING).round(), return_index=True, return_counts=True)
    sizes = sizes[firsts]
    if np.log2(counts + 1).sum() > math.log2(_MOST_EXACT_OUTCOMES):
        rng = np.random.default_rng(0)
        sums = np.zeros(_DRAWS)
        for size, count in zip(sizes, counts, strict=True):
            sums += size * (2 * rng.binomial(count, 0.5, _DRAWS) - count)
        sums[0] = values.sum()  # The observed signs are one of the outcomes, so a p-value is never 0.
        return sums, np.full(_DRAWS, 1 / _DRAWS)

    sums, probabilities = np.zeros(1), np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        positives = np.arange(count + 1)
        sums = np.add.outer(sums, size * (2 * positives - count)).ravel()
        probabilities = np.outer(probabilities, _chances_of_heads(count)).ravel()
    return sums, probabilities


def _chances_of_heads(tosses: int) -> np.ndarray:
    """Return the probability of 0 to `tosses` heads of a fair coin. Importing scipy.stats would take a second."""
    log_factorials = np.array([math.lgamma(number + 1) for number in range(tosses + 1)])
    return np.exp(log_factorials[-1] - log_factorials - log_factorials[::-1] - tosses * math.log(2))


def _seed_variance(shares: np.ndarray) -> float:
    """Return the variance of a system's mean accuracy that comes from its choice of seeds."""
    accuracies = shares.sum(axis=0)
    if np.ptp(accuracies) < _ROUNDING:
        return 0.0
    return float(accuracies.var(ddof=1) / len(accuracies))


def _variance_within_groups(shares: np.ndarray) -> float:
    """Return the part of `_seed_variance` that comes from each group's own luck with a seed."""
    return float(shares.var(axis=1, ddof=1).sum() / shares.shape[1])


def _chance_over_seeds(observed: float, differences: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return for each of the differences the chance that other seeds take it beyond the observed size."""
    from scipy.special import stdtr

    variances = np.array([_seed_variance(first), _seed_variance(second)])
    seeds = np.array([first.shape[1], second.shape[1]])
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (seeds - 1)).sum()
    scale = math.sqrt(variances.sum())
    above = stdtr(degrees_of_freedom, (differences - observed) / scale)
    below = stdtr(degrees_of_freedom, (-differences - observed) / scale)
    return above + below

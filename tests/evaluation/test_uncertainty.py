import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from asc_keras.evaluation import score, suggest_threshold
from asc_keras.evaluation.intervals import accuracy_interval


def interval(right, label="a", group=None):
    return accuracy_interval(pd.DataFrame({"right": right, "label": label, "group": group or range(len(right))}))


@pytest.mark.parametrize(("right", "total"), [(5, 5), (0, 5), (3, 8), (170, 200)])
def test_one_class_of_single_clips_has_the_exact_binomial_interval(right, total):
    expected = binomtest(right, total).proportion_ci(method="exact")
    assert interval(np.arange(total) < right) == pytest.approx(tuple(expected), abs=0.025)


def test_more_pieces_of_the_same_recordings_do_not_narrow_it():
    right = [True, True, True, False, True]
    assert interval(np.repeat(right, 50), group=np.repeat(range(5), 50).tolist()) == pytest.approx(interval(right))


def test_the_macro_interval_holds_the_truth_19_times_in_20_with_a_rare_class():
    rng, counts, accuracies = np.random.default_rng(0), [60, 30, 5], [0.95, 0.9, 0.75]
    labels, chances = np.repeat(list("abc"), counts), np.repeat(accuracies, counts)
    low, high = np.array([interval(rng.random(95) < chances, labels) for _ in range(150)]).T
    assert np.mean((low <= np.mean(accuracies)) & (np.mean(accuracies) <= high)) >= 0.95
    assert np.mean(high - low) < 0.35


def test_coverage_and_the_suggested_threshold_by_hand():
    probabilities = [[0.92, 0.08], [0.72, 0.28], [0.42, 0.58], [0.18, 0.82]]
    curve = score(list("aaab"), probabilities, ["a", "b"])["coverage"]
    by_threshold = {each["threshold"]: (each["coverage"], each["accuracy"]) for each in curve}
    assert by_threshold[0.5] == pytest.approx((1, 5 / 6))
    assert by_threshold[0.6] == pytest.approx((5 / 6, 1))
    assert by_threshold[0.9] == pytest.approx((1 / 6, 1))
    assert (max(by_threshold), suggest_threshold(curve)) == (0.9, 0.7)
    assert suggest_threshold(score(["a"], [[0.1, 0.9]], ["a", "b"])["coverage"]) is None

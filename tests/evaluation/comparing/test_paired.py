import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from asc_keras.evaluation.comparing import accuracy_shares, holm_adjusted, paired_test


def shares_of(labels, is_right, groups=None):
    groups = np.arange(len(labels)) if groups is None else groups
    return accuracy_shares(labels, is_right, groups, np.zeros(len(labels)))


@pytest.mark.parametrize("clips", [12, 400, 30_000])
def test_single_clips_of_equal_classes_give_mcnemars_exact_test(clips):
    rng = np.random.default_rng(clips)
    labels = np.arange(clips) % 4
    first, second = rng.random(clips) < 0.7, rng.random(clips) < 0.71
    found = paired_test(shares_of(labels, first), shares_of(labels, second))
    expected = stats.binomtest(int((second & ~first).sum()), int((first != second).sum()))
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-6)
    assert not found.counts_seeds


def test_unequal_classes_give_scipys_permutation_test_of_the_macro_accuracy():
    labels = np.array([0] * 3 + [1] * 7)
    first = np.array([0, 0, 1, 1, 0, 1, 1, 0, 1, 0], bool)
    second = np.array([1, 1, 1, 0, 1, 1, 1, 1, 1, 1], bool)

    def macro(is_right, axis):
        return (is_right[..., :3].mean(axis) + is_right[..., 3:].mean(axis)) / 2

    expected = stats.permutation_test(
        (second, first), lambda a, b, axis: macro(a, axis) - macro(b, axis), permutation_type="samples"
    )
    found = paired_test(shares_of(labels, first), shares_of(labels, second))
    assert found.p_value == pytest.approx(expected.pvalue)
    before, after = (balanced_accuracy_score(labels, np.where(right, labels, 1 - labels)) for right in (first, second))
    assert found.difference == pytest.approx(after - before)


def test_many_sizes_of_group_are_sampled_and_come_near_the_exact_value():
    differences = np.random.default_rng(0).normal(0.005, 0.01, 17)
    signs = 1 - 2 * (np.arange(2**17)[:, None] >> np.arange(17) & 1)
    exact = np.mean(np.abs(signs @ differences) >= abs(differences.sum()) - 1e-12)
    assert paired_test(np.zeros((17, 1)), differences[:, None]).p_value == pytest.approx(exact, abs=0.01)


def test_the_clips_of_a_group_count_as_one():
    labels, groups = np.arange(40) % 2, np.arange(40) // 10
    wrong, right = (shares_of(labels, np.full(40, value), groups) for value in (False, True))
    assert paired_test(wrong, right).p_value == pytest.approx(2 / 2**4)
    assert paired_test(right, right) == (0, 1, False)


def simulated_pair(rng, *, seeds, recipe_luck, seed_luck, advantage=0.0):
    """Two recipes on 24 groups of 4 clips. A group is hard for both, and each recipe has its own luck with it."""
    difficulty = rng.normal(0.8, 1, (24, 1, 1))
    systems = []
    for shift in (0, advantage):
        margins = difficulty + shift + rng.normal(0, recipe_luck, (24, 1, 1)) + rng.normal(0, seed_luck, (1, seeds, 1))
        systems.append((margins + rng.normal(0, 0.4, (24, seeds, 4)) > 0).mean(axis=2) / 24)
    return systems


def test_the_level_holds_on_equal_models_where_a_test_of_clips_would_not():
    rng = np.random.default_rng(0)
    pairs = [simulated_pair(rng, seeds=1, recipe_luck=1, seed_luck=0) for _ in range(1000)]
    assert 0.025 < np.mean([paired_test(*pair).p_value < 0.05 for pair in pairs]) < 0.06
    gains = np.array([(second - first).ravel() * 96 for first, second in pairs])  # In clips.
    as_if_independent = np.abs(gains.sum(axis=1)) / np.sqrt(np.abs(gains).sum(axis=1))
    assert np.mean(as_if_independent > 1.96) > 0.15


@pytest.mark.parametrize(("recipe_luck", "seed_luck"), [(0.6, 0), (0, 0.5), (0.4, 0.2)])
def test_the_level_holds_on_equal_recipes_with_several_seeds(recipe_luck, seed_luck):
    rng = np.random.default_rng(1)
    pairs = (simulated_pair(rng, seeds=3, recipe_luck=recipe_luck, seed_luck=seed_luck) for _ in range(120))
    assert np.mean([paired_test(*pair).p_value < 0.05 for pair in pairs]) < 0.085  # 0.05, and the simulation's error.


def test_a_better_recipe_is_found():
    found = paired_test(*simulated_pair(np.random.default_rng(0), seeds=3, recipe_luck=0.2, seed_luck=0.1, advantage=1))
    assert found.counts_seeds and found.p_value < 0.05 and found.difference > 0


def test_seeds_that_differ_in_every_group_alike_give_welchs_test():
    first, second = [0.60, 0.64, 0.61], [0.66, 0.72, 0.69, 0.64]
    found = paired_test(*(np.tile(accuracies, (20_000, 1)) / 20_000 for accuracies in (first, second)))
    assert found.p_value == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue, rel=0.01)


def test_holms_adjustment_by_hand():
    assert holm_adjusted([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])

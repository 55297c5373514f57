import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from asc_keras import InputError
from asc_keras.evaluation import score


def test_skewed_data_scores_as_in_scikit_learn():
    rng, labels = np.random.default_rng(0), ["a", "b", "c"]
    truth, devices = rng.choice(labels, 300, p=[0.8, 0.15, 0.05]), rng.choice(["x", "y"], 300)
    probabilities = rng.dirichlet(np.ones(3), 300)
    predicted = np.array(labels)[probabilities.argmax(axis=1)]
    scores = score(truth, probabilities, labels, devices)
    assert scores["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    for group, rows in ((scores, slice(None)), (scores["devices"]["y"], devices == "y")):
        assert group["accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth[rows], predicted[rows]))
        assert group["log_loss"] == pytest.approx(metrics.log_loss(truth[rows], probabilities[rows]))
    by_class = [metrics.log_loss(truth[truth == each], probabilities[truth == each], labels=labels) for each in labels]
    assert [each["log_loss"] for each in scores["classes"].values()] == pytest.approx(by_class)
    assert scores["macro_log_loss"] == pytest.approx(np.mean(by_class))


def test_a_zero_costs_what_it_did_in_the_challenge_and_absent_classes_do_not_count():
    scores = score(["a", "a"], [[0, 1], [1, 0]], ["a", "b"])
    assert (scores["accuracy"], scores["devices"]) == (0.5, {})
    assert scores["log_loss"] == pytest.approx(34.54 / 2, abs=0.01)


def test_a_real_systems_output_gives_its_known_scores(real_data):
    truth = pd.read_csv(real_data / "tau_lists/2022_mobile/evaluation_setup/fold1_evaluate.csv", sep="\t").scene_label
    scores = score(truth, np.load(real_data / "outputs/prob_32.npy"), sorted(set(truth)))
    assert np.trace(scores["confusion"]) / 29680 == pytest.approx(0.46088, abs=5e-6)
    assert scores["log_loss"] == pytest.approx(1.46856, abs=5e-6)


def test_an_unknown_class_is_refused():
    with pytest.raises(InputError, match="the class z"):
        score(["z"], [[0.5, 0.5]], ["a", "b"])


def test_the_cbam_reports_confusion_matrix_gives_its_accuracies():
    figure_1 = np.array(
        [
            [184, 36, 18, 27, 19, 2, 1, 1, 7, 2],
            [56, 175, 26, 21, 6, 4, 2, 1, 6, 0],
            [34, 18, 164, 7, 7, 7, 18, 7, 29, 6],
            [45, 31, 18, 99, 58, 23, 1, 2, 6, 14],
            [20, 2, 20, 21, 137, 42, 0, 0, 17, 38],
            [5, 0, 8, 6, 30, 229, 0, 5, 5, 9],
            [3, 0, 39, 2, 1, 2, 210, 14, 20, 6],
            [2, 0, 19, 1, 0, 5, 53, 195, 19, 3],
            [6, 3, 54, 3, 4, 6, 75, 10, 135, 1],
            [0, 0, 12, 0, 14, 15, 3, 2, 8, 243],
        ]
    )
    true, predicted = np.divmod(np.repeat(np.arange(100), figure_1.ravel()), 10)
    scores = score(true.astype(str), np.eye(10)[predicted], list("0123456789"))
    assert scores["accuracy"] == pytest.approx(0.5963, abs=5e-5)
    # Table 1, except that its first two rows (61.2 and 59.9) contradict the figure.
    table_1 = [61.95, 58.92, 55.2, 33.3, 46.1, 77.1, 70.7, 65.6, 45.5, 81.8]
    assert [100 * each["accuracy"] for each in scores["classes"].values()] == pytest.approx(table_1, abs=0.06)

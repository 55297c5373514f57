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
    with pytest.raises(InputError, match="no class z"):
        score(["z"], [[0.5, 0.5]], ["a", "b"])

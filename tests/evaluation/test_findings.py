import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from asc_keras.evaluation import score, score_windows
from asc_keras.evaluation.report import DataUse, Outcome
from asc_keras.evaluation.report.advice import suggestions
from asc_keras.evaluation.report.findings import caveats, findings, percent


def outcome(confusion, clips_per_group=1, training_per_class=40):
    """Return the outcome of a run with this confusion matrix, for the classes c0, c1 and so on."""
    confusion = np.array(confusion)
    labels = np.array([f"c{number}" for number in range(len(confusion))])
    truth, predicted = np.divmod(np.repeat(np.arange(confusion.size), confusion.ravel()), len(labels))
    test = pd.DataFrame({"label": labels[truth], "split": "test"})
    split = pd.concat([test, pd.DataFrame({"label": labels.repeat(training_per_class), "split": "train"})])
    split["leakage_group"] = np.arange(len(split)) // clips_per_group
    scores = score(test.label, np.eye(len(labels))[predicted], list(labels), groups=split.leakage_group[: len(test)])
    return Outcome(scores, DataUse.of([split]))


def text_of(outcome):
    return " ".join(findings(outcome))


@pytest.mark.parametrize(
    ("confusion", "judgement"),
    [
        ([[200, 0], [0, 200]], "The model is very good."),
        ([[180, 20], [20, 180]], "The model is good."),
        ([[130, 70], [70, 130]], "The model is weak."),  # 65% is little with two classes,
        (np.eye(50, dtype=int) * 13 + np.roll(np.eye(50, dtype=int), 1, 0) * 7, "The model is fair."),  # but not of 50.
        ([[104, 96], [98, 102]], "The model is not clearly better than guessing."),
        ([[200, 0], [10, 0]], "The model is not clearly better than guessing."),  # It gets 95% of the clips right.
        ([[20, 180], [180, 20]], "The model is worse than guessing."),
        ([[1, 0], [0, 1]], "The test is too small to tell whether the model is any good."),
        ([[8, 0], [0, 8]], "The model looks very good, but the test is too small to be sure."),
        ([[9, 1], [0, 0]], 'The test cannot tell whether the model is good, since it has only "c0".'),
    ],
)
def test_the_first_sentence_weighs_the_accuracy_against_chance_and_the_size_of_the_test(confusion, judgement):
    result = outcome(confusion)
    assert findings(result)[0] == judgement
    assert suggestions(result)


def test_many_clips_of_a_few_places_prove_little():
    result = outcome([[200, 0], [0, 200]], clips_per_group=200, training_per_class=400)
    text = text_of(result)
    assert text.startswith("The test is too small")
    assert "the test clips come from 2 separate recordings or places" in text
    assert "Each class has only 3 separate recordings or places" in text
    assert suggestions(result)[0].text.startswith("Record every class")
    assert not any("--final" in suggestion.command for suggestion in suggestions(result))


@pytest.mark.parametrize(
    ("confusion", "said", "not_said"),
    [
        ([[5, 0], [0, 5]], "It made no mistakes", "worst"),
        ([[4, 1], [0, 5]], 'Its one mistake was to take "c0" for "c1". It did worst on "c0", with 80% right.', "often"),
        ([[4, 1], [1, 4]], "It made 2 mistakes, and none of them twice.", "worst"),
        ([[4, 1], [3, 2]], 'Most often it took "c1" for "c0" (3 times).', '"c0" for'),
        ([[5, 0, 0], [0, 5, 0], [0, 0, 0]], 'The score leaves out "c2"', "33%"),
        ([[30, 0], [5, 5]], "is 75.0% with every class counted alike, where guessing would give 50%", "87.5%"),
        ([[10, 0], [0, 10]], "It learnt from 80 of the 100 clips (80%); 20 were kept for the test.", "left out"),
    ],
)
def test_the_sentences_follow_the_figures(confusion, said, not_said):
    text = text_of(outcome(confusion))
    assert said in text
    assert not_said not in text


def test_only_the_classes_with_few_recordings_are_named():
    text = text_of(outcome([[1, 0, 0], [0, 20, 0], [0, 0, 3]], training_per_class=4))
    assert '"c0" and "c2" each have only 5 to 7 separate recordings or places' in text


def test_a_model_without_test_clips_claims_no_score():
    data = DataUse.of([pd.DataFrame({"label": ["a", "b"] * 10, "split": "train", "leakage_group": range(20)})])
    alone = text_of(Outcome(None, data))
    assert alone == "No clips were held out, so there are no scores for this model. It learnt from all 20 clips."
    added = text_of(Outcome(None, data, estimate={"accuracy": 0.9, "interval": [0.8, 0.95]}))
    assert "90.0% (80% to 95%) belongs to the run in the folder above" in added
    review = {"changed": 3, "dropped": 0, "dropped_without_side": 0}
    assert "3 test clips were relabelled" in text_of(Outcome(None, data, estimate={"accuracy": 0.9, "review": review}))


def test_a_score_with_a_mistake_is_never_shown_as_perfect():
    assert [percent(0.9999), percent(1), percent(0.5)] == ["99.9%", "100.0%", "50.0%"]


def test_window_scores_are_those_of_the_windows_written_out():
    rng = np.random.default_rng(0)
    clips = pd.DataFrame({"label": rng.choice(["a", "b"], 40), "group": np.arange(40) // 2})
    clips["windows"] = rng.integers(1, 30, 40)
    clips["right"] = rng.binomial(clips.windows, 0.7)
    windows = clips.loc[clips.index.repeat(clips.windows)]
    is_right = windows.groupby(level=0).cumcount() < windows.right
    predicted = windows.label.where(is_right, windows.label.map({"a": "b", "b": "a"}))

    scores = score_windows(clips, 1.0)
    assert scores["accuracy"] == pytest.approx(balanced_accuracy_score(windows.label, predicted))
    written_out = score(windows.label, pd.get_dummies(predicted), ["a", "b"], groups=windows.group)
    assert scores["interval"] == written_out["interval"]
    assert (
        f"on such single windows the accuracy is {scores['accuracy']:.1%}"
        in caveats({"clips": 40, "windows": scores})[0]
    )

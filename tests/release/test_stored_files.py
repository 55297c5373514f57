"""What the release wrote opens, resumes and predicts as it did."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asc_keras
from asc_keras.experiment.choosing import choose_experiment

pytestmark = pytest.mark.usefixtures("release")


def assert_same_weights(run, other):
    weights, other_weights = (asc_keras.load_model(folder).get_weights() for folder in (run, other))
    for ours, theirs in zip(weights, other_weights, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)  # Bit for bit only on the processor that wrote them.


def stored_json(path):
    return json.loads(Path(path).read_text())


@pytest.mark.parametrize("model", ["finished/model.tflite", "finished/waveform.tflite", "int8.tflite"])
def test_exported_files_give_the_same_answers(model):
    classifier = asc_keras.Classifier(model)
    for recording, probabilities in stored_json("answers.json")[model].items():
        assert classifier.predict(recording).probabilities == pytest.approx(probabilities, abs=5e-3)


@pytest.mark.parametrize("model", ["finished/model.tflite", "finished/waveform.tflite", "int8.tflite"])
def test_exported_files_answer_each_window_of_a_timeline_by_itself(model):
    classifier = asc_keras.Classifier(model)
    answers = stored_json("answers.json")[model]
    rate, length = classifier.card.front_end.sample_rate_hz, classifier.card.samples
    sound = np.concatenate([asc_keras.audio.load(recording, rate) for recording in answers])
    timeline = list(classifier.stream([sound], rate, hop=classifier.card.seconds / 4))
    assert not classifier.card.may_share_work
    for window in timeline:
        samples = sound[round(window.start * rate) :][:length]
        assert window.probabilities == classifier.predict(samples, rate).probabilities
    for window, probabilities in zip(timeline[::4], answers.values(), strict=True):
        assert window.probabilities == pytest.approx(probabilities, abs=5e-3)


def test_the_store_is_served_without_extracting_again(cli):
    result = json.loads(cli("features", "tiny.yaml", "--data", "recordings", "--json")[1])
    assert (result["clips"], result["extracted"]) == (18, 0)


def test_a_finished_run_is_accepted_and_left_as_it_is():
    results = ["model.keras", "model.tflite", "metrics.json", "predictions.csv", "report.html", "history.csv"]
    before = [Path("finished", name).read_bytes() for name in results]
    run = asc_keras.run("tiny.yaml", data="recordings", out="finished")
    assert run.scores == stored_json("finished/metrics.json")
    assert [Path("finished", name).read_bytes() for name in results] == before


@pytest.mark.parametrize("model", ["finished", "finished/model.keras", "finished/waveform.tflite"])
def test_a_finished_run_still_knows_its_training_clips(model):
    scores, stored = asc_keras.evaluate(model, "recordings"), stored_json("finished/metrics.json")
    assert scores["confusion"] == stored["confusion"]
    assert scores["log_loss"] == pytest.approx(stored["log_loss"], abs=1e-3)


def test_an_interrupted_run_resumes_to_the_weights_of_the_finished_one():
    first_epochs = pd.read_csv("interrupted/history.csv")
    asc_keras.run("tiny.yaml", data="recordings", out="interrupted")
    pd.testing.assert_frame_equal(pd.read_csv("interrupted/history.csv")[:3], first_epochs)
    assert_same_weights("interrupted", "finished")


def test_a_seeded_run_gives_the_weights_that_it_gave():
    asc_keras.run("tiny.yaml", data="recordings", out="again")
    assert_same_weights("again", "finished")


def test_fine_tuning_gives_the_weights_that_it_gave():
    asc_keras.run("tiny.yaml", data="recordings", out="again", overrides={"training.start_from": "finished"})
    assert_same_weights("again", "tuned")


def test_a_summary_of_folds_is_compared_and_accepted(cli):
    stored = stored_json("folds/summary.json")
    (row,) = json.loads(cli("compare", "folds", "--json")[1])
    assert (row["runs"], row["log_loss"], row["file_bytes"]) == (2, stored["log_loss"], 4256)
    summary = asc_keras.run("tiny.yaml", data="recordings", out="folds", fold="all", overrides={"split.folds": 2})
    assert {key: summary.scores[key] for key in stored} == stored


def test_a_finished_fine_tuning_needs_its_starting_run_no_more():
    shutil.rmtree("finished")
    run = asc_keras.run("tuned/experiment.yaml", data="recordings", out="tuned")
    assert run.scores == stored_json("tuned/metrics.json")


def test_a_file_of_one_run_is_not_taken_for_that_of_the_folder_that_it_lies_in():
    stranger = shutil.copy("folds/fold-1/model.tflite", "folds/fold-2/stranger.tflite")
    assert asc_keras.SavedModel.open(stranger).run is None
    assert asc_keras.SavedModel.open(shutil.copy("int8.tflite", "finished")).run.path.name == "finished"


@pytest.mark.parametrize(
    ("folder", "before", "after"),
    [("finished", " epochs: 6", " epochs: 100"), ("interrupted", "rate_hz: 8000", "rate_hz: 16000")],
)
def test_an_edit_to_a_runs_settings_is_noticed(folder, before, after):
    settings = Path(folder, "experiment.yaml")
    settings.write_text(settings.read_text().replace(before, after))
    os.utime(Path(folder, "split.csv"), (1e9, 1e9))
    with pytest.raises(asc_keras.InputError, match="was edited after the run began"):
        asc_keras.run(settings, data="recordings", out=folder)


def test_a_run_of_the_former_default_goes_on_and_can_be_started_from():
    settings = Path("finished/experiment.yaml")
    former = "Our best recipe for a few hundred recordings of your own; what `run --data` uses unless told otherwise"
    settings.write_text(settings.read_text().replace("description: ''", f"description: {former}"))
    for experiment in (None, "small_data"):
        assert asc_keras.run(experiment, data="recordings", out="finished").scores == stored_json(
            "finished/metrics.json"
        )
    with pytest.raises(asc_keras.InputError, match=r"training\.epochs = 6, not 500"):
        asc_keras.run(data="recordings", out="finished", overrides={"training.epochs": 500})
    chosen = choose_experiment(None, {"data": "recordings", "training.start_from": "finished"})
    assert chosen.recipe_name == "small_data"

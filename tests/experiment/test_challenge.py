import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import yaml
from helpers import tone, write_wav

import asc_keras
from asc_keras import CheckFailed, InputError
from asc_keras.challenge import published_results, submit
from asc_keras.config import load_experiment
from asc_keras.runs import Run

AUTHOR = "Lastname, Firstname, name@example.org, An Institute"


def test_tensorboard_gets_the_figures_of_the_history(quick_yaml, tones, tmp_path):
    overrides = {"training.epochs": 1, "training.tensorboard": True}
    run = asc_keras.run(quick_yaml, data=tones, out=tmp_path / "run", overrides=overrides)
    events = [
        tf.compat.v1.Event.FromString(event.numpy())
        for event in tf.data.TFRecordDataset(list(map(str, run.path.glob("tensorboard/*"))))
    ]
    logged = {value.tag: value.simple_value for event in events for value in event.summary.value}
    assert logged["loss"] == pytest.approx(pd.read_csv(run.history).loss[0])


def test_seeds_repeat_a_run_on_one_split_and_compare_shows_their_spread(
    cli, quick_run, quick_yaml, tones, tmp_path, monkeypatch
):
    options = {"seeds": 2, "jobs": 1, "overrides": {"training.epochs": 1}}
    both = asc_keras.run(quick_yaml, data=tones, out=tmp_path / "both", **options)
    first, second = both.runs()
    with pytest.raises(InputError, match="other folds or seeds"):
        asc_keras.run(quick_yaml, data=tones, out=both, seeds=2, overrides={"seed": 7})
    assert first.split.read_text() == second.split.read_text()
    losses = [run.scores["log_loss"] for run in (first, second)]
    assert both.scores["standard_deviation"]["log_loss"] == pytest.approx(np.std(losses, ddof=1)) != 0
    rows = json.loads(cli("compare", both.path, quick_run.path, "--json", "--plot", tmp_path / "a.svg")[1])
    assert [(row["runs"], row["published"]) for row in rows] == [(2, False), (1, False)]
    assert rows[1]["file_bytes"] == quick_run.tflite_model.stat().st_size
    assert "macro accuracy" in (tmp_path / "a.svg").read_text()
    monkeypatch.setattr(
        published_results, "_TAU_2020_TEST_LIST", published_results._digest_of_names(quick_run.clips("test").filename)
    )
    assert "Trident ResNet A (published)" in cli("compare", quick_run.path)[1]


def test_published_figures_belong_to_the_official_test_list(real_data):
    clips = asc_keras.datasets.load(real_data / "tau_lists/2020_mobile")
    assert published_results.results_published_on(clips.filename[clips.split == "test"])[2].accuracy == 0.659
    assert published_results.results_published_on(clips.filename[clips.split == "test"][1:]) == ()


def test_a_submission_holds_the_models_answers_and_the_runs_results(quick_run, tones, tmp_path):
    for number in range(11):
        write_wav(tmp_path / f"set/audio/{number}.wav", tone(4000 if number % 2 else 1200))
    output, meta = submit(quick_run, tmp_path / "set", tmp_path / "out", authors=[AUTHOR])
    assert output == tmp_path / "out/task1/Lastname_AnInstitute_task1a_1/Lastname_AnInstitute_task1a_1.output.csv"
    table, meta = pd.read_csv(output, sep="\t", na_filter=False), yaml.safe_load(meta.read_text())
    assert table.filename.tolist() == [f"{number}.wav" for number in range(11)]
    assert table.scene_label.tolist() == (["mid, café", "NA"] * 6)[:11]
    assert meta["system"]["complexity"]["total_parameters"] == asc_keras.load_model(quick_run).count_params()
    assert meta["results"]["development_dataset"]["overall"]["accuracy"] == 100
    with pytest.raises(InputError, match="holds a submission already"):
        submit(quick_run, tmp_path / "set", tmp_path / "out", authors=[AUTHOR])
    with pytest.raises(CheckFailed, match="asks for int8"):
        submit(quick_run, tmp_path / "set", tmp_path / "out", year=2022)
    with pytest.raises(InputError, match="`label`"):
        submit(quick_run, tmp_path / "set", tmp_path / "out", label="../x_y_task1a_1")


def test_both_baselines_run_and_are_compared_by_one_command(cli, tones, tmp_path):
    names = ["dcase2021_baseline", "dcase2022_baseline"]
    status, out, _ = cli("run", *names, "--data", tones, "--out", tmp_path, "--set", "training.epochs=2", "--json")
    assert (status, len(json.loads(out))) == (0, 2)
    run = Run(tmp_path / names[0])
    front_end = asc_keras.Classifier(run).card.front_end
    training = np.concatenate(
        [front_end.finish(front_end.extract_file(name)[0]) for name in run.clips("train").filename], 1
    )
    np.testing.assert_allclose([training.mean(axis=1), training.std(axis=1) - 1], 0, atol=2e-3)
    assert asc_keras.run(names[0], data=tones, out=run, overrides={"training.epochs": 2}).scores == run.scores
    peak_scaled = asc_keras.Classifier(tmp_path / names[1]).card.front_end.finish(np.float32([[-8, 2]]))
    assert peak_scaled.ravel().tolist() == [-1, 0.25]


def test_a_budget_of_ones_own_is_enforced_before_training(quick_yaml, tones, tmp_path):
    with pytest.raises(CheckFailed, match="over the 1,000 MACs of your budget"):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path, overrides={"budget": {"max_macs": 1000}})
    assert load_experiment(tmp_path / "experiment.yaml").budget.max_macs == 1000


def test_old_scores_never_outlive_their_model(quick_run, quick_yaml, tones, tmp_path):
    run = Run(shutil.copytree(quick_run, tmp_path / "run"))
    for path in (run.keras_model, run.tflite_model, run.checkpoint):
        path.unlink()
    with pytest.raises(InputError, match="holds a run with"):
        asc_keras.run(quick_yaml, data=tones, out=run, final=True)

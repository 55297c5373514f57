import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import tone, write_tones, write_wav
from sklearn.metrics import log_loss

import asc_keras
from asc_keras import CheckFailed, InputError, datasets
from asc_keras.config import load_experiment
from asc_keras.experiment.repeats import jobs
from asc_keras.experiment.repeats.sharing import Sharing
from asc_keras.runs import Run

ONE_EPOCH = {"training.epochs": 1}


def test_a_run_learns_and_leaves_its_files(quick_run):
    assert quick_run.scores["accuracy"] == 1
    assert pd.read_csv(quick_run.history).epoch.tolist() == [1, 2, 3, 4, 5, 6]
    resolved = load_experiment(quick_run.experiment)
    assert (resolved.clip_seconds, resolved.training.loss.gamma, resolved.features.mel_scale) == (1, 2, "htk")
    assert datasets.load(quick_run.split).split.value_counts().to_dict() == {"train": 36, "test": 9}


def test_the_scores_are_those_of_predicting_with_the_exported_file(quick_run):
    classifier, clips = asc_keras.Classifier(quick_run.tflite_model), datasets.load(quick_run.split)
    test = clips[clips.split == "test"]
    probabilities = [list(classifier.predict(name).probabilities.values()) for name in test.filename]
    np.testing.assert_allclose(pd.read_csv(quick_run.predictions).iloc[:, 4:], probabilities, atol=1e-3)
    assert quick_run.scores["log_loss"] == pytest.approx(log_loss(test.label, np.float32(probabilities)), abs=1e-3)


def test_the_saved_settings_and_split_repeat_the_run(quick_run, tmp_path):
    again = asc_keras.run(quick_run.experiment, data=quick_run.split, out=tmp_path)
    assert again.tflite_model.read_bytes() == quick_run.tflite_model.read_bytes()


def test_a_finished_run_is_left_alone_even_if_its_data_moved(quick_run, quick_yaml, tones, tmp_path):
    out, moved = shutil.copytree(quick_run, tmp_path / "run"), shutil.copytree(tones, tmp_path / "moved")
    again = asc_keras.run(quick_yaml, data=moved, out=out)
    assert again.keras_model.stat().st_mtime_ns == quick_run.keras_model.stat().st_mtime_ns
    assert again.scores == quick_run.scores


def test_a_run_with_other_settings_or_data_is_never_overwritten(quick_run, quick_yaml, tones, tmp_path):
    before = {path: path.read_bytes() for path in quick_run.path.iterdir()}
    with pytest.raises(InputError, match=r"training\.epochs = 6, not 1; choose another `out`"):
        asc_keras.run(quick_yaml, data=tones, out=quick_run, overrides=ONE_EPOCH)
    changed = shutil.copytree(tones, tmp_path / "changed")
    write_wav(changed / "NA/0.wav", tone(4100))
    with pytest.raises(InputError, match="other data"):
        asc_keras.run(quick_yaml, data=changed, out=quick_run)
    assert {path: path.read_bytes() for path in quick_run.path.iterdir()} == before


def test_someone_elses_files_are_never_overwritten(quick_yaml, tones, tmp_path):
    (tmp_path / "model.keras").write_text("mine")
    with pytest.raises(InputError, match=r"is no run but holds model\.keras"):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path)


def test_refusals_come_before_training_and_leave_the_folder_free(quick_yaml, tones, tmp_path, monkeypatch):
    with pytest.raises(CheckFailed, match="over the 131,072 B of dcase2021"):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path, overrides={"model.head_filters": 4096})
    with pytest.raises(InputError, match=r"clip_seconds: .*make it longer"):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path, overrides={"model.filters": [16] * 3, "clip_seconds": 0.2})
    assert not (tmp_path / "history.csv").exists()

    def interrupt(*arguments):  # tests/release/test_final_model.py takes a final run to its end.
        raise KeyboardInterrupt

    monkeypatch.setattr("asc_keras.experiment.train.train_if_needed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path, final=True)
    assert set(datasets.load(Run(tmp_path).split).split) == {"train"}


def test_evaluate_never_scores_training_clips(quick_run, tones, tmp_path):
    assert asc_keras.evaluate(quick_run, tones)["confusion"] == quick_run.scores["confusion"]
    assert asc_keras.evaluate(quick_run.keras_model, quick_run.split)["confusion"] == quick_run.scores["confusion"]
    assert asc_keras.evaluate(quick_run, write_tones(tmp_path, 2, first_seed=100))["clips"] == 6
    write_wav(tmp_path / "whistle/0.wav", tone(7000))
    with pytest.raises(InputError, match="no class whistle"):
        asc_keras.evaluate(quick_run, tmp_path)


def test_loading_a_model_runs_no_code_from_it(tmp_path):
    import keras

    keras.Sequential([keras.Input((2,)), keras.layers.Lambda(lambda x: x + 1)]).save(tmp_path / "a.keras")
    with pytest.raises(InputError, match=r"a\.keras: cannot be loaded"):
        asc_keras.load_model(tmp_path / "a.keras")


def test_evaluate_knows_training_clips_by_their_sound_and_scores_them_only_when_asked(quick_run, tones, tmp_path):
    trained = quick_run.clips("train").iloc[0]
    write_wav(tmp_path / trained.label / "again.flac", asc_keras.audio.load(trained.filename, 16000))
    with pytest.raises(InputError, match="trained on all of these clips"):
        asc_keras.evaluate(quick_run, tmp_path)
    assert asc_keras.evaluate(quick_run, tones, include_training=True)["clips"] == 45


def test_folds_are_drawn_trained_in_a_worker_and_validated(cli, quick_yaml, tones, tmp_path, monkeypatch):
    # Each further worker would take seconds to load TensorFlow.
    monkeypatch.setattr(jobs, "share", lambda *arguments, **options: Sharing(1, 1, 1))
    settings = ["split.folds=2", "split.validation_fraction=0.25", "training.epochs=3"]
    options = ["--fold", "all", "--jobs", "2", *(f"--set={setting}" for setting in settings)]
    status, out, err = cli("run", quick_yaml, "--data", tones, "--out", tmp_path, *options)
    folds = [asc_keras.Run(tmp_path / f"fold-{number}") for number in (1, 2)]
    assert status == 0
    assert "standard deviation" in out and "95% interval" in out
    assert "is finished (2 of 2)" in err  # In a worker process.
    assert [fold.record.threads for fold in folds] == [[1], [1]]
    assert sorted(pd.concat([fold.clips("test") for fold in folds]).filename) == sorted(datasets.load(tones).filename)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["log_loss"] == pytest.approx(np.mean([fold.scores["log_loss"] for fold in folds]))

    first = folds[0]
    assert len(first.clips("validation")) / len(first.clips("train", "validation")) == pytest.approx(0.25, abs=0.05)
    assert "suggested_threshold" in first.scores
    assert first.record.epoch == first.read_history().validation_loss.argmin() + 1
    assert "several folds; give --fold all again" in cli("run", "--out", tmp_path, "--with-sound")[2]


def test_an_int8_waveform_run_scores_that_file_beside_the_float_model(quick_yaml, tmp_path):
    for seed in range(60):  # The classes' pitches overlap, so that no model is always right or always sure.
        hz = np.random.default_rng(seed).normal(1000 + 250 * (seed % 2), 150)
        write_wav(tmp_path / "data" / "ab"[seed % 2] / f"{seed}.wav", tone(hz, seed=seed))
    overrides = {"export": {"precision": "int8", "input": "waveform"}, "split.test_fraction": 0.5}
    run = asc_keras.run(quick_yaml, data=tmp_path / "data", out=tmp_path / "run", overrides=overrides)
    exported, unrounded = (asc_keras.SavedModel.open(path).classifier() for path in (run, run.keras_model))
    assert exported.card.input == "waveform"

    test = run.clips("test")
    in_int8, in_float = (
        np.array([classifier.predict(name).probabilities["b"] for name in test.filename])
        for classifier in (exported, unrounded)
    )
    np.testing.assert_allclose(pd.read_csv(run.predictions)["p(b)"], in_int8, atol=1e-6)
    assert 1e-5 < np.median(np.abs(in_int8 - in_float)) < np.ptp(in_float) / 10
    assert run.scores["float_accuracy"] == pytest.approx(np.mean((in_float > 0.5) == (test.label == "b")))
    assert run.scores["float_accuracy"] < 1


def test_a_runs_test_clips_never_calibrate(cli, quick_run, tones, tmp_path):
    status, out, err = cli(
        "export", quick_run.path, "--out", tmp_path / "a.tflite", "--precision", "int8", "--data", tones
    )
    assert status == 0
    assert "on 36 clips" in err
    assert "100.0% in int8, 100.0% in float" in out


def test_evaluate_leaves_out_a_trained_subfolder_but_not_its_namesake_elsewhere(quick_yaml, tmp_path):
    def record(root, seed):
        for label, hz in (("a", 300), ("b", 4000)):
            for day in range(2):
                write_wav(tmp_path / root / label / f"day{day}" / f"{seed}.wav", tone(hz, seed=seed + day))

    record("first", 0)
    run = asc_keras.run(quick_yaml, data=tmp_path / "first", out=tmp_path / "run", overrides=ONE_EPOCH)
    record("first", 10)
    record("second", 20)
    assert [asc_keras.evaluate(run, tmp_path / root)["clips"] for root in ("first", "second")] == [4, 4]


def test_a_run_from_before_an_option_existed_is_still_its_own(quick_run, quick_yaml, tones, tmp_path):
    run = Run(shutil.copytree(quick_run, tmp_path / "run"))
    settings = yaml.safe_load(run.experiment.read_text())
    del settings["features"]["triangles"], settings["augmentations"]["spec_augment"]["masks"], settings["compression"]
    run.update_record(settings=settings)
    assert asc_keras.run(quick_yaml, data=tones, out=run).scores == quick_run.scores

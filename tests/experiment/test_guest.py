"""`run` from Python leaves its caller's process as it found it."""

import logging
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import QUICK, write_tones, write_wav

import asc_keras
from asc_keras import Experiment, InputError, load_experiment


def test_a_silenced_run_says_nothing_and_leaves_random_numbers_and_streams_alone(
    tones, tmp_path, capsys, caplog, recwarn
):
    experiment = load_experiment(Experiment(), yaml.safe_load(QUICK) | {"features.bands": 200, "training.epochs": 1})
    streams = sys.stdout, sys.stderr
    random.seed(5)
    np.random.seed(5)  # noqa: NPY002
    with caplog.at_level(logging.ERROR, "asc_keras"):
        run = asc_keras.run(experiment, data=tones, out=tmp_path)
    asc_keras.load_model(run)
    assert random.random() == random.Random(5).random()
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002
    assert (sys.stdout, sys.stderr) == streams
    assert capsys.readouterr() == ("", "")
    assert [str(warning.message) for warning in recwarn if warning.category is asc_keras.AscKerasWarning] == []
    assert run.settings.features.bands == 200


def test_a_doubtful_setting_is_a_warning_at_the_callers_line(quick_yaml, tones):
    with pytest.warns(asc_keras.AscKerasWarning, match="mel bands are always empty") as caught:
        asc_keras.experiment.inspect_data(quick_yaml, data=tones, overrides={"features.bands": 200})
    assert caught[0].filename == __file__


def test_runs_in_two_threads_end_as_a_single_run_does(quick_run, quick_yaml, tones, tmp_path):
    def run(seed):
        return asc_keras.run(quick_yaml, data=tones, out=tmp_path / str(seed), overrides={"seed": seed})

    with ThreadPoolExecutor(2) as threads:
        same, other = threads.map(run, [0, 1])
    assert same.tflite_model.read_bytes() == quick_run.tflite_model.read_bytes() != other.tflite_model.read_bytes()


def test_callbacks_attach_from_python_and_by_name(quick_yaml, tones, tmp_path):
    losses = []
    logger = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: losses.append(logs["loss"]))
    stopping = {"training.callbacks.early_stopping": {"monitor": "loss", "min_delta": 100.0, "patience": 2}}
    run = asc_keras.run(quick_yaml, data=tones, out=tmp_path, overrides=stopping, callbacks=[logger])
    assert losses == pytest.approx(pd.read_csv(run.history).loss.tolist())
    assert len(losses) == 3


@pytest.mark.parametrize(
    ("arguments", "name", "flag"),
    [({"seeds": 0}, "`seeds`", ["--seeds", "0"]), ({"final": True, "fold": 1}, "`final`", ["--final", "--fold", "1"])],
)
def test_errors_name_arguments_in_python_and_flags_on_the_command_line(cli, tones, arguments, name, flag):
    with pytest.raises(InputError, match=name) as caught:
        asc_keras.run("trident_a", data=tones, **arguments)
    assert "--" not in str(caught.value)
    assert flag[0] in cli("run", "trident_a", "--data", tones, *flag)[2]


def test_silent_clips_are_named_and_not_trained_on(quick_yaml, tmp_path, caplog):
    data = write_tones(tmp_path / "data", 3)
    write_wav(data / "NA/nothing.wav", np.zeros(16000))
    run = asc_keras.run(quick_yaml, data=data, out=tmp_path / "run", overrides={"training.epochs": 1})
    assert "nothing.wav" in caplog.text
    assert (len(run.clips()), len(run.clips("train", "test"))) == (10, 9)
    assert asc_keras.run(quick_yaml, data=data, out=run, overrides={"training.epochs": 1}).scores == run.scores


@pytest.mark.usefixtures("empty_cache")
def test_a_layout_that_cannot_work_is_refused_before_extraction(quick_yaml, tmp_path, empty_cache):
    data = write_tones(tmp_path / "data", 1)
    with pytest.raises(InputError, match="too few recordings"):
        asc_keras.run(quick_yaml, data=data, out=tmp_path / "run")
    assert not list(empty_cache.glob("features*"))
    assert not (tmp_path / "run").exists()

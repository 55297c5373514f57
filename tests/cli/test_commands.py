import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import in_new_process, tone, write_wav

from asc_keras import Classifier, SavedModel
from asc_keras.config import load_experiment
from asc_keras.runtime import Network

PLUGIN = """
import keras
from asc_keras.models import MODELS
from asc_keras.training import LOSSES

@MODELS.register("band_means")
def band_means(input_shape, num_classes, *, hidden: int = 8):
    x = inputs = keras.Input(input_shape)
    x = keras.layers.BatchNormalization()(keras.layers.Flatten()(keras.ops.mean(x, axis=2)))
    return keras.Model(inputs, keras.layers.Dense(num_classes, "softmax")(keras.layers.Dense(hidden)(x)))

@LOSSES.register("brier")
def brier(targets, probabilities):
    return keras.ops.sum((targets - probabilities) ** 2, axis=1)
"""


def test_the_demo_passes_80_percent_and_prints_json_alone(tmp_path):
    command = [sys.executable, "-m", "asc_keras", "run", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    assert result["accuracy"] > 0.8
    assert list(result["devices"]) == ["a", "b", "s1", "s4"]
    assert (tmp_path / "runs/demo/model.tflite").exists()
    assert "warn" not in done.stderr.lower()


def test_help_loads_nothing_heavy():
    code = "import sys, asc_keras.cli as c; c.parser().format_help(); print({'numpy', 'pydantic'} & set(sys.modules))"
    assert in_new_process(code) == "set()"


def test_list_and_init(cli, tmp_path):
    assert "trident_b_specaug" in [row["name"] for row in json.loads(cli("list", "--json")[1])]
    assert cli("init", "trident_b_specaug", tmp_path / "mine.yaml")[0] == 0
    assert load_experiment(tmp_path / "mine.yaml") == load_experiment("trident_b_specaug")
    assert cli("init", "demo", tmp_path / "mine.yaml")[0] == 2


def test_a_model_and_a_loss_of_ones_own(cli, quick_yaml, tones, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "mine.yaml").write_text(f"extends: {quick_yaml}\nmodel: band_means\ntraining: {{loss: brier}}")
    command = ["run", tmp_path / "mine.yaml", "--data", tones, "--out", tmp_path / "run", "--set", "model.hidden=4"]
    status, out, _ = cli(*command, "--plugin", tmp_path / "mine.py", "--json")
    assert (status, json.loads(out)["accuracy"]) == (0, 1)
    assert json.loads(cli("size", tmp_path / "run/model.keras", "--json")[1])["parameters"] == 96 * 4 + 97 * 4 + 5 * 3
    (tmp_path / "edited.py").write_text(PLUGIN.replace("** 2", "** 4"))
    assert "other plugin code" in cli(*command, "--plugin", tmp_path / "edited.py")[2]


@pytest.mark.usefixtures("empty_cache")
def test_features_are_extracted_once(cli, quick_yaml, tones):
    counts = [json.loads(cli("features", quick_yaml, "--data", tones, "--json")[1])["extracted"] for _ in range(2)]
    assert counts == [45, 0]


def test_size_of_a_name_and_of_a_run(cli, quick_run):
    status, out, _ = cli("size", "trident_resnet_a")
    assert status == 0
    assert "116,626" in out
    assert "within the 131,072 B of dcase2021" in out
    assert "high_block3" in out
    assert cli("size", "trident_resnet_a", "--precision", "float32")[0] == 1
    size = json.loads(cli("size", quick_run.path, "--json")[1])
    assert size["file_bytes"] == quick_run.tflite_model.stat().st_size


def test_export_at_another_length_and_precision(cli, quick_run, tones, tmp_path):
    out = tmp_path / "a.tflite"
    status, _, err = cli("export", quick_run.path, "--out", out, "--precision", "float32", "--seconds", 2)
    assert status == 0
    assert "on 16 clips" in err
    assert Classifier(out).card.input_shape == (32, 118, 3)
    assert Classifier(out).predict(tones / "NA/0.wav").label == "NA"


def test_predict_answers_for_good_files_among_bad_ones(cli, quick_run, tmp_path):
    good = write_wav(tmp_path / "good\x1b[2J.wav", tone(4000))
    (tmp_path / "bad.wav").write_text("hello")
    status, out, err = cli("predict", quick_run.path, tmp_path, "--json")
    assert status == 2
    assert [(row["file"], row["label"]) for row in json.loads(out)] == [(str(good), "NA")]
    assert "bad.wav: cannot be decoded" in err
    assert "\x1b" not in cli("predict", quick_run.path, good)[1]


def test_predict_on_an_exported_file_loads_neither_pandas_nor_tensorflow(quick_run, tones):
    arguments = ["predict", str(quick_run.path), str(tones / "NA/0.wav")]
    loaded = "{'pandas', 'tensorflow'} & set(sys.modules)"
    code = f"import sys, asc_keras.cli as c; print(c.main({arguments!r}), {loaded})"
    assert in_new_process(code).splitlines()[-1] == "0 set()"


def test_predict_says_why_it_gives_no_label(cli, monkeypatch, quick_run, tmp_path):
    card = replace(Classifier(quick_run.path).card, familiarity_threshold=0.5)
    answers = {300: ([0.9, 0.05, 0.05], 0.75), 1000: ([0.4, 0.3, 0.3], 0.75), 4000: ([0.9, 0.05, 0.05], 0.25)}
    monkeypatch.setattr(SavedModel, "classifier", lambda _, **options: Classifier(Network(forward, card), **options))
    rows, labels = [], []
    for hz, samples in [(300, np.zeros(16000)), *((hz, tone(hz)) for hz in answers)]:

        def forward(_, answer=answers[hz]):
            return np.array(answer[0]), np.array([answer[1]])

        write_wav(tmp_path / "a.wav", samples)
        command = ["predict", quick_run.path, tmp_path / "*.wav", "--known-only", "--min-confidence", 0.5]
        rows += json.loads(cli(*command, "--json")[1])
        labels.append(re.split(r"  +", cli(*command)[1].splitlines()[1])[1])
    assert labels == ["(silent)", card.labels[0], "(not sure)", "(unfamiliar)"]
    assert [row["reason"] for row in rows] == ["silent", None, "not sure", "unfamiliar"]
    assert [row["familiarity"] for row in rows[1:]] == [0.75, 0.75, 0.25]


def test_a_model_without_familiarity_gives_null_and_refuses_known_only(cli, quick_run, tones):
    command = ["predict", quick_run.path, tones / "NA/0.wav"]
    assert json.loads(cli(*command, "--json")[1])[0]["familiarity"] is None
    status, out, err = cli(*command, "--known-only")
    assert (status, out) == (2, "")
    assert "--known-only" in err


def test_evaluate_prints_a_table(cli, quick_run):
    status, out, _ = cli("evaluate", quick_run.path, "--data", quick_run.split)
    assert status == 0
    assert "100.0%" in out.splitlines()[-1]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("run trident_a", "--data"),
        ("run trident_a --data nowhere", "nowhere"),
        ("run tridant_a", "trident_a"),
        ("run --set training.epoch=3", "training.epoch"),
        ("run --set seed", "KEY=VALUE"),
        ("run --set model.l3=1", "model.l3"),
        ("run --plugin nowhere.py", "nowhere.py"),
        ("run --final --fold 1", "--final"),
        ("run --fold one", "--fold"),
        ("predict nowhere.tflite a.wav", "nowhere.tflite"),
        ("size trident_resnet_c", "trident_resnet_c"),
        ("size nowhere.keras", "nowhere.keras"),
        ("size trident_resnet_a --seconds 0.2", "make it longer"),
        ("export a.tflite --out b.tflite", "a.tflite"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, tmp_path, monkeypatch, command, named):
    monkeypatch.chdir(tmp_path)
    status, out, err = cli(*command.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert named in err
    assert not list(tmp_path.iterdir())

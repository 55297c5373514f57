import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import in_new_process, noise, write_openl3_weights, write_tones

import asc_keras
from asc_keras import Classifier, InputError
from asc_keras.config import load_experiment, parts
from asc_keras.experiment import extract_features

SMALL = {"training.epochs": 2, "model.filters": [16], "features.input_type": "mel128", "features.hop_seconds": 0.5}


@pytest.fixture(scope="module")
def few_tones(tmp_path_factory):
    return write_tones(tmp_path_factory.mktemp("few"), per_class=3)


@pytest.fixture(scope="module")
def cbam_run(few_tones, openl3_weights, tmp_path_factory):
    overrides = SMALL | {"features.weights": openl3_weights}
    return asc_keras.run("cbam_env", data=few_tones, out=tmp_path_factory.mktemp("cbam"), overrides=overrides)


@pytest.mark.parametrize("content", ["env", "music"])
def test_the_experiments_have_the_reports_settings(content):
    experiment = parts.with_all_options(load_experiment(f"cbam_{content}"))
    features, training = experiment.features, experiment.training
    assert (features.content, features.variant, features.input_type) == (content, "legacy", "mel256")
    assert (training.epochs, training.batch_size, training.learning_rate, training.crop_fraction) == (300, 20, 1e-3, 1)
    assert (training.optimizer.name, training.schedule.name, experiment.budget) == ("adam", "constant", "none")
    assert training.loss.options == {"gamma": 2, "alpha": 0.2}
    assert experiment.augmentations == {
        "spec_augment": {"probability": 0.3, "max_frames": 40, "max_bands": 100, "masks": 1},
        "mixup": {"alpha": 0.2},
    }


def test_audio_goes_through_both_files_without_tensorflow_to_the_runs_own_answer(cbam_run):
    row = pd.read_csv(cbam_run.predictions).iloc[0]
    code = f"""
import sys, asc_keras
print(list(asc_keras.Classifier(r"{cbam_run.tflite_model}").predict(r"{row.filename}").probabilities.values()))
assert "tensorflow" not in sys.modules
"""
    np.testing.assert_allclose(json.loads(in_new_process(code)), row.iloc[4:].astype(float), atol=0.02)


def test_a_model_without_its_embedding_file_says_so(cbam_run, few_tones, tmp_path):
    with pytest.raises(InputError, match=r"model\.embedding\.tflite: is missing"):
        Classifier(shutil.copy(cbam_run.tflite_model, tmp_path)).predict(few_tones / "NA/0.wav")


def test_the_embedding_network_counts_towards_the_size(cbam_run):
    assert asc_keras.artifacts.size(cbam_run).parameters > 4689860


@pytest.mark.usefixtures("cbam_run")
def test_stored_embeddings_are_reused_only_with_the_same_weights(few_tones, openl3_weights, tmp_path):
    def extracted(weights):
        return extract_features("cbam_env", data=few_tones, overrides=SMALL | {"features.weights": weights})[
            "extracted"
        ]

    assert extracted(shutil.copy(openl3_weights, tmp_path / "moved.h5")) == 0
    assert extracted(write_openl3_weights(tmp_path / "moved.h5", seed=1)) == 9


@pytest.mark.usefixtures("empty_cache")
def test_missing_weights_are_one_line_with_the_url(cli, few_tones):
    status, _, err = cli("run", "cbam_music", "--data", few_tones)
    assert (status, len(err.splitlines())) == (2, 1)
    assert "https://github.com/marl/openl3/raw/models/openl3_audio_mel256_music-v0_4_0.h5.gz" in err


@pytest.mark.usefixtures("empty_cache")
def test_the_baseline_learns_from_the_packages_files_without_any_weights(tmp_path):
    for seed in range(20):
        (folder := tmp_path / "data" / "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
        embedding = noise(6, 512, seed=seed) + noise(512, seed=100 + seed % 2)
        np.savez(folder / f"{seed}.npz", embedding=embedding, timestamps=np.arange(6) / 10)
    features = {"content": "music", "variant": "kapre", "input_type": "mel256", "embedding_size": 512}
    overrides = {
        "features": {"name": "openl3_npz", "hop_seconds": 0.1, "center": True, **features},
        "training.epochs": 2,
    }
    run = asc_keras.run("dcase2020_baseline", data=tmp_path / "data", out=tmp_path / "run", overrides=overrides)
    assert run.scores["accuracy"] == 1
    assert [answer.label for _, answer in Classifier(run).predict_all([tmp_path / "data/b"])] == ["b"] * 10

import shutil

import keras
import numpy as np
import pytest
from helpers import tone, write_wav

import asc_keras
from asc_keras import datasets
from asc_keras.common.errors import InputError
from asc_keras.config import load_experiment
from asc_keras.datasets.table import clip_table
from asc_keras.export import load_keras, to_tflite
from asc_keras.features import LogMel
from asc_keras.models import small_yamnet
from asc_keras.pipeline import TrainingBatches
from asc_keras.recipe import planned_epochs, unlabelled_clips
from asc_keras.runs.learnt import learnt_clips
from asc_keras.training.calibration.outputs import calibrated_outputs
from asc_keras.weights.yamnet import FRONT_END

SHORT = {"training.epochs": 4}


class Interruption(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 2:
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def settings(tones, tmp_path_factory):
    """The unlabelled folder has two new tones, and a copy of every labelled one."""
    unlabelled = shutil.copytree(tones, tmp_path_factory.mktemp("unlabelled") / "copies").parent
    for hz in (320, 1250):
        write_wav(unlabelled / f"{hz}.wav", tone(hz, seed=hz))
    return {**SHORT, "unlabelled": str(unlabelled)}


@pytest.fixture(scope="module")
def run(yamnet_weights, tones, settings, tmp_path_factory):
    return asc_keras.run("pretrained", data=tones, out=tmp_path_factory.mktemp("runs") / "a", overrides=settings)


def test_the_features_are_yamnets():
    assert LogMel(**load_experiment("pretrained").features.options) == LogMel(**FRONT_END)


def test_it_learns_tones_and_says_that_it_used_audioset(run):
    assert run.scores["accuracy"] == 1 and run.scores["pretrained"] == ["AudioSet"]
    assert "AudioSet" in run.report.read_text(encoding="utf-8")


@pytest.mark.parametrize("file", ["model.tflite", "model.keras"])
def test_noise_is_none_of_the_tones(run, file):
    classifier = asc_keras.SavedModel.open(run.path / file).classifier(known_only=True)
    noise = classifier.predict(np.random.default_rng(0).normal(0, 0.1, 16000), 16000)
    known = classifier.predict(run.clips("train").filename.iloc[0])
    assert noise.label is None and noise.familiarity < known.familiarity / 2


def test_unlabelled_copies_of_test_clips_are_not_learnt_from(run):
    learnt = learnt_clips(run).table
    assert not learnt.audio_hash.isin(run.clips("test").audio_hash).any()
    assert learnt.filename.str.endswith("1250.wav").any()


def test_other_takes_of_a_test_recording_are_left_out(tmp_path):
    names = ["dog/1-100-A-0.wav", "dog/2-200-A-0.wav", "more/1-100-B-0.wav", "more/2-200-B-0.wav"]
    files = [
        str(write_wav(tmp_path / name, tone(300 * (number + 1), seed=number))) for number, name in enumerate(names)
    ]
    table = clip_table({"filename": files[:2], "label": "dog", "group": ["a", "b"], "split": ["test", "train"]})
    settings = load_experiment("pretrained", {"unlabelled": str(tmp_path)})
    kept = unlabelled_clips(settings, asc_keras.ClipSet(table, LogMel(**FRONT_END)))
    assert kept.table.filename.tolist() == files[3:]


def test_a_resumed_run_repeats_an_unbroken_one(run, tones, settings, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        asc_keras.run("pretrained", data=tones, out=tmp_path, overrides=settings, callbacks=[Interruption()])
    resumed = asc_keras.run("pretrained", data=tones, out=tmp_path, overrides=settings)
    for got, wanted in zip(*(load_keras(done.keras_model).get_weights() for done in (resumed, run)), strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_a_calibrated_run_can_be_started_from(run, tones, tmp_path):
    overrides = {"training.epochs": 1, "training.start_from": str(run.path), "training.learning_rate": 1e-9}
    tuned = asc_keras.run("pretrained", data=tones, out=tmp_path, overrides=overrides)
    assert tuned.scores["log_loss"] == pytest.approx(run.scores["log_loss"], abs=0.01)


def test_the_whole_network_needs_no_epoch(yamnet_weights, tones, tmp_path):
    run = asc_keras.run("yamnet", data=tones, out=tmp_path)
    assert run.scores["accuracy"] == 1 and run.scores["log_loss"] < 0.1 and run.read_history().empty
    assert asc_keras.Classifier(run).card.familiarity_threshold is not None


def test_fifty_classes_fit_128_kb_on_disk(tmp_path):
    rng, model = np.random.default_rng(0), small_yamnet(num_classes=50)
    model.set_weights([rng.uniform(0.01, 0.03, weights.shape) for weights in model.get_weights()])
    head = model.layers[-1]
    shipped = keras.Model(model.inputs[0], calibrated_outputs(head.input, head, 1.0, None))
    labels = [f"a class with a name {number}" for number in range(50)]
    options = {"labels": labels, "front_end": LogMel(**FRONT_END), "seconds": 10}
    exported = to_tflite(
        shipped, tmp_path / "m.tflite", "int8", examples=rng.normal(-2, 1, (2, 64, 1001, 1)), **options
    )
    assert exported.file_bytes <= 131_072


@pytest.mark.parametrize(
    ("overrides", "epochs"),
    [
        ({}, 135),
        ({"training.effort": "quick"}, 14),
        ({"training.work.least_minutes": 45}, 60),  # The tones last 0.75 min.
        ({"training.work.least_minutes": 0}, 45),
        ({"training.work.least_minutes": 0, "training.work.up_to_minutes": 0.75 / 27.5}, 15),
        ({"training.epochs": 7, "training.effort": "quick"}, 7),
    ],
)
def test_the_work_follows_the_data(tones, overrides, epochs):
    batches = TrainingBatches(datasets.load(tones), LogMel(**FRONT_END), clip_seconds=1)
    assert planned_epochs(load_experiment("pretrained", overrides).training, batches) == epochs


@pytest.mark.parametrize(
    ("experiment", "overrides", "message"),
    [
        ("pretrained", {"features.bands": 40}, "needs features.bands = 64"),
        ("small_data", {"unlabelled": "."}, "needs a model that YAMNet teaches"),
        ("small_data", {"training.work.epochs": 0}, "untrained"),
    ],
)
def test_settings_that_cannot_work_are_refused_early(tones, tmp_path, experiment, overrides, message):
    with pytest.raises(InputError, match=message):
        asc_keras.run(experiment, data=tones, out=tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()

import json
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from helpers import in_new_process

from asc_keras import CheckFailed, InputError, datasets, models
from asc_keras.features import LogMel
from asc_keras.pipeline import TrainingBatches, spec_augment
from asc_keras.training import Hardware, Recipe, focal, train

SPEC = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=256, bands=32)


def linear():
    dense = keras.layers.Dense(3, "softmax", kernel_regularizer=keras.regularizers.L2(0.01))
    return keras.Sequential([keras.Input((32, None, 3)), keras.layers.GlobalAveragePooling2D(), dense])


RECIPE = Recipe(linear, focal, lambda: keras.optimizers.SGD(momentum=0.9), lambda epoch: 0.02, epochs=3)


def batches_of(folder):
    return TrainingBatches(
        datasets.load(folder), SPEC, clip_seconds=1, batch_size=15, crop_fraction=0.5, augmentations=[spec_augment]
    )


def test_the_loop_ends_where_keras_fit_does(tones, tmp_path):
    batches = batches_of(tones)
    ours = train(RECIPE, batches, tmp_path, Hardware("CPU")).model
    keras.utils.set_random_seed(0)
    theirs = linear()
    theirs.compile(keras.optimizers.SGD(0.02, momentum=0.9), keras.losses.CategoricalFocalCrossentropy())
    theirs.fit(batches.dataset(), epochs=3, steps_per_epoch=batches.steps_per_epoch, shuffle=False, verbose=0)
    np.testing.assert_allclose(ours.get_weights()[0], theirs.get_weights()[0], atol=1e-5)


def test_two_replicas_end_where_one_does(tones, tmp_path):
    code = f"""
import pathlib, runpy, sys, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
sys.path.append(str(pathlib.Path(r"{__file__}").parents[1]))
globals().update(runpy.run_path(r"{__file__}"))
hardware = Hardware.choose("cpu", "float32")
assert hardware.replicas == 2
print(train(RECIPE, batches_of(r"{tones}"), pathlib.Path(r"{tmp_path}/two"), hardware).model.get_weights()[0].tolist())
"""
    one = train(RECIPE, batches_of(tones), tmp_path / "one", Hardware("CPU")).model
    np.testing.assert_allclose(json.loads(in_new_process(code)), one.get_weights()[0], atol=1e-5)


def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tones, tmp_path):
    def interrupting(epoch):
        if epoch >= 2:
            raise KeyboardInterrupt
        return 0.02

    recipe = replace(RECIPE, build=lambda: models.trident_resnet_a((32, None, 3), 3, filters=(16,), head_filters=16))
    batches, hardware = batches_of(tones), Hardware.choose()
    unbroken = train(recipe, batches, tmp_path / "unbroken", hardware)
    with pytest.raises(KeyboardInterrupt):
        train(replace(recipe, learning_rate=interrupting), batches, tmp_path / "broken", hardware)
    kept = pd.read_csv(tmp_path / "broken/history.csv")
    resumed = train(recipe, batches, tmp_path / "broken", hardware)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "broken/history.csv")[:2], kept)
    for one, other in zip(unbroken.model.get_weights(), resumed.model.get_weights(), strict=True):
        np.testing.assert_array_equal(one, other)
    assert keras.config.dtype_policy().name == resumed.model.compute_dtype == "float32"


def test_a_compiled_step_ends_where_a_plain_one_does(tones, tmp_path):
    plain, compiled = (
        train(RECIPE, batches_of(tones), tmp_path / str(on), Hardware("CPU", compiled=on)) for on in (False, True)
    )
    np.testing.assert_allclose(compiled.model.get_weights()[0], plain.model.get_weights()[0], atol=1e-5)


def test_a_gpu_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [])
    with pytest.raises(InputError, match="sees none"):
        Hardware.choose("gpu")
    assert not Hardware.choose().compiled


def test_an_augmentations_own_error_reaches_the_caller(tones, tmp_path):
    batches = TrainingBatches(datasets.load(tones), SPEC, clip_seconds=1, augmentations=[lambda batch: batch])
    with pytest.raises(InputError, match="in place"):
        train(RECIPE, batches, tmp_path, Hardware("CPU"))


def test_validation_ships_its_best_epoch(tones, tmp_path):
    losses, seen = iter([0.9, 0.2, 0.5]), []

    def validator(model):
        def validate():
            seen.append(model.get_weights()[0])
            return {"macro_log_loss": next(losses), "accuracy": 0}

        return validate

    trained = train(RECIPE, batches_of(tones), tmp_path, Hardware("CPU"), validator)
    assert trained.epoch == 2
    np.testing.assert_array_equal(trained.model.get_weights()[0], seen[1])
    assert pd.read_csv(tmp_path / "history.csv").validation_loss.tolist() == [0.9, 0.2, 0.5]


def test_divergence_stops_the_run_and_keeps_the_last_good_epoch(tones, tmp_path):
    recipe = replace(RECIPE, learning_rate=lambda epoch: 0.02 if epoch < 1 else 1e30)
    with pytest.raises(CheckFailed, match="diverged in epoch 2"):
        train(recipe, batches_of(tones), tmp_path, Hardware("CPU"))
    assert len(pd.read_csv(tmp_path / "history.csv")) == 1

import json
import os
import socket
import subprocess
import sys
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


ON_TWO_HOSTS = """
import pathlib, runpy, sys
sys.path.append(str(pathlib.Path(sys.argv[1]).parents[1]))
globals().update(runpy.run_path(sys.argv[1]))
from asc_keras.training import Hook, assist

class Counting(Hook):
    def initialize_weights(self, model, batches):
        model.set_weights([np.full_like(weights, 0.5) for weights in model.get_weights()])

    def on_epoch_end(self, epoch, logs):
        print(self.model.get_weights()[0].sum())

stopping = keras.callbacks.EarlyStopping("loss", min_delta=100, patience=1, restore_best_weights=True)
recipe = replace(RECIPE, epochs=50, hooks=[Counting(), stopping, keras.callbacks.CSVLogger("log.csv")])
hardware, batches = Hardware.choose("cpu", "float32"), batches_of(sys.argv[2])
train(recipe, batches, ".", hardware) if hardware.is_chief else assist(recipe, batches, hardware)
"""


def test_the_chiefs_first_weights_and_its_decision_to_stop_reach_the_other_host(tones, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, other)]}
    hosts = []
    for index in range(2):
        (tmp_path / str(index)).mkdir()
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        command = [sys.executable, "-c", ON_TWO_HOSTS, __file__, tones]
        options = {"cwd": tmp_path / str(index), "env": os.environ | {"TF_CONFIG": config}}
        hosts.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
    try:
        chiefs_sums, others_sums = (host.communicate(timeout=300)[0].split() for host in hosts)
    finally:
        for host in hosts:
            host.kill()
    assert [host.returncode for host in hosts] == [0, 0]
    assert (len(chiefs_sums), others_sums) == (2, chiefs_sums)
    assert not list((tmp_path / "1").iterdir())

"""The release bee3717 trained the recipe below: up to a checkpoint after two epochs, and unbroken to a result."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers

from asc_keras import datasets, training
from asc_keras.features import LogMel
from asc_keras.pipeline import TrainingBatches, mixup

STORED = Path(__file__).with_name("release_checkpoints")


def build():
    body = [layers.Conv2D(8, 3), layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.2)]
    return keras.Sequential(
        [keras.Input((24, None, 1)), *body, layers.GlobalAveragePooling2D(), layers.Dense(3, "softmax")]
    )


@pytest.mark.parametrize("name", ["pruned", "quantization_aware"])
def test_a_pruned_and_taught_run_resumes_to_the_releases_weights(name, tmp_path):
    shutil.unpack_archive(STORED.parents[1] / "release/bee3717.zip", tmp_path)
    shutil.copy(STORED / f"{name}.npz", tmp_path / "checkpoint.npz")
    front_end = LogMel(sample_rate_hz=8000, fft_samples=256, hop_samples=128, bands=24, deltas=False)
    clips = datasets.load(tmp_path / "recordings")
    batches = TrainingBatches(clips, front_end, clip_seconds=1, batch_size=6, augmentations=[mixup])
    hooks = [
        training.MagnitudePruning(0.5, begin_step=1, end_step=11, every_steps=2),
        training.Distillation(np.random.default_rng(0).normal(size=(18, 3))),
    ]
    if name == "quantization_aware":
        hooks.append(training.QuantizationAwareTraining())

    def learning_rate(epoch):
        assert epoch >= 2
        return training.cosine_restarts(epoch, 6, 0.01)

    recipe = training.Recipe(build, training.focal, keras.optimizers.Adam, learning_rate, epochs=6, hooks=hooks)
    trained = training.train(recipe, batches, tmp_path, training.Hardware("CPU"))
    with np.load(STORED / f"{name}_result.npz") as expected:
        for ours, theirs in zip(trained.model.get_weights(), expected.values(), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=5e-3, atol=5e-3)  # They are equal only on the same processor.

from unittest.mock import patch

import keras
import numpy as np
import pytest
from helpers import noise
from keras import layers

from asc_keras import tflite
from asc_keras.export import passes, to_tflite
from asc_keras.export.conversion import convert
from asc_keras.export.refitting import last_layers
from asc_keras.models.tracing import traced
from asc_keras.training import prune


def clips(count, seed):
    """Noise with a loud click, which makes the levels coarse, and then one constant value, as silence gives."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, 8, 40, 1), np.float32)
    x[:, 0, 0] = 30
    for clip in x:
        clip[:, rng.integers(2, 40) :] = -1.7
    return x


def build(last):
    keras.utils.set_random_seed(0)
    body = [layers.Conv2D(32, 1, activation="relu") for _ in range(3)]
    model = keras.Sequential([keras.Input((8, 40, 1)), *body, layers.GlobalAveragePooling2D(keepdims=True), *last])
    for seed, weight in enumerate(model.weights):
        weight.assign(noise(*weight.shape, seed=seed) * 0.3)
    return model


@pytest.mark.parametrize(
    "last", [lambda: [layers.Flatten(), layers.Dense(6)], lambda: [layers.Conv2D(6, 1), layers.Flatten()]]
)
def test_refitting_brings_unseen_clips_nearer_to_keras_and_the_weights_count_as_the_same(last, tmp_path):
    model = build(last())

    def exported(precision):
        return to_tflite(model, tmp_path / "m.tflite", precision, examples=clips(64, seed=0)).path.read_bytes()

    with patch("asc_keras.export.calibration.refit"):
        plain = exported("int8")
    refitted = exported("int8")
    unseen = clips(64, seed=1)
    errors = [np.array(list(map(tflite.Interpreter(file), unseen))) - model(unseen) for file in (plain, refitted)]
    assert np.square(errors[1]).mean() < 0.5 * np.square(errors[0]).mean()

    assert tflite.have_same_weights(refitted, exported("float16"))
    assert tflite.have_same_weights(plain, refitted)
    kernel = model.weights[-2]
    kernel.assign(kernel * (1 + 0.2 * noise(*kernel.shape)))
    assert not tflite.have_same_weights(refitted, exported("float16"))


@pytest.mark.parametrize("sparsity", [0.5, 0.9])
def test_pruned_weights_stay_zero_and_the_others_are_refitted(sparsity, tmp_path):
    model = build([layers.Flatten(), layers.Dense(6)])
    for layer in model.layers[:-1]:
        layer.trainable = False
    prune(model, sparsity)
    model.layers[-1].kernel.assign(model.layers[-1].kernel * (np.arange(6) > 0))  # One output has no weight left.
    unseen = clips(64, seed=1)

    def kernel_and_error():
        file = to_tflite(model, tmp_path / "m.tflite", "int8", examples=clips(64, seed=0)).path.read_bytes()
        (last,) = [operator for operator in tflite.parse(file).operators if operator.kind == "FULLY_CONNECTED"]
        errors = np.array(list(map(tflite.Interpreter(file), unseen))) - model(unseen)
        return last.inputs[1].values, np.square(errors).mean()

    with patch("asc_keras.export.calibration.refit"):
        _, plain_error = kernel_and_error()
    kernel, error = kernel_and_error()
    assert not kernel[model.layers[-1].kernel.numpy().T == 0].any()
    assert error < 0.8 * plain_error


def test_identical_examples_do_no_harm(tmp_path):
    model = build([layers.Flatten(), layers.Dense(6)])
    export = to_tflite(model, tmp_path / "m.tflite", "int8", examples=clips(1, seed=0).repeat(20, axis=0))
    assert export.largest_difference < 0.1


def test_only_linear_layers_at_the_end_are_refitted():
    x = keras.Input((4,))
    hidden = layers.Dense(5)(x)
    outputs = [layers.Dense(6)(layers.Softmax()(hidden)), layers.Dense(7, "relu")(x), layers.Dense(8)(x)]
    graph = convert(traced(keras.Model(x, outputs), (4,)))
    passes.simplify(graph, for_int8=True)
    assert sorted(layer.outputs[0].shape[-1] for layer in last_layers(graph)) == [6, 8]

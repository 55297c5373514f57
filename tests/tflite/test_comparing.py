import keras
import numpy as np
import pytest
from helpers import as_if_trained, noise
from keras import layers

from asc_keras import tflite
from asc_keras.export import to_tflite
from asc_keras.features import LogMel

FRONT_END = LogMel(sample_rate_hz=8000, fft_samples=256, hop_samples=256, bands=16, deltas=False)


def build(filters=24):
    """The model has kernels that only some exports merge, stretch, or give a negative scale."""
    keras.utils.set_random_seed(0)
    norm = layers.BatchNormalization()
    stack = [
        layers.SeparableConv2D(8, 3, activation="tanh"),
        norm,
        layers.Conv2D(filters, 3, activation="relu"),
        layers.Conv2D(filters, 1, activation="relu"),
        layers.GlobalAveragePooling2D(),
        layers.Dense(4, "softmax"),
    ]
    model = as_if_trained(keras.Sequential([keras.Input(FRONT_END.input_shape(1)), *stack]))
    norm.gamma.assign([-2, 0.1, 1, -1, 3, -0.5, 1, -1])
    return model


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "a.tflite"

    def content(model, precision, seed=0, **options):
        shape = (8000,) if options.get("input") else FRONT_END.input_shape(1)
        options |= {"labels": list("abcd"), "front_end": FRONT_END, "seconds": 1}
        return to_tflite(model, path, precision, examples=noise(3, *shape, seed=seed), **options).path.read_bytes()

    return content


@pytest.fixture(scope="module")
def files(export):
    model = build()
    return [
        export(model, "float32"),
        export(model, "float16", spare_macs=True),
        export(model, "int8"),
        export(model, "int8", seed=1, input="waveform"),
    ]


def test_every_export_of_one_model_has_the_same_weights(files):
    assert all(tflite.have_same_weights(one, other) for one in files for other in files)


@pytest.mark.parametrize("changed", ["all kernels", "the last kernel", "the width"])
def test_a_model_that_was_trained_a_little_further_has_other_weights(files, export, changed):
    model = build(25 if changed == "the width" else 24)
    kernels = [weight for weight in model.weights if weight.ndim > 1]
    for kernel in kernels if changed == "all kernels" else kernels[-1:]:
        kernel.assign(kernel * (1 + 0.05 * noise(*kernel.shape)))  # No sign changes.
    other = export(model, "float16")
    assert not np.any([[tflite.have_same_weights(one, other), tflite.have_same_weights(other, one)] for one in files])

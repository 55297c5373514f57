"""YAMNet in Keras, with the weights of Google's published file.

The file's maps are `(frames, bands)`. Ours are `(bands, frames)`, like all our features, so its kernels are transposed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np

from asc_keras import tflite
from asc_keras.layers.convolution import Shape
from asc_keras.weights import yamnet as published

BANDS = 64
PATCH_FRAMES = 96
AUDIOSET_CLASSES = 521

# The 14 layers. The first is a plain convolution, and each of the others a depthwise and then a pointwise one.
WIDTHS = (32, 64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)
STRIDES = (2, 1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1)


@dataclass(frozen=True)
class Weights:
    """A layer's float32 kernel and bias, in Keras' layout."""

    kernel: np.ndarray
    bias: np.ndarray


def audioset_yamnet(input_shape: Shape = (BANDS, PATCH_FRAMES, 1)) -> keras.Model:
    """Build YAMNet as it was published, which scores AudioSet's classes.

    Args:
        input_shape: `(64, frames, 1)`, of log-mels with the settings `weights.yamnet.FRONT_END`. The network was
            trained on 96 frames, which are 0.96 s.

    Returns:
        A model that gives `(examples, 521)` scores from 0 to 1. Its layer `embedding` gives `(examples, 1024)`.

    Raises:
        InputError: If the weights are not on this machine and cannot be fetched.
    """
    inputs = keras.Input(input_shape, name="features")
    embedding = keras.layers.GlobalAveragePooling2D(name="embedding")(convolutions(inputs, WIDTHS))
    scores = keras.layers.Dense(AUDIOSET_CLASSES, "sigmoid", name="audioset")(embedding)
    model = keras.Model(inputs, scores, name="audioset_yamnet")
    for name, weights in published_weights().items():
        model.get_layer(name).set_weights([weights.kernel, weights.bias])
    return model


def convolutions(x: Any, widths: Sequence[int]) -> Any:
    """Apply YAMNet's first `len(widths)` layers, with these widths and random weights."""
    options = {"padding": "same", "activation": "relu6"}
    x = keras.layers.Conv2D(widths[0], 3, STRIDES[0], name="conv1", **options)(x)
    for number in range(2, len(widths) + 1):
        x = keras.layers.DepthwiseConv2D(3, STRIDES[number - 1], name=f"depthwise{number}", **options)(x)
        x = keras.layers.Conv2D(widths[number - 1], 1, name=f"pointwise{number}", **options)(x)
    return x


def layer_names(layers: int = len(WIDTHS)) -> list[str]:
    """Return the names of the convolutions in so many layers, in their order."""
    names = ["conv1"]
    for number in range(2, layers + 1):
        names += [f"depthwise{number}", f"pointwise{number}"]
    return names


def published_operators() -> dict[str, tflite.Operator]:
    """Return the published file's int8 operators that have weights, by the names of our layers. Do not change them."""
    return _operators_in(published.locate())


def published_weights() -> dict[str, Weights]:
    """Return each layer's published weights, by its name. Batch normalisation is already folded into them."""
    weights = {}
    for name, operator in published_operators().items():
        kernel = _dequantized(operator.inputs[1])
        # A convolution's kernel is (out, frames, bands, in) in the file, and a depthwise one's (1, frames, bands, in).
        kernel = kernel.transpose(2, 1, 3, 0) if kernel.ndim == 4 else kernel.T
        weights[name] = Weights(kernel, _dequantized(operator.inputs[2]))
    return weights


@cache
def _operators_in(path: Path) -> dict[str, tflite.Operator]:
    kinds = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
    operators = [operator for operator in tflite.parse(path.read_bytes()).operators if operator.kind in kinds]
    return dict(zip([*layer_names(), "audioset"], operators, strict=True))


def _dequantized(tensor: tflite.Tensor) -> np.ndarray:
    assert tensor.values is not None and tensor.quantization is not None
    shape = [1] * len(tensor.shape)
    shape[min(tensor.quantization.quantizedDimension, len(shape) - 1)] = -1
    return (tensor.values * tensor.quantization.scale.reshape(shape)).astype(np.float32)

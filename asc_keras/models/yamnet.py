"""YAMNet in Keras, with the weights of Google's published file.

The file's maps are `(frames, bands)`. Ours are `(bands, frames)`, like all our features, so its kernels are transposed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import keras
import numpy as np
from keras import ops
from pydantic import Field

from asc_keras import tflite
from asc_keras.common.errors import InputError
from asc_keras.layers.convolution import Shape
from asc_keras.models.band_statistics import band_statistics
from asc_keras.models.registry import MODELS, Widths
from asc_keras.weights import yamnet as published
from asc_keras.weights.yamnet_layers import (
    AUDIOSET_CLASSES,
    BANDS,
    HEARD_NAMES,
    LOWER_LAYERS,
    LOWER_NAMES,
    PATCH_FRAMES,
    ROOT_OFFSET,
    WIDTHS,
    layer_names,
    layer_number,
    patch_columns,
    published_operators,
    stride_of,
)

UpperWidths = Annotated[Widths, Field(max_length=len(WIDTHS) - LOWER_LAYERS - 1)]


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
    last_map = _convolutions(inputs, layer_names(), WIDTHS, trainable=True)[-1]
    embedding = keras.layers.GlobalAveragePooling2D(name="embedding")(last_map)
    scores = keras.layers.Dense(AUDIOSET_CLASSES, "sigmoid", name="audioset")(embedding)
    model = keras.Model(inputs, scores, name="audioset_yamnet")
    assign(model, published_weights())
    return model


@MODELS.register("small_yamnet", pretrained=published.TRAINED_ON)
def small_yamnet(
    input_shape: Shape = (BANDS, None, 1), num_classes: int = 10, *, widths: UpperWidths = (96, 128, 160)
) -> keras.Model:
    """Build YAMNet's frozen lower layers, narrowed versions of the next ones, and a head on their mean and maximum.

    The head also gets each band's mean and deviation, which tell scenes apart and which the layers discard.
    Every layer ahead of the pooling is local in time, so the model can run on a stream. It fits 128 KB in int8
    with 50 classes. Its weights are random until `training.TaughtByYamnet` sets them, as it does in a run.

    Args:
        input_shape: `(64, frames, 1)`, of log-mels with the settings `weights.yamnet.FRONT_END`.
        num_classes: The number of probabilities that it gives.
        widths: The output channels of layer 5 and of each layer after it. YAMNet's are 256, 256, 512 and so on.
    """
    if any(width > whole for width, whole in zip(widths, WIDTHS[LOWER_LAYERS:], strict=False)):
        raise InputError(f"model.widths is {list(widths)}; use at most YAMNet's {list(WIDTHS[LOWER_LAYERS:])}")
    all_widths = (*WIDTHS[:LOWER_LAYERS], *widths)
    inputs = keras.Input(input_shape, name="features")
    x = _convolutions(inputs, LOWER_NAMES, all_widths, trainable=False)[-1]
    x = _convolutions(x, layer_names(len(all_widths))[len(LOWER_NAMES) :], all_widths, trainable=True)[-1]
    pooled = _pool_over_time(ops.mean(ops.cast(x, "float32"), axis=1))
    statistics = keras.layers.Identity(dtype="float32", name="band_statistics")(band_statistics(inputs))
    x = _standardized(ops.concatenate([pooled, statistics], axis=1))
    return keras.Model(inputs, _probabilities(x, num_classes), name="small_yamnet")


@MODELS.register("whole_yamnet", pretrained=published.TRAINED_ON)
def whole_yamnet(input_shape: Shape = (BANDS, 501, 1), num_classes: int = 10) -> keras.Model:
    """Build all of YAMNet's layers, frozen, and a head on the mean and maximum of four of them.

    Its weights are random until `training.FittedYamnetHead` sets them, as it does in a run.

    Args:
        input_shape: `(64, frames, 1)`, of log-mels with the settings `weights.yamnet.FRONT_END`. The length is fixed.
        num_classes: The number of probabilities that it gives.
    """
    if input_shape[1] is None:
        raise ValueError("its length is None")
    inputs = keras.Input(input_shape, name="features")
    lower = _convolutions(inputs, LOWER_NAMES, WIDTHS, trainable=False)[-1]
    patches = patch_columns(lower.shape[2])
    upper_names = layer_names()[len(LOWER_NAMES) :]
    stacked = ops.concatenate([_columns_of(lower, columns) for columns in patches], axis=0)
    maps = dict(zip(upper_names, _convolutions(stacked, upper_names, WIDTHS, trainable=False), strict=True))
    means = ops.concatenate([ops.mean(ops.cast(maps[name], "float32"), axis=(1, 2)) for name in HEARD_NAMES], axis=1)
    by_patch = ops.transpose(ops.reshape(means, (len(patches), -1, means.shape[1])), (1, 0, 2))
    x = ops.normalize(_standardized(_pool_over_time(by_patch)))
    return keras.Model(inputs, _probabilities(x, num_classes), name="whole_yamnet")


def assign(model: keras.Model, weights: Mapping[str, Weights]) -> None:
    """Give the model's layers of these names their weights."""
    for name, values in weights.items():
        model.get_layer(name).set_weights([values.kernel, values.bias])


def published_weights() -> dict[str, Weights]:
    """Return each layer's published weights, by its name. Batch normalisation is already folded into them."""
    weights = {}
    for name, operator in published_operators().items():
        kernel = _dequantized(operator.inputs[1])
        # A convolution's kernel is (out, frames, bands, in) in the file, and a depthwise one's (1, frames, bands, in).
        kernel = kernel.transpose(2, 1, 3, 0) if kernel.ndim == 4 else kernel.T
        weights[name] = Weights(kernel, _dequantized(operator.inputs[2]))
    return weights


def _convolutions(x: Any, names: Sequence[str], widths: Sequence[int], *, trainable: bool) -> list[Any]:
    """Apply the named convolutions in turn, and return the output of each."""
    outputs = []
    for name in names:
        options = {"padding": "same", "activation": "relu6", "trainable": trainable, "name": name}
        if name.startswith("depthwise"):
            x = keras.layers.DepthwiseConv2D(3, stride_of(name), **options)(x)
        else:
            size = 1 if name.startswith("pointwise") else 3
            x = keras.layers.Conv2D(widths[layer_number(name) - 1], size, stride_of(name), **options)(x)
        outputs.append(x)
    return outputs


def _columns_of(maps: Any, columns: np.ndarray) -> Any:
    """Take a patch by slicing, which stays in int8 when the model is exported, as gathering would not."""
    runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
    return ops.concatenate([maps[:, :, int(run[0]) : int(run[-1]) + 1] for run in runs], axis=2)


def _pool_over_time(x: Any) -> Any:
    """A scene is in the mean and an event in the maximum. Their roots suit a linear head better than they do."""
    return ops.sqrt(ops.concatenate([ops.mean(x, axis=1), ops.max(x, axis=1)], axis=1) + ROOT_OFFSET)


def _standardized(pooled: Any) -> Any:
    standardize = keras.layers.BatchNormalization(
        center=False, scale=False, epsilon=0.0, trainable=False, dtype="float32", name="standardized"
    )
    return standardize(pooled)


def _probabilities(x: Any, num_classes: int) -> Any:
    return keras.layers.Dense(num_classes, "softmax", dtype="float32", name="probabilities")(x)


def _dequantized(tensor: tflite.Tensor) -> np.ndarray:
    assert tensor.values is not None and tensor.quantization is not None
    shape = [1] * len(tensor.shape)
    shape[min(tensor.quantization.quantizedDimension, len(shape) - 1)] = -1
    return (tensor.values * tensor.quantization.scale.reshape(shape)).astype(np.float32)

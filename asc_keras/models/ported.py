"""The pieces of networks that were published in PyTorch, with its padding, normalisation and initial kernels."""

from typing import Any

import keras

from asc_keras.layers import FastDepthwiseConv2D, FusedBatchNormalization, PointwiseConv2D
from asc_keras.layers.convolution import he_kernel

Pair = tuple[int, int]


def convolution(
    x: Any,
    filters: int,
    size: Pair,
    name: str,
    *,
    strides: Pair = (1, 1),
    depthwise: bool = False,
    l2: float = 0.0,
) -> Any:
    """Without a bias, and padded equally on both sides."""
    is_strided = strides != (1, 1)
    initializer = keras.initializers.RandomNormal(0, (2 / (filters * size[0] * size[1])) ** 0.5)
    if size == (1, 1) and not (is_strided or depthwise):
        return PointwiseConv2D(filters, l2=l2, kernel_initializer=initializer, name=name)(x)
    if is_strided and size != (1, 1):  # With a stride, "same" would pad one side only.
        x = keras.layers.ZeroPadding2D((size[0] // 2, size[1] // 2))(x)
    kernel = "depthwise" if depthwise else "kernel"
    options = he_kernel(l2, kernel) | {
        "padding": "valid" if is_strided else "same",
        f"{kernel}_initializer": initializer,
        "name": name,
    }
    if not depthwise:
        return keras.layers.Conv2D(filters, size, strides, **options)(x)
    return FastDepthwiseConv2D(size, strides, depth_multiplier=filters // x.shape[-1], **options)(x)


def normalized(x: Any, name: str, dtype: str | None = None) -> Any:
    return FusedBatchNormalization(momentum=0.9, epsilon=1e-5, dtype=dtype, name=f"{name}_norm")(x)


def unit(x: Any, filters: int, size: Pair, name: str, *, relu: bool = True, **options: Any) -> Any:
    """`convolution`, batch normalisation and ReLU."""
    x = normalized(convolution(x, filters, size, name, **options), name)
    return keras.layers.ReLU()(x) if relu else x


def mean_to_probabilities(logits: Any) -> Any:
    x = keras.layers.GlobalAveragePooling2D(dtype="float32", name="global_mean")(logits)
    return keras.layers.Softmax(dtype="float32", name="probabilities")(x)

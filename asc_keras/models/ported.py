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
    """Apply a convolution that has no bias and pads both sides equally."""
    height, width = size
    is_strided = strides != (1, 1)
    fan_out = filters * height * width
    initializer = keras.initializers.RandomNormal(0, (2 / fan_out) ** 0.5)
    if size == (1, 1) and not is_strided and not depthwise:
        return PointwiseConv2D(filters, l2=l2, kernel_initializer=initializer, name=name)(x)
    if is_strided and size != (1, 1):  # With a stride, "same" would pad one side only.
        x = keras.layers.ZeroPadding2D((height // 2, width // 2))(x)
    padding = "valid" if is_strided else "same"
    if depthwise:
        options = he_kernel(l2, "depthwise") | {"depthwise_initializer": initializer}
        multiplier = filters // x.shape[-1]
        return FastDepthwiseConv2D(size, strides, padding, depth_multiplier=multiplier, **options, name=name)(x)
    options = he_kernel(l2) | {"kernel_initializer": initializer}
    return keras.layers.Conv2D(filters, size, strides, padding, **options, name=name)(x)


def batch_norm(x: Any, name: str, dtype: str | None = None) -> Any:
    """Apply batch normalisation with PyTorch's momentum and epsilon."""
    return FusedBatchNormalization(momentum=0.9, epsilon=1e-5, dtype=dtype, name=f"{name}_norm")(x)


def unit(x: Any, filters: int, size: Pair, name: str, *, relu: bool = True, **options: Any) -> Any:
    """Apply `convolution` with these options, batch normalisation and, unless it is turned off, ReLU."""
    x = convolution(x, filters, size, name, **options)
    x = batch_norm(x, name)
    return keras.layers.ReLU()(x) if relu else x


def mean_to_probabilities(logits: Any) -> Any:
    """Average a map of logits, `(batch, bands, frames, classes)`, and apply a softmax in float32."""
    x = keras.layers.GlobalAveragePooling2D(dtype="float32", name="global_mean")(logits)
    return keras.layers.Softmax(dtype="float32", name="probabilities")(x)

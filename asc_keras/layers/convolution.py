"""Convolutions, and the depthwise separable (DSC) unit of the Trident ResNets."""

import math
from typing import Any

import keras
from keras import ops

from asc_keras.layers.normalization import FusedBatchNormalization

Shape = tuple[int | None, ...]

# On a CPU, the convolution kernel beats a matrix product only on maps that are both narrow and large.
_NARROW_CHANNELS, _SMALL_POSITIONS = 16, 4096


def he_kernel(l2: float, kernel: str = "kernel") -> dict[str, Any]:
    """Arguments for a Keras convolution: no bias, He-normal weights and an L2 penalty."""
    return {
        "use_bias": False,
        f"{kernel}_initializer": "he_normal",
        f"{kernel}_regularizer": keras.regularizers.L2(l2) if l2 else None,
    }


@keras.saving.register_keras_serializable(package="asc_keras")
class PointwiseConv2D(keras.layers.Conv2D):
    """A 1x1 convolution without bias that trains as a matrix product where that is faster."""

    def __init__(self, filters: int, *, l2: float = 0.0, **kwargs: Any) -> None:
        super().__init__(filters, 1, data_format="channels_last", **(he_kernel(l2) | kwargs))
        self.l2 = l2

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        *image, channels = ops.shape(inputs)
        is_large = math.prod(size or math.inf for size in inputs.shape[1:3]) > _SMALL_POSITIONS
        if not training or (is_large and max(channels, self.filters) <= _NARROW_CHANNELS):
            return super().call(inputs)
        product = ops.matmul(ops.reshape(inputs, (-1, channels)), ops.reshape(self.kernel, (channels, -1)))
        return ops.reshape(product, (*image, self.filters))

    def get_config(self) -> dict[str, Any]:
        return {**keras.Layer.get_config(self), "filters": self.filters, "l2": self.l2}


@keras.saving.register_keras_serializable(package="asc_keras")
class FastDepthwiseConv2D(keras.layers.DepthwiseConv2D):
    """`keras.layers.DepthwiseConv2D`, for two cases that TensorFlow's kernels refuse or are slow at.

    They are another stride on each axis with "valid" padding, and a depth multiplier. With a bias, an activation
    or dilation, this is Keras' layer.
    """

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        is_plain = not self.use_bias and self.activation is keras.activations.linear and self.dilation_rate == (1, 1)
        if keras.backend.backend() != "tensorflow" or not is_plain or self.data_format != "channels_last":
            return super().call(inputs)
        import tensorflow as tf

        if self.strides[0] != self.strides[1] and self.padding == "valid":
            if training:  # Groups have no gradient on a CPU. A pool drops positions ten times faster than a slice.
                return tf.nn.avg_pool2d(ops.depthwise_conv(inputs, self.kernel), 1, self.strides, "VALID")
            return tf.nn.conv2d(inputs, ops.reshape(self.kernel, (*self.kernel_size, 1, -1)), self.strides, "VALID")
        if training and self.depth_multiplier > 1:  # A dense kernel, mostly zeros, is four times as fast.
            channels = inputs.shape[-1]
            spread = ops.expand_dims(self.kernel, 3) * ops.eye(channels, dtype=self.compute_dtype)[..., None]
            return ops.conv(inputs, ops.reshape(spread, (*self.kernel_size, channels, -1)), self.strides, self.padding)
        return super().call(inputs)


@keras.saving.register_keras_serializable(package="asc_keras")
class DSCUnit(keras.Layer):
    """Batch normalisation, ReLU, a depthwise convolution and a pointwise one. The size is kept.

    Args:
        filters: Output channels.
        kernel_size: Of the depthwise convolution; 1 leaves it out.
        relu: False for a stem, which must see negative inputs too.
        affine: Whether the normalisation learns a scale and an offset.
        l2: The penalty on both kernels.
    """

    def __init__(
        self,
        filters: int,
        *,
        kernel_size: int = 3,
        relu: bool = True,
        affine: bool = True,
        l2: float = 5e-4,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # The normalisation casts.
        self.filters = filters
        self.kernel_size = kernel_size
        self.relu = relu
        self.affine = affine
        self.l2 = l2
        dtype = self.dtype_policy
        self.norm = FusedBatchNormalization(center=affine, scale=affine, dtype=dtype, name="norm")
        self.depthwise = None
        if kernel_size > 1:
            self.depthwise = keras.layers.DepthwiseConv2D(
                kernel_size, padding="same", **he_kernel(l2, "depthwise"), dtype=dtype, name="depthwise"
            )
        self.pointwise = PointwiseConv2D(filters, l2=l2, dtype=dtype, name="pointwise")

    def build(self, input_shape: Shape) -> None:
        for layer in filter(None, (self.norm, self.depthwise, self.pointwise)):
            layer.build(input_shape)

    def call(self, x: Any, training: bool | None = None) -> Any:
        x = self.norm(x, training=training)
        if self.relu:
            x = ops.relu(x)
        if self.depthwise is not None:
            x = self.depthwise(x)
        return self.pointwise(x, training=training)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.filters)

    def get_config(self) -> dict[str, Any]:
        names = ("filters", "kernel_size", "relu", "affine", "l2")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

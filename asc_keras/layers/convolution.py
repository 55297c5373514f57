"""Convolutions, and the depthwise separable (DSC) unit of the Trident ResNets."""

from typing import Any

import keras
from keras import ops

from asc_keras.layers.normalization import FusedBatchNormalization

Shape = tuple[int | None, ...]

# On a CPU, the convolution kernel beats a matrix product only on maps that are both narrow and large.
_NARROW_CHANNELS = 16
_SMALL_POSITIONS = 4096


def he_kernel(l2: float, kernel: str = "kernel") -> dict[str, Any]:
    """Return the arguments that give a Keras convolution no bias, He-normal weights and an L2 penalty.

    `kernel` is the word that Keras' argument names start with: `kernel`, or `depthwise`.
    """
    return {
        "use_bias": False,
        f"{kernel}_initializer": "he_normal",
        f"{kernel}_regularizer": keras.regularizers.L2(l2) if l2 else None,
    }


@keras.saving.register_keras_serializable(package="asc_keras")
class PointwiseConv2D(keras.layers.Conv2D):
    """A 1x1 convolution without bias that trains as a matrix product where that is faster.

    Input: `(batch, bands, frames, channels)`. Output: `(batch, bands, frames, filters)`.

    Args:
        filters: The number of output channels.
        l2: The penalty on the kernel.
    """

    def __init__(self, filters: int, *, l2: float = 0.0, **kwargs: Any) -> None:
        super().__init__(filters, 1, data_format="channels_last", **(he_kernel(l2) | kwargs))
        self.l2 = l2

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        *image, channels = ops.shape(inputs)
        _, bands, frames, _ = inputs.shape
        is_large = bands is None or frames is None or bands * frames > _SMALL_POSITIONS
        if not training or (is_large and max(channels, self.filters) <= _NARROW_CHANNELS):
            return super().call(inputs)
        rows = ops.reshape(inputs, (-1, channels))
        matrix = ops.reshape(self.kernel, (channels, -1))
        return ops.reshape(ops.matmul(rows, matrix), (*image, self.filters))

    def get_config(self) -> dict[str, Any]:
        return {**keras.Layer.get_config(self), "filters": self.filters, "l2": self.l2}


@keras.saving.register_keras_serializable(package="asc_keras")
class FastDepthwiseConv2D(keras.layers.DepthwiseConv2D):
    """`keras.layers.DepthwiseConv2D`, for two cases that TensorFlow's kernels refuse or are slow at.

    The cases are different strides on the two axes with "valid" padding, and a depth multiplier. With a bias, an
    activation or dilation, this is Keras' layer. Its arguments and shapes are always those of Keras' layer.
    """

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        is_plain = not self.use_bias and self.activation is keras.activations.linear and self.dilation_rate == (1, 1)
        if keras.backend.backend() != "tensorflow" or not is_plain or self.data_format != "channels_last":
            return super().call(inputs)
        if self.strides[0] != self.strides[1] and self.padding == "valid":
            return self._with_unequal_strides(inputs, training)
        if training and self.depth_multiplier > 1:
            return self._with_dense_kernel(inputs)
        return super().call(inputs)

    def _with_unequal_strides(self, inputs: Any, training: bool | None) -> Any:
        import tensorflow as tf

        if training:  # Groups have no gradient on a CPU. A pool drops positions ten times faster than a slice.
            unstrided = ops.depthwise_conv(inputs, self.kernel)
            return tf.nn.avg_pool2d(unstrided, 1, self.strides, "VALID")
        grouped_kernel = ops.reshape(self.kernel, (*self.kernel_size, 1, -1))
        return tf.nn.conv2d(inputs, grouped_kernel, self.strides, "VALID")

    def _with_dense_kernel(self, inputs: Any) -> Any:
        """An ordinary convolution whose kernel is mostly zeros trains four times as fast as a depth multiplier."""
        channels = inputs.shape[-1]
        diagonal = ops.eye(channels, dtype=self.compute_dtype)[..., None]
        spread = ops.expand_dims(self.kernel, 3) * diagonal  # (height, width, channels, channels, multiplier)
        dense_kernel = ops.reshape(spread, (*self.kernel_size, channels, -1))
        return ops.conv(inputs, dense_kernel, self.strides, self.padding)


@keras.saving.register_keras_serializable(package="asc_keras")
class DSCUnit(keras.Layer):
    """Apply batch normalisation, ReLU, a depthwise convolution and a pointwise one.

    Input: `(batch, bands, frames, channels)`. Output: `(batch, bands, frames, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The height and width of the depthwise kernel. 1 leaves that convolution out.
        relu: False for a stem, which must see negative inputs too.
        affine: Whether the normalisation learns a scale and an offset.
        l2: The penalty on both kernels.

    Example:
        >>> DSCUnit(16)(keras.Input((64, 100, 3))).shape
        (None, 64, 100, 16)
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
        self.norm.build(input_shape)
        if self.depthwise is not None:
            self.depthwise.build(input_shape)
        self.pointwise.build(input_shape)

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
        return {
            **super().get_config(),
            "filters": self.filters,
            "kernel_size": self.kernel_size,
            "relu": self.relu,
            "affine": self.affine,
            "l2": self.l2,
        }

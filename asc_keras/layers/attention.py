"""The convolutional block attention module, CBAM (Woo, Park, Lee and Kweon, ECCV 2018)."""

from typing import Any

import keras
from keras import ops

from asc_keras.layers.convolution import Shape


@keras.saving.register_keras_serializable(package="asc_keras")
class ChannelAttention(keras.Layer):
    """Scale each channel by sigmoid(MLP(its mean) + MLP(its maximum)).

    Input and output: `(batch, bands, frames, channels)`.

    Args:
        reduction: The MLP's hidden layer has this many times fewer units than there are channels.
    """

    def __init__(self, *, reduction: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reduction = reduction

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1] or 0
        hidden = max(channels // self.reduction, 1)
        self.squeeze = keras.layers.Dense(hidden, "relu", dtype=self.dtype_policy, name="squeeze")
        self.expand = keras.layers.Dense(channels, dtype=self.dtype_policy, name="expand")
        self.squeeze.build((None, channels))
        self.expand.build((None, hidden))

    def call(self, x: Any) -> Any:
        from_means = self.expand(self.squeeze(ops.mean(x, axis=(1, 2))))
        from_maxima = self.expand(self.squeeze(ops.max(x, axis=(1, 2))))
        logits = sum([from_means, from_maxima])  # (batch, channels)
        return x * ops.reshape(ops.sigmoid(logits), (-1, 1, 1, x.shape[-1]))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "reduction": self.reduction}


@keras.saving.register_keras_serializable(package="asc_keras")
class SpatialAttention(keras.Layer):
    """Scale each position by the sigmoid of a convolution over the channels' mean and maximum.

    Input and output: `(batch, bands, frames, channels)`.

    Args:
        kernel_size: The height and width of the convolution's kernel.
    """

    def __init__(self, *, kernel_size: int = 7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel_size = kernel_size
        self.convolution = keras.layers.Conv2D(
            1, kernel_size, padding="same", use_bias=False, dtype=self.dtype_policy, name="convolution"
        )

    def build(self, input_shape: Shape) -> None:
        self.convolution.build((*input_shape[:-1], 2))

    def call(self, x: Any) -> Any:
        means = ops.mean(x, axis=-1, keepdims=True)
        maxima = ops.max(x, axis=-1, keepdims=True)
        pooled = ops.concatenate([means, maxima], axis=-1)  # (batch, bands, frames, 2)
        return x * ops.sigmoid(self.convolution(pooled))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kernel_size": self.kernel_size}


@keras.saving.register_keras_serializable(package="asc_keras")
class CBAM(keras.Layer):
    """Apply `ChannelAttention`, and then `SpatialAttention`.

    Input and output: `(batch, bands, frames, channels)`.

    Args:
        reduction: As for `ChannelAttention`.
        kernel_size: As for `SpatialAttention`.

    Example:
        >>> CBAM()(keras.Input((64, 100, 32))).shape
        (None, 64, 100, 32)
    """

    def __init__(self, *, reduction: int = 16, kernel_size: int = 7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channel = ChannelAttention(reduction=reduction, dtype=self.dtype_policy, name="channel")
        self.spatial = SpatialAttention(kernel_size=kernel_size, dtype=self.dtype_policy, name="spatial")

    def build(self, input_shape: Shape) -> None:
        self.channel.build(input_shape)
        self.spatial.build(input_shape)

    def call(self, x: Any) -> Any:
        return self.spatial(self.channel(x))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "reduction": self.channel.reduction, "kernel_size": self.spatial.kernel_size}

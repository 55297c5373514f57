"""Layers that relate channels to each other without a kernel."""

from typing import Any

import keras
from keras import ops

from asc_keras.layers.convolution import Shape


@keras.saving.register_keras_serializable(package="asc_keras")
class ChannelShuffle(keras.Layer):
    """Interleave the two halves of the channels: output 2j + i is channel j of half i.

    Input and output: `(batch, bands, frames, channels)`, with an even number of channels.
    """

    def call(self, x: Any) -> Any:
        halves = ops.reshape(x, (-1, 2, x.shape[-1] // 2))
        pairs = ops.transpose(halves, (0, 2, 1))
        return ops.reshape(pairs, ops.shape(x))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@keras.saving.register_keras_serializable(package="asc_keras")
class GlobalResponseNormalization(keras.Layer):
    """Compute x + gamma * x * n + beta, where n is a channel's L2 norm over the mean of all channels' norms.

    As in CP-Mobile, and unlike in ConvNeXt V2, gamma and beta are single values. Both start at zero.

    Input and output: `(batch, bands, frames, channels)`.
    """

    def build(self, input_shape: Shape) -> None:
        self.gamma = self.add_weight(shape=(1,), initializer="zeros", autocast=False, name="gamma")
        self.beta = self.add_weight(shape=(1,), initializer="zeros", name="beta")

    def call(self, x: Any) -> Any:
        squares = ops.square(ops.cast(x, "float32"))
        energies = ops.sum(squares, axis=(1, 2), keepdims=True)
        norms = ops.sqrt(energies + 1e-12)  # The root of a silent channel would have no gradient.
        factors = 1 + self.gamma * norms / (ops.mean(norms, axis=-1, keepdims=True) + 1e-6)
        return x * ops.cast(factors, x.dtype) + self.beta

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

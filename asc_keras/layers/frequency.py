"""Layers that treat ranges of frequency apart."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import keras
from keras import ops

from asc_keras.common.errors import InputError
from asc_keras.layers.convolution import Shape
from asc_keras.layers.normalization import FusedBatchNormalization


@keras.saving.register_keras_serializable(package="asc_keras")
class FrequencySplit(keras.Layer):
    """Split the bands into contiguous ranges.

    Input: `(batch, bands, frames, channels)`. Output: a list with one such tensor for each range.

    Args:
        cuts: Where each range after the first begins: `(64, 128)` gives 0-63, 64-127 and the rest.
    """

    def __init__(self, cuts: Sequence[int] = (64, 128), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False
        self.cuts = tuple(cuts)

    def call(self, x: Any) -> list[Any]:
        return [x[:, low:high] for low, high in self._ranges(x.shape[1])]

    def compute_output_shape(self, input_shape: Shape) -> list[Shape]:
        batch, bands, *rest = input_shape
        return [(batch, high - low, *rest) for low, high in self._ranges(bands)]

    def _ranges(self, bands: int | None) -> list[tuple[int, int]]:
        ranges = list(pairwise((0, *self.cuts, bands or 0)))
        if any(low >= high for low, high in ranges):
            raise InputError(f"{self.name}: cuts is {self.cuts}; use rising cuts inside the {bands} bands")
        return ranges

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "cuts": self.cuts}


@keras.saving.register_keras_serializable(package="asc_keras")
class ResidualNormalization(keras.Layer):
    """Compute shortcut * x + (x - mean) / deviation, for each example and band over its frames and channels.

    A recording device shifts each band by a constant, which this mostly takes off (Kim, Yang, Kim and Chang,
    DCASE 2021). There are no weights, and the variance divides by n - 1.

    Input and output: `(batch, bands, frames, channels)`.

    Args:
        shortcut: How much of the input is added back.
        epsilon: A small number that is added to the variance.
    """

    def __init__(self, *, shortcut: float = 0.1, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # Sums, and raw log-mels, need float32.
        self.shortcut = shortcut
        self.epsilon = epsilon

    def call(self, x: Any) -> Any:
        shape = ops.shape(x)
        _, bands, frames, channels = shape
        rows = ops.cast(ops.reshape(x, (-1, bands, frames * channels)), "float32")
        mean = ops.mean(rows, axis=2, keepdims=True)
        centred = rows - mean
        count = ops.cast(frames * channels, "float32")
        variance = ops.mean(centred * centred, axis=2, keepdims=True) * (count / ops.maximum(count - 1, 1))
        rows = centred * (ops.rsqrt(variance + self.epsilon) + self.shortcut) + mean * self.shortcut
        return ops.reshape(ops.cast(rows, self.compute_dtype), shape)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "shortcut": self.shortcut, "epsilon": self.epsilon}


@keras.saving.register_keras_serializable(package="asc_keras")
class SubSpectralNormalization(keras.Layer):
    """Give each of several equal ranges of bands its own batch normalisation (Chang et al., ICASSP 2021).

    Input and output: `(batch, bands, frames, channels)`.

    Args:
        ranges: The number of ranges. The bands must be a multiple of it.
        momentum: The momentum of the moving statistics.
        epsilon: A small number that is added to the variance.
    """

    def __init__(self, ranges: int = 4, *, momentum: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ranges = ranges
        self.momentum = momentum
        self.epsilon = epsilon
        self.norms = [
            FusedBatchNormalization(momentum=momentum, epsilon=epsilon, dtype=self.dtype_policy, name=f"norm{number}")
            for number in range(ranges)
        ]

    def build(self, input_shape: Shape) -> None:
        batch, bands, *rest = input_shape
        if not bands or bands % self.ranges:
            raise InputError(f"{self.name}: gets {bands} bands; give it a multiple of {self.ranges}")
        for norm in self.norms:
            norm.build((batch, bands // self.ranges, *rest))

    def call(self, x: Any, training: bool | None = None) -> Any:
        parts = ops.split(x, self.ranges, axis=1)
        normalized = [norm(part, training=training) for norm, part in zip(self.norms, parts, strict=True)]
        return ops.concatenate(normalized, axis=1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "ranges": self.ranges, "momentum": self.momentum, "epsilon": self.epsilon}

"""Cutting a spectrogram along frequency."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import keras

from asc_keras.common.errors import InputError
from asc_keras.layers.convolution import Shape


@keras.saving.register_keras_serializable(package="asc_keras")
class FrequencySplit(keras.Layer):
    """`(batch, bands, frames, channels)` to a list of contiguous ranges of bands.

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

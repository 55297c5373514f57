"""The Trident report's two residual blocks."""

from typing import Any

import keras
from keras import ops

from asc_keras.common.errors import InputError
from asc_keras.layers.attention import CBAM
from asc_keras.layers.convolution import DSCUnit, PointwiseConv2D, Shape


class _ResidualBlock(keras.Layer):
    """The settings and the parts that the two blocks share."""

    def __init__(
        self,
        filters: int,
        *,
        pool: bool = False,
        attention: bool = False,
        affine: bool = True,
        l2: float = 5e-4,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.pool = pool
        self.attention = attention
        self.affine = affine
        self.l2 = l2

    def _unit(self, name: str, input_shape: Shape) -> DSCUnit:
        unit = DSCUnit(self.filters, affine=self.affine, l2=self.l2, dtype=self.dtype_policy, name=name)
        unit.build(input_shape)
        return unit

    def _attention(self) -> keras.Layer:
        layer_class = CBAM if self.attention else keras.layers.Identity
        layer = layer_class(dtype=self.dtype_policy, name="attention")
        layer.build((None, None, None, self.filters))
        return layer

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, *image, _ = input_shape
        if self.pool:
            image = [None if size is None else size // 2 for size in image]
        return (batch, *image, self.filters)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "filters": self.filters,
            "pool": self.pool,
            "attention": self.attention,
            "affine": self.affine,
            "l2": self.l2,
        }


@keras.saving.register_keras_serializable(package="asc_keras")
class ResidualBlockA(_ResidualBlock):
    """Two `DSCUnit`s beside a shortcut without weights, which gains channels of zeros where it must.

    Input: `(batch, bands, frames, channels)`. Output: `(batch, bands, frames, filters)`, with half the bands and
    frames if it pools.

    Args:
        filters: The number of output channels, which is at least the number that come in.
        pool: Halve both axes first, by maxima on the main path and by means on the shortcut.
        attention: Put `CBAM` before the addition.
        affine: As for `DSCUnit`.
        l2: As for `DSCUnit`.
    """

    def build(self, input_shape: Shape) -> None:
        if (input_shape[-1] or 0) > self.filters:
            raise InputError(f"{self.name}: filters is {self.filters}; use at least {input_shape[-1]}")
        self.first = self._unit("first", input_shape)
        self.second = self._unit("second", self.compute_output_shape(input_shape))
        self.attend = self._attention()

    def call(self, x: Any, training: bool | None = None) -> Any:
        shortcut = x
        if self.pool:
            x = ops.max_pool(x, 2, strides=2)
            shortcut = ops.average_pool(shortcut, 2, strides=2)
        missing_channels = self.filters - shortcut.shape[-1]
        if missing_channels > 0:
            shortcut = ops.pad(shortcut, [(0, 0), (0, 0), (0, 0), (0, missing_channels)])
        x = self.first(x, training=training)
        x = self.second(x, training=training)
        return self.attend(x) + shortcut


@keras.saving.register_keras_serializable(package="asc_keras")
class ResidualBlockB(_ResidualBlock):
    """One `DSCUnit` beside a shortcut, which is a 1x1 convolution where the width changes.

    Input: `(batch, bands, frames, channels)`. Output: `(batch, bands, frames, filters)`, with half the bands and
    frames if it pools.

    Args:
        filters: The number of output channels.
        pool: Halve both axes by maxima, after the addition.
        attention: Put `CBAM` before the addition.
        affine: As for `DSCUnit`.
        l2: As for `DSCUnit`.
    """

    def build(self, input_shape: Shape) -> None:
        self.unit = self._unit("unit", input_shape)
        self.attend = self._attention()
        self.projection = None
        if input_shape[-1] != self.filters:
            self.projection = PointwiseConv2D(self.filters, l2=self.l2, dtype=self.dtype_policy, name="projection")
            self.projection.build(input_shape)

    def call(self, x: Any, training: bool | None = None) -> Any:
        shortcut = x if self.projection is None else self.projection(x, training=training)
        x = self.unit(x, training=training)
        x = self.attend(x) + shortcut
        return ops.max_pool(x, 2, strides=2) if self.pool else x

"""TF-SepNet (Cai, Zhang and Li, ICASSP 2024)."""

from typing import Annotated, Any

import keras
from keras import ops
from pydantic import Field

from asc_keras.layers import ChannelShuffle, ResidualNormalization
from asc_keras.layers.convolution import Shape
from asc_keras.models import ported
from asc_keras.models.registry import MODELS

# Each stage's width as a multiple of `filters`, its number of blocks, and whether a pool follows.
_STAGES = [(1, 2, True), (1.5, 2, True), (2, 2, True), (2.5, 3, False)]


@MODELS.register("tf_sepnet")
def tf_sepnet(
    input_shape: Shape = (512, 64, 1),
    num_classes: int = 10,
    *,
    filters: Annotated[int, Field(ge=4, multiple_of=4)] = 64,
) -> keras.Model:
    """Half of each block's channels look along frequency and half along time: 126,858 trainable values.

    Args:
        input_shape: `(bands, frames, channels)`. None frames take any length.
        num_classes: The number of classes.
        filters: The first stage's width.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.
    """
    inputs = keras.Input(input_shape, name="features")
    x = ported.unit(inputs, filters // 2, (3, 3), "stem1", strides=(2, 2))
    x = ported.unit(x, 2 * filters, (3, 3), "stem2", strides=(2, 2), depthwise=True)
    x = ResidualNormalization(name="stem_norm")(x)
    for stage, (factor, blocks, pool) in enumerate(_STAGES, 1):
        for block in range(1, blocks + 1):
            x = _block(x, int(factor * filters), f"stage{stage}_block{block}")
        x = ResidualNormalization(name=f"stage{stage}_norm")(x)
        if pool:
            x = keras.layers.MaxPooling2D(2)(x)
    logits = keras.layers.Conv2D(num_classes, 1, name="classes")(x)
    return keras.Model(inputs, ported.mean_to_probabilities(logits), name="tf_sepnet")


def _block(x: Any, filters: int, name: str) -> Any:
    if filters != x.shape[-1]:
        x = ported.unit(x, filters, (1, 1), f"{name}_transition")
    x = ChannelShuffle()(x)
    spectral, temporal = ops.split(x, 2, axis=-1)
    spectral = _path_along_axis(spectral, axis=1, size=(3, 1), name=f"{name}_spectral")
    temporal = _path_along_axis(temporal, axis=2, size=(1, 3), name=f"{name}_temporal")
    return keras.layers.Concatenate()([spectral, temporal])


def _path_along_axis(x: Any, *, axis: int, size: ported.Pair, name: str) -> Any:
    """Convolve along one axis, average over it, and add the result back at every position."""
    channels = x.shape[-1]
    y = ported.unit(x, channels, size, name, depthwise=True)
    y = ops.mean(y, axis=axis, keepdims=True)
    y = ported.unit(y, channels, (1, 1), f"{name}_mix")
    y = keras.layers.Dropout(0.1)(y)
    return keras.layers.Add()([x, y])

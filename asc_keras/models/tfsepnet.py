"""TF-SepNet (Cai, Zhang and Li, ICASSP 2024)."""

from typing import Annotated, Any

import keras
from keras import ops
from pydantic import Field

from asc_keras.layers import ChannelShuffle, ResidualNormalization
from asc_keras.layers.convolution import Shape
from asc_keras.models import ported
from asc_keras.models.registry import MODELS

_STAGES = [(1, 2, True), (1.5, 2, True), (2, 2, True), (2.5, 3, False)]  # Times `filters`, blocks, a pool after.


@MODELS.register("tf_sepnet")
def tf_sepnet(
    input_shape: Shape = (512, 64, 1),
    num_classes: int = 10,
    *,
    filters: Annotated[int, Field(ge=4, multiple_of=4)] = 64,
) -> keras.Model:
    """Half of each block's channels look along frequency and half along time: 126,858 trainable values."""
    inputs = keras.Input(input_shape, name="features")
    x = ported.unit(inputs, filters // 2, (3, 3), "stem1", strides=(2, 2))
    x = ported.unit(x, 2 * filters, (3, 3), "stem2", strides=(2, 2), depthwise=True)
    x = ResidualNormalization(name="stem_norm")(x)
    for stage, (factor, blocks, pool) in enumerate(_STAGES, 1):
        for block in range(1, blocks + 1):
            x = _block(x, int(factor * filters), f"stage{stage}_block{block}")
        x = ResidualNormalization(name=f"stage{stage}_norm")(x)
        x = keras.layers.MaxPooling2D(2)(x) if pool else x
    logits = keras.layers.Conv2D(num_classes, 1, name="classes")(x)
    return keras.Model(inputs, ported.mean_to_probabilities(logits), name="tf_sepnet")


def _block(x: Any, filters: int, name: str) -> Any:
    if filters != x.shape[-1]:
        x = ported.unit(x, filters, (1, 1), f"{name}_transition")
    spectral, temporal = ops.split(ChannelShuffle()(x), 2, axis=-1)
    halves = [_along(spectral, 1, (3, 1), f"{name}_spectral"), _along(temporal, 2, (1, 3), f"{name}_temporal")]
    return keras.layers.Concatenate()(halves)


def _along(x: Any, axis: int, size: ported.Pair, name: str) -> Any:
    y = ops.mean(ported.unit(x, x.shape[-1], size, name, depthwise=True), axis=axis, keepdims=True)
    y = ported.unit(y, x.shape[-1], (1, 1), f"{name}_mix")
    return keras.layers.Add()([x, keras.layers.Dropout(0.1)(y)])

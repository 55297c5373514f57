"""CP-Mobile (Schmid, Morocutti, Masoudian, Koutini and Widmer, DCASE 2023), the baseline of 2024 and 2025."""

from typing import Annotated, Any, Literal

import keras
from pydantic import Field, NonNegativeFloat, PositiveFloat

from asc_keras.layers import GlobalResponseNormalization
from asc_keras.layers.convolution import Shape
from asc_keras.models import ported
from asc_keras.models.registry import MODELS

_STAGE_OF_BLOCK = {1: 0, 2: 0, 3: 0, 4: 1, 5: 1, 6: 2}
_STRIDES_BY_YEAR_AND_BLOCK = {2023: {2: (2, 2), 4: (2, 1)}, 2024: {3: (1, 2), 4: (2, 1)}}


@MODELS.register("cp_mobile")
def cp_mobile(
    input_shape: Shape = (256, 65, 1),
    num_classes: int = 10,
    *,
    base_filters: Annotated[int, Field(ge=4)] = 32,
    multiplier: PositiveFloat = 1.8,
    expansion: PositiveFloat = 2.1,
    year: Literal[2023, 2024] = 2024,
    l2: NonNegativeFloat = 0.0,
) -> keras.Model:
    """CP-Mobile's six inverted bottlenecks. The defaults are the 2024 baseline's 61,148 trainable values.

    Args:
        input_shape: `(bands, frames, channels)`. None frames take any length.
        num_classes: The number of classes.
        base_filters: The first stage's width.
        multiplier: How much wider each of the three stages is than the last.
        expansion: How much wider a block is inside than its input.
        year: 2023 has that year's strides, and global response normalisation in each block.
        l2: The penalty on every kernel, which is half of PyTorch's `weight_decay`.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.
    """
    stem_filters = _round_width(base_filters)
    inputs = keras.Input(input_shape, name="features")
    x = ported.unit(inputs, stem_filters // 4, (3, 3), "stem1", strides=(2, 2), l2=l2)
    x = ported.unit(x, stem_filters, (3, 3), "stem2", strides=(2, 2), l2=l2)
    for number, stage in _STAGE_OF_BLOCK.items():
        filters = _round_width(base_filters * multiplier**stage)
        strides = _STRIDES_BY_YEAR_AND_BLOCK[year].get(number, (1, 1))
        x = _block(x, filters, expansion, strides, l2, f"block{number}")
        if year == 2023:
            x = GlobalResponseNormalization(name=f"block{number}_response")(x)
        x = keras.layers.ReLU()(x)
    x = ported.convolution(x, num_classes, (1, 1), "classes", l2=l2)
    x = ported.batch_norm(x, "classes", dtype="float32")
    return keras.Model(inputs, ported.mean_to_probabilities(x), name="cp_mobile")


def _block(x: Any, filters: int, expansion: float, strides: ported.Pair, l2: float, name: str) -> Any:
    inner = _round_width(expansion * x.shape[-1])
    y = ported.unit(x, inner, (1, 1), f"{name}_expand", l2=l2)
    y = ported.unit(y, inner, (3, 3), f"{name}_depthwise", strides=strides, depthwise=True, l2=l2)
    y = ported.unit(y, filters, (1, 1), f"{name}_project", relu=False, l2=l2)
    if filters != x.shape[-1]:
        return y
    if strides != (1, 1):
        x = keras.layers.ZeroPadding2D(1)(x)  # PyTorch counts the padding in the mean.
        x = keras.layers.AveragePooling2D(3, strides)(x)
    return keras.layers.Add()([y, x])


def _round_width(width: float) -> int:
    """Round to the nearest multiple of 8, or to the next one up if that would lose over a tenth."""
    nearest = max(int(width + 4) // 8 * 8, 8)
    return nearest + 8 if nearest < 0.9 * width else nearest

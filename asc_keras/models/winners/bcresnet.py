"""BC-ResNet-Mod (Kim, Yang, Kim and Chang), the winner of DCASE 2021 Task 1A."""

from typing import Any

import keras
from keras import ops
from pydantic import NonNegativeFloat, PositiveInt

from asc_keras.layers import ResidualNormalization, SubSpectralNormalization
from asc_keras.layers.convolution import Shape
from asc_keras.models import ported
from asc_keras.models.registry import MODELS

# Each stage's width as a multiple of `filters`, its number of blocks, and whether a pool follows.
_STAGES = [(1, 2, True), (1.5, 2, True), (2, 2, False), (2.5, 3, False)]


@MODELS.register("bc_resnet")
def bc_resnet(
    input_shape: Shape = (256, None, 1),
    num_classes: int = 10,
    *,
    filters: PositiveInt = 80,
    l2: NonNegativeFloat = 0.0,
) -> keras.Model:
    """Broadcast residual blocks with residual normalisation: 314,640 trainable values.

    Args:
        input_shape: `(bands, frames, channels)`. The bands must be a multiple of 32. None frames take any length.
        num_classes: The number of classes.
        filters: The first stage's width, which the paper calls c.
        l2: The penalty on every kernel, which is half of PyTorch's `weight_decay`.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.
    """
    inputs = keras.Input(input_shape, name="features")
    x = ResidualNormalization(name="input_norm")(inputs)
    x = ported.convolution(x, 2 * filters, (5, 5), "stem", strides=(2, 2), l2=l2)
    x = ResidualNormalization(name="stem_norm")(x)
    for stage, (factor, blocks, pool) in enumerate(_STAGES, 1):
        for block in range(1, blocks + 1):
            x = _block(x, int(factor * filters), l2, f"stage{stage}_block{block}")
        x = ResidualNormalization(name=f"stage{stage}_norm")(x)
        if pool:
            x = keras.layers.MaxPooling2D(2)(x)
    logits = ported.convolution(x, num_classes, (1, 1), "classes", l2=l2)
    return keras.Model(inputs, ported.mean_to_probabilities(logits), name="bc_resnet")


def _block(x: Any, filters: int, l2: float, name: str) -> Any:
    is_transition = filters != x.shape[-1]
    if is_transition:
        x = ported.unit(x, filters, (1, 1), f"{name}_transition", l2=l2)
    spectral = ported.convolution(x, filters, (3, 1), f"{name}_spectral", depthwise=True, l2=l2)
    spectral = SubSpectralNormalization(name=f"{name}_spectral_norm")(spectral)
    temporal = ops.mean(spectral, axis=1, keepdims=True)
    temporal = ported.unit(temporal, filters, (1, 3), f"{name}_temporal", relu=False, depthwise=True, l2=l2)
    temporal = keras.layers.Activation("swish")(temporal)
    temporal = ported.convolution(temporal, filters, (1, 1), f"{name}_mix", l2=l2)
    temporal = keras.layers.SpatialDropout2D(0.1)(temporal)
    terms = [spectral, temporal] if is_transition else [spectral, temporal, x]
    x = keras.layers.Add()(terms)
    return keras.layers.ReLU()(x)

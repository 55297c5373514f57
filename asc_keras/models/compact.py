"""The network of the `small_data` experiment."""

import keras
from keras import ops

from asc_keras.common.settings import Share
from asc_keras.layers import FusedBatchNormalization
from asc_keras.layers.convolution import Shape, he_kernel
from asc_keras.models.band_statistics import band_statistics
from asc_keras.models.registry import MODELS, Widths


@MODELS.register("compact_cnn")
def compact_cnn(
    input_shape: Shape = (64, None, 1),
    num_classes: int = 10,
    *,
    filters: Widths = (16, 32, 48, 64, 96),
    contrast: bool = True,
    dropout: Share = 0.2,
    statistics: bool = False,
) -> keras.Model:
    """Build five dense 3x3 convolutions for unscaled log-mels, which fit 128 KB in int8.

    Separable ones would hold more layers in the same bytes, but are slower both to train and to run.

    Args:
        input_shape: `(bands, frames, 1)`.
        num_classes: The number of probabilities that the model gives.
        filters: Each convolution's width. All but the last halve the map.
        contrast: Also show the network each band less its mean over time, which no device changes.
        dropout: The share of the pooled values that training drops.
        statistics: Also give the head each band's mean and deviation over time, which tell scenes apart.
    """
    inputs = keras.Input(input_shape, name="features")
    x = inputs * 0.25  # Log-mels spread over about four units, and their contrast over two.
    if contrast:
        x = ops.concatenate([x, 2 * (x - ops.mean(x, axis=2, keepdims=True))], axis=-1)
    for number, width in enumerate(filters, 1):
        x = keras.layers.Conv2D(width, 3, 2 if number == 1 else 1, "same", **he_kernel(0), name=f"conv{number}")(x)
        if 1 < number < len(filters):  # Ahead of the normalisation, which then has a quarter of the work.
            x = keras.layers.MaxPooling2D(2, padding="same")(x)
        x = keras.layers.ReLU()(FusedBatchNormalization(momentum=0.9, name=f"norm{number}")(x))
    over_time = ops.mean(ops.cast(x, "float32"), axis=1)
    x = ops.mean(over_time, axis=1) + ops.max(over_time, axis=1)  # A scene is in the mean, an event in the maximum.
    x = keras.layers.Dropout(dropout, dtype="float32")(x)
    if statistics:  # They come last, so that a head that was trained without them can be started from.
        x = ops.concatenate([x, 4 * band_statistics(inputs)], axis=1)
    outputs = keras.layers.Dense(num_classes, "softmax", dtype="float32", name="probabilities")(x)
    return keras.Model(inputs, outputs, name="compact_cnn")

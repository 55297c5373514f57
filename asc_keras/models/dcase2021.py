"""The organisers' small CNN, the baseline of DCASE 2021 Task 1A and of DCASE 2022 Task 1."""

import keras

from asc_keras.common.errors import InputError
from asc_keras.layers import FusedBatchNormalization
from asc_keras.layers.convolution import Shape
from asc_keras.models.registry import MODELS


@MODELS.register("dcase2021_baseline")
def dcase2021_baseline(input_shape: Shape = (40, 500, 1), num_classes: int = 10) -> keras.Model:
    """Three convolutions and two dense layers, for 10 s: 46,246 values."""
    return _cnn(input_shape, num_classes, "dcase2021_baseline")


@MODELS.register("dcase2022_baseline")
def dcase2022_baseline(input_shape: Shape = (40, 51, 1), num_classes: int = 10) -> keras.Model:
    """The same network for 1 s."""
    return _cnn(input_shape, num_classes, "dcase2022_baseline")


def _cnn(input_shape: Shape, num_classes: int, name: str) -> keras.Model:
    bands, frames, _ = input_shape
    if (frames or 0) < 5 or (bands or 0) < 20:
        raise InputError(f"{name} takes a fixed size from 20 bands and 5 frames up; set training.crop_fraction to 1")
    x = inputs = keras.Input(input_shape, name="features")
    for number, (filters, pool) in enumerate([(16, None), (16, (5, 5)), (32, (4, (frames or 0) // 5))], 1):
        x = keras.layers.Conv2D(filters, 7, padding="same", name=f"conv{number}")(x)
        x = keras.layers.ReLU()(FusedBatchNormalization(name=f"norm{number}")(x))
        if pool:
            x = keras.layers.Dropout(0.3)(keras.layers.MaxPooling2D(pool)(x))
    x = keras.layers.Dense(100, "relu", kernel_initializer="random_uniform", name="dense")(keras.layers.Flatten()(x))
    classes = keras.layers.Dense(
        num_classes, "softmax", kernel_initializer="random_uniform", dtype="float32", name="classes"
    )
    return keras.Model(inputs, classes(keras.layers.Dropout(0.3)(x)), name=name)

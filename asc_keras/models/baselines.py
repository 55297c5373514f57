"""The organisers' baselines of DCASE 2020 to 2022. Their baseline of 2024 and 2025 is CP-Mobile."""

import keras

from asc_keras.common.errors import InputError
from asc_keras.layers import FusedBatchNormalization
from asc_keras.layers.convolution import Shape
from asc_keras.models.registry import MODELS


@MODELS.register("dcase2020_baseline")
def dcase2020_baseline(input_shape: Shape = (512, None, 1), num_classes: int = 10) -> keras.Model:
    """Two dense layers that classify each frame of embeddings; the frames' probabilities are averaged.

    Args:
        input_shape: `(values, frames, channels)` of the embeddings. None frames take any length.
        num_classes: The number of classes.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.
    """
    inputs = keras.Input(input_shape, name="features")
    x = keras.layers.Permute((2, 1, 3))(inputs)
    x = keras.layers.Reshape((-1, x.shape[2] * x.shape[3]))(x)  # (batch, frames, values)
    x = _hidden_layer(512, "dense512")(x)
    x = _hidden_layer(128, "dense128")(x)
    x = _class_layer(num_classes)(x)
    outputs = keras.layers.GlobalAveragePooling1D(dtype="float32", name="probabilities")(x)
    return keras.Model(inputs, outputs, name="dcase2020_baseline")


@MODELS.register("dcase2021_baseline")
def dcase2021_baseline(input_shape: Shape = (40, 500, 1), num_classes: int = 10) -> keras.Model:
    """Three convolutions and two dense layers, for 10 s: 46,246 values.

    Args:
        input_shape: `(bands, frames, channels)`, all fixed, with at least 20 bands and 5 frames.
        num_classes: The number of classes.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.
    """
    return _small_cnn(input_shape, num_classes, "dcase2021_baseline")


@MODELS.register("dcase2022_baseline")
def dcase2022_baseline(input_shape: Shape = (40, 51, 1), num_classes: int = 10) -> keras.Model:
    """The same network for 1 s.

    The arguments and the result are those of `dcase2021_baseline`.
    """
    return _small_cnn(input_shape, num_classes, "dcase2022_baseline")


def _small_cnn(input_shape: Shape, num_classes: int, name: str) -> keras.Model:
    bands, frames, _ = input_shape
    if bands is None or frames is None or bands < 20 or frames < 5:
        raise InputError(f"{name} takes a fixed size from 20 bands and 5 frames up; set training.crop_fraction to 1")
    inputs = keras.Input(input_shape, name="features")
    x = inputs
    for number, (filters, pool_size) in enumerate([(16, None), (16, (5, 5)), (32, (4, frames // 5))], 1):
        x = keras.layers.Conv2D(filters, 7, padding="same", name=f"conv{number}")(x)
        x = FusedBatchNormalization(name=f"norm{number}")(x)
        x = keras.layers.ReLU()(x)
        if pool_size is not None:
            x = keras.layers.MaxPooling2D(pool_size)(x)
            x = keras.layers.Dropout(0.3)(x)
    x = keras.layers.Flatten()(x)
    x = _hidden_layer(100, "dense")(x)
    classify = _class_layer(num_classes)  # Layers draw their seeds as they are made, so this order fixes the weights.
    x = keras.layers.Dropout(0.3)(x)
    return keras.Model(inputs, classify(x), name=name)


def _hidden_layer(units: int, name: str) -> keras.Layer:
    return keras.layers.Dense(units, "relu", kernel_initializer="random_uniform", name=name)


def _class_layer(num_classes: int) -> keras.Layer:
    return keras.layers.Dense(
        num_classes, "softmax", kernel_initializer="random_uniform", dtype="float32", name="classes"
    )

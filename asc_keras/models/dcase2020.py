"""The baseline of DCASE 2020 Task 1A."""

import keras

from asc_keras.layers.convolution import Shape
from asc_keras.models.registry import MODELS


@MODELS.register("dcase2020_baseline")
def dcase2020_baseline(input_shape: Shape = (512, None, 1), num_classes: int = 10) -> keras.Model:
    """Two dense layers that classify each frame of embeddings; the frames' probabilities are averaged."""
    inputs = keras.Input(input_shape, name="features")
    x = keras.layers.Permute((2, 1, 3))(inputs)
    x = keras.layers.Reshape((-1, x.shape[2] * x.shape[3]))(x)  # (batch, frames, values)
    for units in (512, 128):
        x = keras.layers.Dense(units, "relu", kernel_initializer="random_uniform", name=f"dense{units}")(x)
    x = keras.layers.Dense(
        num_classes, "softmax", kernel_initializer="random_uniform", dtype="float32", name="classes"
    )(x)
    outputs = keras.layers.GlobalAveragePooling1D(dtype="float32", name="probabilities")(x)
    return keras.Model(inputs, outputs, name="dcase2020_baseline")

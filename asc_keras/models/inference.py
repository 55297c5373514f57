"""Fast inference through a plain chain of layers, such as an embedding network."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops


def folded_chain(model: keras.Model, dtype: str = "float32") -> Callable[[np.ndarray], np.ndarray]:
    """Return the model as a function of a batch, with each normalisation folded into the convolution before it.

    A convolution, its bias and its ReLU then run as one kernel.

    Args:
        model: A model in which each layer feeds only the next, and every convolution has a bias.
        dtype: The type in which the convolutions compute. The result is float32.
    """
    import tensorflow as tf

    steps: list[Callable[[Any], Any]] = []
    remaining = list(model.layers[1:])
    while remaining:
        layer = remaining.pop(0)
        if not isinstance(layer, keras.layers.Conv2D):
            steps.append(layer.call)  # Calling the layer itself would cast back to float32.
            continue
        kernel, bias = layer.get_weights()
        if remaining and isinstance(remaining[0], keras.layers.BatchNormalization):
            kernel, bias = _fold(remaining.pop(0), kernel, bias)
        steps.append(partial(_convolve, layer, ops.cast(kernel, dtype), ops.cast(bias, dtype)))

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape)], autograph=False)
    def forward(x: Any) -> Any:
        for step in steps:
            x = step(x)
        return ops.cast(x, "float32")

    return lambda batch: forward(batch).numpy()


def _fold(norm: keras.layers.BatchNormalization, kernel: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gamma, beta, mean, variance = norm.get_weights()
    scale = gamma / np.sqrt(variance + norm.epsilon)
    return kernel * scale, (bias - mean) * scale + beta


def _convolve(layer: keras.layers.Conv2D, kernel: Any, bias: Any, x: Any) -> Any:
    import tensorflow as tf

    # TensorFlow fuses a bias_add, but not Keras' reshape and addition.
    y = tf.nn.conv2d(tf.cast(x, kernel.dtype), kernel, layer.strides, layer.padding.upper())
    return layer.activation(tf.nn.bias_add(y, bias))

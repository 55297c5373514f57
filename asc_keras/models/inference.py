"""Fast inference through a plain chain of layers, such as an embedding network."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops


def folded_chain(model: keras.Model, dtype: str = "float32") -> Callable[[np.ndarray], np.ndarray]:
    """The model as a function of a batch, with each normalisation folded into the convolution before it.

    A convolution, its bias and its ReLU then run as one kernel, in `dtype`.
    """
    import tensorflow as tf

    steps: list[Callable[[Any], Any]] = []
    layers = model.layers[1:]
    for before, layer, after in zip([None, *layers], layers, [*layers[1:], None], strict=False):
        if isinstance(layer, keras.layers.Conv2D):
            kernel, bias = layer.get_weights()
            if isinstance(after, keras.layers.BatchNormalization):
                gamma, beta, mean, variance = after.get_weights()
                scale = gamma / np.sqrt(variance + after.epsilon)
                kernel, bias = kernel * scale, (bias - mean) * scale + beta
            steps.append(partial(_convolve, layer, ops.cast(kernel, dtype), ops.cast(bias, dtype)))
        elif not (isinstance(layer, keras.layers.BatchNormalization) and isinstance(before, keras.layers.Conv2D)):
            steps.append(layer.call)  # Calling the layer itself would cast back to float32.

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape)], autograph=False)
    def forward(x: Any) -> Any:
        for step in steps:
            x = step(x)
        return ops.cast(x, "float32")

    return lambda batch: forward(batch).numpy()


def _convolve(layer: keras.layers.Conv2D, kernel: Any, bias: Any, x: Any) -> Any:
    import tensorflow as tf

    # TensorFlow fuses a bias_add, but not Keras' reshape and addition.
    y = tf.nn.conv2d(tf.cast(x, kernel.dtype), kernel, layer.strides, layer.padding.upper())
    return layer.activation(tf.nn.bias_add(y, bias))

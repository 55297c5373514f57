"""Any model's inference as a TensorFlow graph."""

from typing import Any

import keras

from asc_keras.common.errors import InputError


def traced(model: keras.Model, input_shape: tuple[int, ...]) -> Any:
    """A concrete `tf.function` of a batch of one example.

    Raises:
        InputError: If the model cannot take that shape.
    """
    import tensorflow as tf

    forward = tf.function(lambda x: model(x, training=False), autograph=False)
    try:
        return forward.get_concrete_function(tf.TensorSpec((1, *input_shape)))
    except ValueError:
        built_for = model.input_shape[1:]
        remedy = "make it longer" if None in built_for else "use that shape"
        raise InputError(
            f"{model.name}, built for {built_for}, cannot take an input of {input_shape}; {remedy}"
        ) from None

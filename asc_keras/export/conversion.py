"""TensorFlow's converter."""

import keras
import tensorflow as tf

from asc_keras import tflite
from asc_keras.common.errors import InputError
from asc_keras.common.progress import hushed
from asc_keras.complexity import Precision


def convert(model: keras.Model, input_shape: tuple[int, ...], precision: Precision) -> tflite.Graph:
    """The model's inference graph for one example, in built-in operators."""
    forward = tf.function(lambda x: model(x, training=False), autograph=False)
    try:
        traced = forward.get_concrete_function(tf.TensorSpec((1, *input_shape)))
    except ValueError:
        raise InputError(f"input_shape is {input_shape}; the model takes {model.input_shape[1:]}") from None
    with hushed():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
        if precision == "float16":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_types = [tf.float16]
        graph = tflite.parse(converter.convert())
    graph.metadata = {name: data for name, data in graph.metadata.items() if name == "min_runtime_version"}
    return graph

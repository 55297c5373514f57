"""TensorFlow's converter."""

import keras
import tensorflow as tf

from asc_keras import tflite
from asc_keras.common.progress import hushed
from asc_keras.complexity import Precision
from asc_keras.models.tracing import traced


def convert(model: keras.Model, input_shape: tuple[int, ...], precision: Precision) -> tflite.Graph:
    """The model's inference graph for one example, in built-in operators."""
    forward = traced(model, input_shape)
    with hushed():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([forward])
        if precision == "float16":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_types = [tf.float16]
        graph = tflite.parse(converter.convert())
    graph.metadata = {name: data for name, data in graph.metadata.items() if name == "min_runtime_version"}
    return graph

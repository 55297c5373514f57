"""Read, run, compare and write `.tflite` files, without TensorFlow."""

from asc_keras.tflite.comparing import have_same_weights
from asc_keras.tflite.graph import ABSENT, Graph, Operator, Tensor
from asc_keras.tflite.interpreter import Interpreter
from asc_keras.tflite.reading import metadata, parse, read
from asc_keras.tflite.writing import serialize

__all__ = [
    "ABSENT",
    "Graph",
    "Interpreter",
    "Operator",
    "Tensor",
    "have_same_weights",
    "metadata",
    "parse",
    "read",
    "serialize",
]

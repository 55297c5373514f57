"""TensorFlow's converter."""

import re
from typing import Any

import tensorflow as tf

import asc_keras
from asc_keras import tflite
from asc_keras.common.errors import InputError

RUNTIME_VERSION = "min_runtime_version"

_VERSION_OF_OUR_OPERATORS = b"1.15.0"  # What the passes and both ways of storing weights need.


def convert(function: Any) -> tflite.Graph:
    """A concrete `tf.function` as a float32 graph of built-in operators."""
    try:
        content = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    except Exception as error:  # The converter's own error class is private.
        if type(error).__name__ != "ConverterError":
            raise
        names = ", ".join(dict.fromkeys(re.findall(r"'tf\.(\w+)' op", str(error)))) or "one of its operations"
        raise InputError(f"TFLite has no built-in operator for {names}; build the model without that") from None
    graph = tflite.parse(content)
    graph.metadata = {
        RUNTIME_VERSION: latest(graph.metadata[RUNTIME_VERSION].rstrip(b"\0"), _VERSION_OF_OUR_OPERATORS),
        "converter": f"asc-keras {asc_keras.__version__}, TensorFlow {tf.__version__}".encode(),
    }
    return graph


def latest(*versions: bytes) -> bytes:
    return max(versions, key=lambda version: [int(part) for part in re.findall(rb"\d+", version)])

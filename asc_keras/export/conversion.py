"""Calling TensorFlow's converter."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tensorflow as tf

import asc_keras
from asc_keras import tflite
from asc_keras.common.errors import InputError

RUNTIME_VERSION = "min_runtime_version"

_VERSION_OF_OUR_OPERATORS = b"1.15.0"  # What the passes and both ways of storing weights need.

_converter_lock = threading.Lock()  # The converter collects its errors in one place for the whole process.


def convert(function: Any) -> tflite.Graph:
    """Return a concrete `tf.function` as a float32 graph of built-in operators.

    Raises:
        InputError: If TFLite has no built-in operator for one of its operations.
    """
    try:
        with _converter_lock, _without_absl_messages():
            content = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    except Exception as error:  # The converter's own error class is private.
        if type(error).__name__ != "ConverterError":
            raise
        operations = dict.fromkeys(re.findall(r"'tf\.(\w+)' op", str(error)))
        names = ", ".join(operations) or "one of its operations"
        raise InputError(f"TFLite has no built-in operator for {names}; build the model without that") from None
    graph = tflite.parse(content)
    graph.metadata = {RUNTIME_VERSION: latest(graph.metadata[RUNTIME_VERSION], _VERSION_OF_OUR_OPERATORS)}
    graph.description = f"asc-keras {asc_keras.__version__}, TensorFlow {tf.__version__}"
    return graph


def latest(*versions: bytes) -> bytes:
    """Return the latest of several runtime versions, with the one closing NUL that TFLite asks for."""
    version = max(versions, key=_version_numbers)
    return version.rstrip(b"\0") + b"\0"


def _version_numbers(version: bytes) -> list[int]:
    return [int(number) for number in re.findall(rb"\d+", version)]


@contextmanager
def _without_absl_messages() -> Iterator[None]:
    """Drop what this thread logs through absl, which is the converter's advice on its own arguments.

    When absl logs and the root logger has no handler, it adds one for good. So the handler that Python uses in that
    case stands in until the block ends.
    """
    this_thread = threading.get_ident()

    def is_from_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != this_thread

    absl_logger = logging.getLogger("absl")
    absl_logger.addFilter(is_from_another_thread)
    stand_in = logging.lastResort or logging.NullHandler()
    needs_stand_in = not logging.root.handlers
    if needs_stand_in:
        logging.root.addHandler(stand_in)
    try:
        yield
    finally:
        absl_logger.removeFilter(is_from_another_thread)
        if needs_stand_in:
            logging.root.removeHandler(stand_in)

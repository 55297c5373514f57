"""Tracing any model's inference as a TensorFlow graph."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

from asc_keras.common.errors import InputError, argument

_tracing_lock = threading.RLock()  # Tracing changes the layers' dtype policies for a moment.


def traced(model: keras.Model, input_shape: tuple[int, ...] | None) -> Any:
    """Return a concrete float32 `tf.function` from the model's inputs, for a batch of one, to a list of its outputs.

    Args:
        model: Any Keras model.
        input_shape: The shape of the model's only input, without the batch, where the model leaves it open.

    Raises:
        InputError: If the model cannot take that shape.
    """
    import tensorflow as tf

    declared = getattr(model, "inputs", None) or []  # A subclassed model declares none.
    declared_shapes = [tuple(tensor.shape[1:]) for tensor in declared]
    shapes = [tuple(input_shape)] if input_shape and len(declared) <= 1 else declared_shapes
    if not shapes or any(None in shape for shape in shapes):
        raise InputError(
            f"{model.name} leaves its input's size open; pass {argument('input_shape', '--seconds')} to fix every size"
        )
    dtypes = ["float32" if "float" in tensor.dtype else tensor.dtype for tensor in declared] or ["float32"]
    specs = [tf.TensorSpec((1, *shape), dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]

    def forward(*inputs: Any) -> list[Any]:
        structured = keras.tree.pack_sequence_as(model.input, inputs) if len(inputs) > 1 else inputs[0]
        return keras.tree.flatten(model(structured, training=False))

    try:
        with _tracing_lock, _in_float32(model):
            return tf.function(forward, autograph=False).get_concrete_function(*specs)
    except ValueError:
        remedy = _remedy_for_shape(shapes[0], declared_shapes[0] if declared else None)
        raise InputError(f"{model.name} cannot take an input of {shapes[0]}; {remedy}") from None


def filled(shape: tuple[int | None, ...], features: tuple[int, ...]) -> tuple[int, ...]:
    """Return a model's input shape with its open sizes taken from the features' `(bands, frames, channels)`."""
    if len(shape) != len(features):  # The model takes something else, whose open axis is probably time.
        frames = features[1]
        return tuple(size or frames for size in shape)
    return tuple(size or default for size, default in zip(shape, features, strict=True))


def all_layers(model: keras.Model) -> list[keras.Layer]:
    """Return the model and every layer inside it, at any depth."""
    return model._flatten_layers()  # Keras has no public way into a custom layer's own layers.


def _remedy_for_shape(shape: tuple[int, ...], declared: tuple[int | None, ...] | None) -> str:
    if declared is None:
        return "it takes another shape, without the batch"
    fits = len(shape) == len(declared) and filled(declared, shape) == shape
    return "make it longer" if fits else f"it takes {declared}, without the batch"


@contextmanager
def _in_float32(model: keras.Model) -> Iterator[None]:
    mixed = [(layer, layer.dtype_policy) for layer in all_layers(model) if layer.dtype_policy.name.startswith("mixed")]
    for layer, _ in mixed:
        layer.dtype_policy = "float32"
    try:
        yield
    finally:
        for layer, policy in mixed:
            layer.dtype_policy = policy

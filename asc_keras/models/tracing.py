"""Any model's inference as a TensorFlow graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

from asc_keras.common.errors import InputError


def traced(model: keras.Model, input_shape: tuple[int, ...] | None) -> Any:
    """A concrete float32 `tf.function` from the inputs, for a batch of one, to a list of the outputs.

    Args:
        input_shape: The shape of the model's only input, without the batch, where the model leaves it open.

    Raises:
        InputError: If the model cannot take that shape.
    """
    import tensorflow as tf

    declared = getattr(model, "inputs", None) or []  # A subclassed model declares none.
    built_for = [tuple(each.shape[1:]) for each in declared]
    shapes = [tuple(input_shape)] if input_shape and len(declared) <= 1 else built_for
    if not shapes or any(None in shape for shape in shapes):
        raise InputError(f"{model.name} leaves its input's size open; pass input_shape with every size fixed")
    dtypes = [each.dtype if "float" not in each.dtype else "float32" for each in declared] or ["float32"]

    def forward(*inputs: Any) -> list[Any]:
        structured = keras.tree.pack_sequence_as(model.input, inputs) if len(inputs) > 1 else inputs[0]
        return keras.tree.flatten(model(structured, training=False))

    specs = [tf.TensorSpec((1, *shape), dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    try:
        with _in_float32(model):
            return tf.function(forward, autograph=False).get_concrete_function(*specs)
    except ValueError:
        takes = built_for[0] if built_for else ()
        fits = len(takes) == len(shapes[0]) and all(
            size in (None, got) for size, got in zip(takes, shapes[0], strict=True)
        )
        remedy = "make it longer" if fits else f"it takes {takes or 'another shape'}, without the batch"
        raise InputError(f"{model.name} cannot take an input of {shapes[0]}; {remedy}") from None


def filled(shape: tuple[int | None, ...], features: tuple[int, ...]) -> tuple[int, ...]:
    """A model's input shape, with its open sizes from the features' `(bands, frames, channels)`."""
    if len(shape) != len(features):
        return tuple(size or features[1] for size in shape)
    return tuple(size or other for size, other in zip(shape, features, strict=True))


def all_layers(model: keras.Model) -> list[keras.Layer]:
    return model._flatten_layers()  # Keras has no public way into a custom layer's own layers.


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

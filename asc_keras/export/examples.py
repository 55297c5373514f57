"""The inputs on which a file is calibrated and checked."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from asc_keras.common.errors import InputError, argument
from asc_keras.tflite import Tensor

Arrays = list[np.ndarray]
"""One array for each input or output of a model, with a batch of one."""

_NOISE_LEVELS = (1, 0.1, 0)


def example_batches(examples: Iterable[Any] | None, inputs: Sequence[Tensor]) -> list[Arrays]:
    """Return each example as a batch of one for these inputs. Without examples, return seeded noise and zeros."""
    if examples is None:
        rng = np.random.default_rng(0)
        return [[_noise(tensor, level, rng) for tensor in inputs] for level in _NOISE_LEVELS]
    batches = [_as_batch(example, inputs) for example in examples]
    if not batches:
        raise _wrong_examples(inputs)
    return batches


def _noise(tensor: Tensor, level: float, rng: np.random.Generator) -> np.ndarray:
    if tensor.dtype.kind != "f":  # Integers may be indices, and zero is the only one that is sure to be valid.
        return np.zeros(tensor.shape, tensor.dtype)
    return (level * rng.standard_normal(tensor.shape)).astype(tensor.dtype)


def _as_batch(example: Any, inputs: Sequence[Tensor]) -> Arrays:
    arrays = list(example) if len(inputs) > 1 else [example]
    if [np.shape(array) for array in arrays] != [tensor.shape[1:] for tensor in inputs]:
        raise _wrong_examples(inputs)
    return [np.asarray(array, tensor.dtype)[np.newaxis] for array, tensor in zip(arrays, inputs, strict=True)]


def _wrong_examples(inputs: Sequence[Tensor]) -> InputError:
    shapes = " and ".join(str(tensor.shape[1:]) for tensor in inputs)
    return InputError(f"{argument('examples')} must be one or more inputs of {shapes}")

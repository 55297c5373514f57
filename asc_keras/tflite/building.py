"""Small helpers for making operators and reading quantised tensors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from asc_keras.tflite.graph import Tensor


def index_constant(values: ArrayLike) -> Tensor:
    """Return an int32 constant, such as a shape or a list of axes."""
    array = np.array(values, np.int32)
    return Tensor(array.shape, array.dtype, array)


def stored_zero(tensor: Tensor) -> int:
    """Return the value that stands for zero in an activation."""
    return 0 if tensor.quantization is None else int(tensor.quantization.zeroPoint[0])


def real_values_of(tensor: Tensor) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that gives the real numbers for which an activation's stored values stand."""
    if tensor.quantization is None:
        return np.asarray
    zero, scale = np.array(stored_zero(tensor), np.float32), np.array(tensor.quantization.scale[0])
    return lambda stored: (stored.astype(np.float32, copy=False) - zero) * scale

"""Small helpers for making operators and reading quantised tensors."""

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


def real_values(tensor: Tensor, stored: np.ndarray) -> np.ndarray:
    """Return the real numbers that an activation's stored values stand for."""
    if tensor.quantization is None:
        return stored
    return (stored.astype(np.float32) - stored_zero(tensor)) * tensor.quantization.scale[0]

"""Reading `.npy` files of numbers, without running any code that they hold."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike

SUFFIX = ".npy"


def open_npy(path: PathLike) -> np.ndarray:
    """Return a file's array, whose values are read from the disk only when they are used.

    Raises:
        InputError: Naming the file, if it is missing or damaged, or holds anything but real numbers.
    """
    if Path(path).suffix.lower() != SUFFIX:
        raise InputError(f"{path}: is not a {SUFFIX} file, and the features are arrays; give one from numpy.save")
    try:
        # A header that claims more than the file holds is refused here, before any memory is taken.
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (ValueError, OverflowError, SyntaxError, TokenError, TypeError):
        raise InputError(
            f"{path}: is damaged, or holds Python objects; save one array of numbers with numpy.save"
        ) from None
    return checked(array, path)


def checked(array: np.ndarray, path: PathLike) -> np.ndarray:
    """Return the array, or raise an `InputError` that names `path` unless it holds some real numbers."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: holds values of type {array.dtype.name}; use real numbers")
    if array.size == 0 or array.ndim == 0:
        raise InputError(f"{path}: has the shape {array.shape}, and so no features; compute them again")
    return array


def to_finite_floats(values: np.ndarray, path: PathLike) -> np.ndarray:
    """Return a float32 copy of values from the file at `path`, or raise an `InputError` if any is not finite."""
    with np.errstate(over="ignore"):
        floats = np.array(values, np.float32, order="C")
    not_finite = floats.size - np.count_nonzero(np.isfinite(floats))
    if not_finite:
        raise InputError(
            f"{path}: {not_finite:,} of its {floats.size:,} values are NaN or infinite; "
            "compute it again, with a small offset inside any logarithm"
        )
    return floats

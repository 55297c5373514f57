"""Telling whether two files are exports of one trained model.

Exporting rounds a kernel, and may scale its input and output channels. Nothing else of the kernel changes, whereas
training moves each value by itself. So two kernels are the same if such scales bring one within rounding of the other.
An int8 file may also have last kernels that were fitted again. It names them, and they may lie a little further away.
"""

from dataclasses import dataclass

import numpy as np

from asc_keras.tflite.graph import Graph, Tensor
from asc_keras.tflite.reading import parse

REFITTED_KERNELS = "asc_keras.refitted"
"""The metadata entry with the positions of their operators. These count from the end, as a front end may come first."""

LARGEST_REFIT_STEPS = 2
"""How far such a kernel may move: the root mean square, in rounding steps."""

_FLOAT16_LEVELS = 1024  # Between one power of two and the next.
_FLOAT16_SMALLEST_STEP = 2.0**-24
_FITTING_ROUNDS = 50
_LARGEST_MEAN_SQUARE = 0.25  # In squared rounding steps. Rounding alone gives at most 1/12.


@dataclass(frozen=True, eq=False)
class _Kernel:
    """A kernel as `(outputs, taps, inputs)`, in which each output channel is scaled to a rounding step of 1."""

    values: np.ndarray
    is_int8: bool
    is_refitted: bool = False


def have_same_weights(content: bytes, other: bytes) -> bool:
    """Return whether two `.tflite` files hold the same trained model, in any precision and input form.

    The kernels of convolutions and dense layers are compared. Models whose kernels differ by less than a file's
    rounding, which in int8 is about 1% of a typical weight, cannot be told apart. In a last layer that an int8 export
    has fitted again, it is about 5%.

    Args:
        content: The bytes of one file.
        other: The bytes of the other.

    Raises:
        InputError: If either file is damaged.
    """
    if content == other:
        return True
    kernels = _kernels(parse(content))
    other_kernels = _kernels(parse(other))
    unmatched, other_unmatched = [], list(other_kernels)
    for kernel in kernels:
        match = next((candidate for candidate in other_unmatched if _are_same(kernel, candidate)), None)
        if match is None:
            unmatched.append(kernel)
        else:
            other_unmatched.remove(match)

    # Some rewrites add or merge small kernels in one file only. Two left over with one shape are a real difference.
    if {kernel.values.shape for kernel in unmatched} & {kernel.values.shape for kernel in other_unmatched}:
        return False
    return _size(unmatched + other_unmatched) < _size(kernels + other_kernels) / 2


def _size(kernels: list[_Kernel]) -> int:
    return sum(kernel.values.size for kernel in kernels)


def _kernels(graph: Graph) -> list[_Kernel]:
    stored_as: dict[Tensor, Tensor] = {}
    refitted_positions = graph.metadata.get(REFITTED_KERNELS, b"").split()
    kernels = []
    operators = graph.operators[graph.front_end_operators :]
    for position, operator in enumerate(operators, start=-len(operators)):
        if operator.kind == "DEQUANTIZE":
            stored_as[operator.outputs[0]] = operator.inputs[0]
        elif operator.kind in ("CONV_2D", "FULLY_CONNECTED"):
            tensor = stored_as.get(operator.inputs[1], operator.inputs[1])
            if tensor.values is not None and tensor.values.shape == tensor.shape:
                is_refitted = str(position).encode() in refitted_positions
                kernels.append(_in_rounding_steps(tensor.values, is_refitted))
    return kernels


def _in_rounding_steps(stored: np.ndarray, is_refitted: bool) -> _Kernel:
    values = stored.reshape(len(stored), -1, stored.shape[-1]).astype(np.float32)
    if stored.dtype.kind != "f":
        return _Kernel(values, is_int8=True, is_refitted=is_refitted)
    steps = np.abs(values).max(axis=(1, 2), keepdims=True) / _FLOAT16_LEVELS
    return _Kernel(values / np.maximum(steps, _FLOAT16_SMALLEST_STEP), is_int8=False)


def _are_same(kernel: _Kernel, other: _Kernel) -> bool:
    if kernel.values.shape != other.values.shape:
        return False
    coarse, fine = (kernel.values, other.values) if kernel.is_int8 else (other.values, kernel.values)
    scales = _channel_scales(coarse, fine)
    errors = (coarse - scales * fine) / (1 + np.abs(scales))  # In rounding steps of both kernels together.
    refit_steps = LARGEST_REFIT_STEPS if kernel.is_refitted or other.is_refitted else 0
    return bool(np.mean(np.square(errors)) <= _LARGEST_MEAN_SQUARE + refit_steps**2)


def _channel_scales(target: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Fit a scale for each output and each input channel by alternating least squares: `(outputs, 1, inputs)`."""
    products = np.sum(target * source, axis=1, dtype=float)
    squares = np.sum(source * source, axis=1, dtype=float) + 1e-9  # A channel of zeros gets a scale of zero.
    by_input = np.ones(target.shape[-1])
    for _ in range(_FITTING_ROUNDS):
        by_output = (products @ by_input) / (squares @ by_input**2 + 1e-30)
        by_input = (by_output @ products) / (by_output**2 @ squares + 1e-30)
    return np.outer(by_output, by_input)[:, np.newaxis]

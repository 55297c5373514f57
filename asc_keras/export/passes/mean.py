"""Removing work that a global mean makes needless."""

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    SAME,
    concatenation,
    convolution,
    kernel_size_of,
    linear_convolution_before,
    mean,
    reshape,
    slice_from,
    strides_of,
    weights_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

_IMAGE_AXES = [1, 2]


def mean_before_convolution(graph: Graph, pooling: Operator) -> list[Operator] | None:
    """Move a global mean ahead of a linear convolution, which then runs once on the means of what each tap sees.

    With zero padding, an outer tap of three misses the first or the last row. So each axis shrinks to its
    first row, its mean and its last row, and the kernel is rewritten to weigh those.
    """
    if not _is_global_mean(pooling):
        return None
    last = linear_convolution_before(graph, pooling, CONV, DEPTHWISE)
    if last is None or not _commutes_with_mean(last):
        return None
    x, y = last.inputs[0], pooling.outputs[0]
    kernel, bias = weights_of(last)
    steps, kernel = _shrink_image(x, kernel)
    shrunk = steps[-1].outputs[0]
    if len(y.shape) == 4:
        return [*steps, convolution(last.kind, shrunk, kernel, bias, y)]
    one_position = Tensor((y.shape[0], 1, 1, y.shape[-1]))
    return [*steps, convolution(last.kind, shrunk, kernel, bias, one_position), reshape(one_position, y)]


def _is_global_mean(operator: Operator) -> bool:
    if operator.kind != "MEAN":
        return False
    x, axes = operator.inputs
    return len(x.shape) == 4 and axes.values is not None and set(axes.values.ravel() % 4) == set(_IMAGE_AXES)


def _commutes_with_mean(convolution: Operator) -> bool:
    """Return whether it keeps the image's size, has one or three taps on each axis, and gains from the move."""
    size = kernel_size_of(convolution)
    keeps_size = strides_of(convolution) == (1, 1) and (size == (1, 1) or convolution.options.padding == SAME)
    _, height, width, _ = convolution.inputs[0].shape
    return keeps_size and set(size) <= {1, 3} and min(height, width) > 3


def _shrink_image(x: Tensor, kernel: np.ndarray) -> tuple[list[Operator], np.ndarray]:
    """Return the operators that shrink the image to the kernel's size, and the kernel for the shrunk image."""
    if kernel.shape[1:3] == (1, 1):
        return [mean(x, _IMAGE_AXES)], kernel
    steps = []
    for axis in _IMAGE_AXES:
        if kernel.shape[axis] == 1:
            steps.append(mean(x, [axis]))
        else:
            steps += _first_mean_and_last(x, axis)
            kernel = _weigh_first_mean_and_last(kernel, axis, rows=x.shape[axis])
        x = steps[-1].outputs[0]
    return steps, kernel


def _first_mean_and_last(x: Tensor, axis: int) -> list[Operator]:
    middle = mean(x, [axis])
    row_shape = middle.outputs[0].shape
    first = slice_from(x, axis, 0, Tensor(row_shape))
    last = slice_from(x, axis, x.shape[axis] - 1, Tensor(row_shape))
    parts = [first, middle, last]
    return [*parts, concatenation([part.outputs[0] for part in parts], axis)]


def _weigh_first_mean_and_last(kernel: np.ndarray, axis: int, rows: int) -> np.ndarray:
    seen_by_tap = np.array(
        [
            [0, 1, -1 / rows],  # The first tap sees the mean without the last row.
            [0, 1, 0],
            [-1 / rows, 1, 0],
        ]
    )
    taps_last = np.moveaxis(kernel, axis, -1)
    return np.moveaxis(taps_last @ seen_by_tap, -1, axis)

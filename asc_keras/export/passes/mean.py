"""Work that a global mean makes needless."""

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    SAME,
    activation_of,
    concatenation,
    convolution,
    is_convolution,
    mean,
    one_slice,
    reshape,
    strides_of,
    values_of,
)
from asc_keras.tflite import Graph, Operator, Tensor


def mean_before_convolution(graph: Graph, pooling: Operator) -> list[Operator] | None:
    """The mean of a linear convolution is that convolution, once, on the means of what each tap sees.

    With zero padding, an outer tap of three misses the first or the last row. So each axis shrinks to its
    first row, its mean and its last row, and the kernel is rewritten to weigh those.
    """
    if pooling.kind != "MEAN" or pooling.inputs[1].values is None or len(pooling.inputs[0].shape) != 4:
        return None
    last = graph.feeding_only(pooling)
    if last is None or not is_convolution(last, CONV, DEPTHWISE) or activation_of(last):
        return None
    x, kernel, bias = last.inputs
    taps = kernel.shape[1:3]
    keeps_size = strides_of(last) == (1, 1) and (taps == (1, 1) or last.options.padding == SAME)
    if set(values_of(pooling.inputs[1]).ravel() % 4) != {1, 2} or not keeps_size or not set(taps) <= {1, 3}:
        return None
    if min(x.shape[1:3]) <= 3:
        return None
    weights = values_of(kernel).astype(np.float64)
    steps = [mean(x, [1, 2])] if taps == (1, 1) else []
    for axis in () if steps else (1, 2):
        x = steps[-1].outputs[0] if steps else x
        steps += _summary(x, axis) if taps[axis - 1] == 3 else [mean(x, [axis])]
        if taps[axis - 1] == 3:
            row = 1 / x.shape[axis]
            seen_by_tap = np.array([[0, 1, -row], [0, 1, 0], [-row, 1, 0]])
            weights = np.moveaxis(np.moveaxis(weights, axis, -1) @ seen_by_tap, -1, axis)
    y = pooling.outputs[0]
    small = y if len(y.shape) == 4 else Tensor((y.shape[0], 1, 1, y.shape[-1]))
    steps.append(convolution(last.kind, steps[-1].outputs[0], weights, values_of(bias), small))
    return steps if small is y else [*steps, reshape(small, y)]


def _summary(x: Tensor, axis: int) -> list[Operator]:
    parts = [one_slice(x, axis, 0), mean(x, [axis]), one_slice(x, axis, x.shape[axis] - 1)]
    return [*parts, concatenation([each.outputs[0] for each in parts], axis)]

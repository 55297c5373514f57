"""Operators in the only forms that NeSsi, the DCASE organisers' counter, can read."""

from copy import copy
from dataclasses import replace
from math import prod

import numpy as np

from asc_keras.export.passes.operators import DENSE, constant, reshape, slice_from, values_of
from asc_keras.tflite import ABSENT, Graph, Operator, Tensor


def mean_of_four_axes(graph: Graph, mean: Operator) -> list[Operator] | None:
    """Give the input of a mean four axes, by adding axes of size one after the batch."""
    if mean.kind != "MEAN":
        return None
    x, axes = mean.inputs
    y = mean.outputs[0]
    if len(x.shape) >= 4 or not x.shape or axes.values is None:
        return None
    added = 4 - len(x.shape)

    def with_added_axes(tensor: Tensor) -> Tensor:
        return Tensor((tensor.shape[0], *[1] * added, *tensor.shape[1:]), tensor.dtype)

    wide_x = with_added_axes(x)
    moved_axes = [axis + added if axis > 0 else 0 for axis in axes.values.ravel() % len(x.shape)]
    if mean.options.keepDims:
        wide_y = with_added_axes(y)
        wide_mean = replace(mean, inputs=[wide_x, constant(moved_axes, np.int32)], outputs=[wide_y])
        return [reshape(x, wide_x), wide_mean, reshape(wide_y, y)]
    all_axes = sorted([*range(1, 1 + added), *moved_axes])  # The mean itself removes the added axes again.
    return [reshape(x, wide_x), replace(mean, inputs=[wide_x, constant(all_axes, np.int32)])]


def split_as_slices(graph: Graph, split: Operator) -> list[Operator] | None:
    """Replace a split by one slice for each part, so that no operator has several outputs."""
    if split.kind == "SPLIT":
        axis, x = split.inputs
    elif split.kind == "SPLIT_V":
        x, _, axis = split.inputs
    else:
        return None
    if axis.values is None or len(x.shape) > 4:  # Older runtimes slice at most four axes.
        return None
    index = values_of(axis).item()
    slices = []
    start = 0
    for part in split.outputs:
        slices.append(slice_from(x, index, start, part))
        start += part.shape[index]
    return slices


def dense_with_bias(graph: Graph, dense: Operator) -> list[Operator] | None:
    """Give a bias of zeros to a dense layer that has none. The converter drops a bias that is all zeros."""
    if dense.kind != DENSE or dense.inputs[-1] is not ABSENT:
        return None
    x, kernel, _ = dense.inputs
    return [replace(dense, inputs=[x, kernel, constant(np.zeros(kernel.shape[0]))])]


def dense_with_two_axes(graph: Graph, dense: Operator) -> list[Operator] | None:
    """Make a dense layer that is applied at several positions give a matrix, and restore the shape afterwards."""
    if dense.kind != DENSE or len(dense.outputs[0].shape) == 2:
        return None
    y = dense.outputs[0]
    matrix = Tensor((prod(y.shape[:-1]), y.shape[-1]))
    options = copy(dense.options)
    options.keepNumDims = False
    return [replace(dense, outputs=[matrix], options=options), reshape(matrix, y)]

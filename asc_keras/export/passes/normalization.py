"""Batch normalisation that follows no convolution, which the converter leaves as a product and a sum.

The first rule makes one operator of them, a scaling. The others move that scaling into its neighbours.
"""

import math
from dataclasses import replace

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    activation_of,
    constant,
    convolution,
    has_activation,
    is_convolution,
    is_scaling,
    is_unpadded,
    linear_convolution_before,
    reshape,
    response,
    set_weights,
    values_of,
    weights_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

_VECTOR_CHANNELS = 16
_FEW_CHANNELS = 4


def scale_and_shift_in_one_pass(graph: Graph, addition: Operator) -> list[Operator] | None:
    """Merge MUL, ADD and ReLU into a 1x1 depthwise convolution, which in int8 has a scale for each channel."""
    if not _is_per_channel(addition, "ADD"):
        return None
    product = graph.private_producer(addition)
    if product is None or not _is_per_channel(product, "MUL") or has_activation(product):
        return None
    x, y = product.inputs[0], addition.outputs[0]
    kernel = _operand_by_channel(product).reshape(1, 1, 1, -1)
    bias = _operand_by_channel(addition)
    return [convolution(DEPTHWISE, x, kernel, bias, y, activation=activation_of(addition))]


def scaling_inside_convolution(graph: Graph, reader: Operator) -> list[Operator] | None:
    """Fold a scaling into the kernel and bias of the convolution after it, if that pads nothing."""
    if not is_convolution(reader, CONV, DEPTHWISE) or not is_unpadded(reader):
        return None
    scaling = linear_convolution_before(graph, reader, DEPTHWISE)
    if scaling is None or not is_scaling(scaling):
        return None
    scale, shift = weights_of(scaling)
    kernel, bias = weights_of(reader)
    folded_kernel = constant(kernel * scale.ravel())
    folded_bias = constant(bias + response(reader, shift))
    return [replace(reader, inputs=[scaling.inputs[0], folded_kernel, folded_bias])]


def scaling_before_max_pool(graph: Graph, scaling: Operator) -> list[Operator] | None:
    """Move a scaling back through a max pool into the convolution before it. Positive scales keep the maxima."""
    if not is_scaling(scaling):
        return None
    pool = graph.private_producer(scaling)
    if pool is None or pool.kind != "MAX_POOL_2D" or has_activation(pool):
        return None
    first = linear_convolution_before(graph, pool, CONV)
    scale, shift = weights_of(scaling)
    if first is None or scale.min() <= 0:
        return None
    kernel, bias = weights_of(first)
    set_weights(first, kernel * scale.reshape(-1, 1, 1, 1), bias * scale.ravel() + shift)
    first.options.fusedActivationFunction = activation_of(scaling)
    return [replace(pool, outputs=scaling.outputs)]


def share_scalings_of_split(graph: Graph, split: Operator) -> None:
    """Where each part of a split map has its own scaling, move their mean scale back into the convolution.

    Its channels would otherwise be rounded to int8 before anything has brought them to one level.
    """
    if split.kind != "SPLIT":
        return
    first = linear_convolution_before(graph, split, DEPTHWISE, position=1)
    if first is None or not set(graph.outputs).isdisjoint(split.outputs):
        return
    keeps_channels = split.outputs[0].shape[-1] == first.outputs[0].shape[-1]
    readers = [operator for operator in graph.operators if not set(operator.inputs).isdisjoint(split.outputs)]
    if not keeps_channels or not all(is_scaling(reader) for reader in readers):
        return
    scales = [np.abs(values_of(reader.inputs[1])).ravel() for reader in readers]
    shared = np.mean(scales, axis=0).clip(min=1e-6)
    kernel, bias = weights_of(first)
    set_weights(first, kernel * shared, bias * shared)
    for reader in readers:
        reader.inputs[1] = constant(values_of(reader.inputs[1]) / shared)


def widen_narrow_scaling(graph: Graph, scaling: Operator) -> list[Operator] | None:
    """Scale a map of few channels as if several positions were one, so that vector registers are full."""
    if not is_scaling(scaling):
        return None
    x, y = scaling.inputs[0], scaling.outputs[0]
    positions = math.prod(x.shape[:-1])
    channels = x.shape[-1]
    together = math.gcd(positions, _VECTOR_CHANNELS)
    if channels > _FEW_CHANNELS or together == 1:
        return None
    wide_shape = (1, 1, positions // together, together * channels)
    wide_x, wide_y = Tensor(wide_shape), Tensor(wide_shape)
    scale, shift = weights_of(scaling)
    wide_scaling = convolution(
        DEPTHWISE, wide_x, np.tile(scale, together), np.tile(shift, together), wide_y, activation=activation_of(scaling)
    )
    return [reshape(x, wide_x), wide_scaling, reshape(wide_y, y)]


def _is_per_channel(operator: Operator, kind: str) -> bool:
    """Return whether it is of this kind, and combines an image with one constant for each channel or for all."""
    if operator.kind != kind:
        return False
    x, operand = operator.inputs
    is_image = len(x.shape) == 4 and x.dtype == np.float32 and x.shape == operator.outputs[0].shape
    return is_image and operand.values is not None and math.prod(operand.shape[:-1]) == 1


def _operand_by_channel(operator: Operator) -> np.ndarray:
    x, operand = operator.inputs
    return np.broadcast_to(values_of(operand).ravel(), x.shape[-1])

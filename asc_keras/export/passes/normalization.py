"""Batch normalisation that follows no convolution, which the converter leaves as a product and a sum."""

import math
from dataclasses import replace

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    activation_of,
    constant,
    convolution,
    is_convolution,
    is_pointwise,
    is_unpadded,
    reshape,
    response,
    values_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

_VECTOR_CHANNELS = 16


def scale_and_shift_in_one_pass(graph: Graph, shift: Operator) -> list[Operator] | None:
    """MUL, ADD and ReLU become a 1x1 depthwise convolution: one pass, and in int8 a scale for each channel."""
    scale = graph.feeding_only(shift) if _is_per_channel(shift, "ADD") else None
    if scale is None or not _is_per_channel(scale, "MUL") or activation_of(scale):
        return None
    x, y = scale.inputs[0], shift.outputs[0]
    factors, offsets = (np.broadcast_to(values_of(each.inputs[1]).ravel(), x.shape[-1]) for each in (scale, shift))
    return [convolution(DEPTHWISE, x, factors[None, None, None], offsets, y, activation=activation_of(shift))]


def scaling_inside_convolution(graph: Graph, reader: Operator) -> list[Operator] | None:
    """A scale and shift just before a convolution that pads nothing become part of its kernel and bias."""
    scaling = graph.feeding_only(reader) if is_convolution(reader, CONV, DEPTHWISE) and is_unpadded(reader) else None
    if scaling is None or not is_pointwise(scaling, DEPTHWISE) or activation_of(scaling):
        return None
    scale, shift, kernel, bias = map(values_of, (*scaling.inputs[1:], *reader.inputs[1:]))
    weights = [constant(kernel * scale.ravel()), constant(bias + response(reader, shift))]
    return [replace(reader, inputs=[scaling.inputs[0], *weights])]


def scaling_before_max_pool(graph: Graph, scaling: Operator) -> list[Operator] | None:
    """A rising scale keeps the maxima where they are, so it moves back through the pool into the convolution."""
    pool = graph.feeding_only(scaling) if is_pointwise(scaling, DEPTHWISE) else None
    first = graph.feeding_only(pool) if pool and pool.kind == "MAX_POOL_2D" and not activation_of(pool) else None
    if pool is None or first is None or not is_convolution(first, CONV) or activation_of(first):
        return None
    scale, shift, kernel, bias = map(values_of, (*scaling.inputs[1:], *first.inputs[1:]))
    if scale.min() <= 0:
        return None
    first.inputs[1:] = [constant(kernel * scale.reshape(-1, 1, 1, 1)), constant(bias * scale.ravel() + shift)]
    first.options.fusedActivationFunction = activation_of(scaling)
    return [replace(pool, outputs=scaling.outputs)]


def share_scalings_of_split(graph: Graph, split: Operator) -> None:
    """Where each part of a split map is normalised apart, their mean scale moves back into the convolution.

    Its channels would otherwise be rounded to int8 before anything has brought them to one level.
    """
    first = graph.feeding_only(split, 1) if split.kind == "SPLIT" else None
    if first is None or not is_convolution(first, DEPTHWISE) or activation_of(first):
        return
    readers = [each for each in graph.operators if not set(each.inputs).isdisjoint(split.outputs)]
    keeps_channels = split.outputs[0].shape[-1] == first.outputs[0].shape[-1]
    if (
        keeps_channels
        and set(graph.outputs).isdisjoint(split.outputs)
        and all(is_pointwise(x, DEPTHWISE) for x in readers)
    ):
        shared = np.mean([np.abs(values_of(each.inputs[1])).ravel() for each in readers], axis=0).clip(min=1e-6)
        first.inputs[1:] = [constant(values_of(each) * shared) for each in first.inputs[1:]]
        for each in readers:
            each.inputs[1] = constant(values_of(each.inputs[1]) / shared)


def widen_narrow_scaling(graph: Graph, scaling: Operator) -> list[Operator] | None:
    """Scale a map of few channels as if several positions were one, so that vector registers are full."""
    if not is_pointwise(scaling, DEPTHWISE):
        return None
    (x, kernel, bias), y = scaling.inputs, scaling.outputs[0]
    positions, channels = math.prod(x.shape[:-1]), x.shape[-1]
    together = math.gcd(positions, _VECTOR_CHANNELS)
    if channels > 4 or together == 1:
        return None
    wide_x, wide_y = (Tensor((1, 1, positions // together, together * channels)) for _ in range(2))
    factors, offsets = np.tile(values_of(kernel), together), np.tile(values_of(bias), together)
    wide = convolution(DEPTHWISE, wide_x, factors, offsets, wide_y, activation=activation_of(scaling))
    return [reshape(x, wide_x), wide, reshape(wide_y, y)]


def _is_per_channel(operator: Operator, kind: str) -> bool:
    if operator.kind != kind:
        return False
    x, operand = operator.inputs
    is_image = len(x.shape) == 4 and x.dtype == np.float32 and x.shape == operator.outputs[0].shape
    return is_image and operand.values is not None and math.prod(operand.shape[:-1]) == 1

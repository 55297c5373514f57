"""Convolutions and pools, whose kernel slides over an image of `(batch, height, width, channels)`.

In a stage the height is time. Its padding comes from the stage's taps, so only the width is left to pad.
"""

import math
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from ai_edge_litert import schema_py_generated as schema

from asc_keras.tflite import Operator
from asc_keras.tflite.building import index_constant

HEIGHT, WIDTH = 1, 2
POOL_KINDS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")
SLIDING_KINDS = ("CONV_2D", "DEPTHWISE_CONV_2D", *POOL_KINDS)

_OPTIONS_BY_AXIS = (("strideH", "strideW"), ("dilationHFactor", "dilationWFactor"), ("filterHeight", "filterWidth"))
_INT8_PAD_VERSION = 2


class Reach(NamedTuple):
    """How an operator moves along one axis, in positions of its input."""

    span: int = 1
    stride: int = 1
    padding_before: int = 0
    padding_after: int = 0


def reach_of(operator: Operator, axis: int) -> Reach:
    """Return how a convolution or a pool moves along `HEIGHT` or `WIDTH`."""
    options = operator.options
    stride = options.strideH if axis == HEIGHT else options.strideW
    if operator.kind in POOL_KINDS:
        span = options.filterHeight if axis == HEIGHT else options.filterWidth
    else:
        dilation = options.dilationHFactor if axis == HEIGHT else options.dilationWFactor
        span = (operator.inputs[1].shape[axis] - 1) * dilation + 1
    if options.padding == schema.Padding.VALID:
        return Reach(span, stride)
    size = operator.inputs[0].shape[axis]
    padding = max((math.ceil(size / stride) - 1) * stride + span - size, 0)
    return Reach(span, stride, padding // 2, padding - padding // 2)


def transposed(operator: Operator) -> Operator:
    """Return the operator that does the same to an image whose height and width have changed places."""
    options = copy(operator.options)
    for of_height, of_width in _OPTIONS_BY_AXIS:
        if hasattr(options, of_height):
            setattr(options, of_height, getattr(operator.options, of_width))
            setattr(options, of_width, getattr(operator.options, of_height))
    inputs = list(operator.inputs)
    if operator.kind not in POOL_KINDS:
        assert inputs[1].values is not None
        kernel = inputs[1].values.swapaxes(HEIGHT, WIDTH).copy()
        inputs[1] = replace(inputs[1], shape=kernel.shape, values=kernel)
    return replace(operator, inputs=inputs, options=options)


def without_padding_in_time(operator: Operator) -> list[Operator]:
    """Return operators that pad the width as this one does, and the height not at all."""
    x, y = operator.inputs[0], operator.outputs[0]
    in_time, in_width = reach_of(operator, HEIGHT), reach_of(operator, WIDTH)
    if not in_width.padding_after:
        return [_with_options(operator, padding=schema.Padding.VALID)]
    if in_time.span <= in_time.stride:
        return [operator]
    if y.shape[HEIGHT] == 1:
        return [_with_options(operator, strideH=in_time.span)]  # Such a stride leaves nothing to pad, and saves a copy.

    if operator.kind in POOL_KINDS:  # A pool ignores its padding, which zeros cannot imitate. It is done axis by axis.
        between = replace(x, shape=(*y.shape[:WIDTH], *x.shape[WIDTH:]))
        no_activation = schema.ActivationFunctionType.NONE
        over_time = _with_options(
            operator, padding=schema.Padding.VALID, filterWidth=1, strideW=1, fusedActivationFunction=no_activation
        )
        over_width = _with_options(operator, filterHeight=1, strideH=1)
        return [replace(over_time, outputs=[between]), replace(over_width, inputs=[between])]

    batch, height, width, channels = x.shape
    padded = replace(x, shape=(batch, height, in_width.padding_before + width + in_width.padding_after, channels))
    amounts = index_constant([[0, 0], [0, 0], [in_width.padding_before, in_width.padding_after], [0, 0]])
    version = 1 if x.quantization is None else _INT8_PAD_VERSION
    pad = Operator("PAD", [x, amounts], [padded], schema.PadOptionsT(), version)
    unpadded = _with_options(operator, padding=schema.Padding.VALID)
    return [pad, replace(unpadded, inputs=[padded, *operator.inputs[1:]])]


def _with_options(operator: Operator, **changes: int) -> Operator:
    options = copy(operator.options)
    for name, value in changes.items():
        setattr(options, name, value)
    return replace(operator, options=options)

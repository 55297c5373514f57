"""Convolutions in the form that XNNPACK runs fastest."""

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    activation_of,
    added_channels,
    constant,
    convolution,
    is_convolution,
    is_dilated,
    is_pointwise,
    reshape,
    strides_of,
    values_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

_MOST_VALUES_SUMMED, _MOST_FILTERS = 64, 32
_FEW_CHANNELS = 4


def groups_as_depthwise(graph: Graph, grouped: Operator) -> list[Operator] | None:
    """A convolution with a group for each channel is a depthwise one, which older runtimes have too."""
    if grouped.kind != CONV or any(each.values is None for each in grouped.inputs[1:]) or is_dilated(grouped):
        return None
    (x, kernel, bias), y = grouped.inputs, grouped.outputs[0]
    if not (kernel.shape[-1] == 1 < x.shape[-1] == y.shape[-1]):
        return None
    options = {"strides": strides_of(grouped), "padding": grouped.options.padding, "activation": activation_of(grouped)}
    return [convolution(DEPTHWISE, x, values_of(kernel).swapaxes(0, 3), values_of(bias), y, **options)]


def merge_narrow_separable(graph: Graph, pointwise: Operator) -> list[Operator] | None:
    """A depthwise and a 1x1 convolution become one dense one, if each output sums few enough values.

    That is more arithmetic, but a narrow depthwise convolution spends its time on addresses, not sums.
    """
    if not is_pointwise(pointwise, CONV):
        return None
    depthwise = graph.feeding_only(pointwise)
    if depthwise is None or not is_convolution(depthwise, DEPTHWISE) or activation_of(depthwise):
        return None
    x, y = depthwise.inputs[0], pointwise.outputs[0]
    if values_of(depthwise.inputs[1]).size > _MOST_VALUES_SUMMED or y.shape[-1] > _MOST_FILTERS:
        return None
    taps, tap_bias, mixing, bias = map(values_of, (*depthwise.inputs[1:], *pointwise.inputs[1:]))
    return [
        convolution(
            CONV,
            x,
            mixing * taps,
            mixing[:, 0, 0] @ tap_bias + bias,
            y,
            strides=strides_of(depthwise),
            padding=depthwise.options.padding,
            activation=activation_of(pointwise),
        )
    ]


def pad_narrow_image_by_rows(graph: Graph, pad: Operator) -> list[Operator] | None:
    """Padding takes a call for each position, unless a whole row passes for one position's channels."""
    amounts = pad.inputs[1].values if pad.kind == "PAD" and pad.inputs[0].dtype == np.float32 else None
    if amounts is None or amounts.size != 8 or amounts[[0, 3]].any() or pad.inputs[0].shape[-1] > _FEW_CHANNELS:
        return None
    x, y = pad.inputs[0], pad.outputs[0]
    rows, padded = (Tensor((*each.shape[:2], each.shape[2] * each.shape[3])) for each in (x, y))
    by_rows = constant(amounts[:3] * [[1], [1], [x.shape[-1]]], np.int32)
    return [reshape(x, rows), Operator("PAD", [rows, by_rows], [padded], pad.options), reshape(padded, y)]


def channel_padding_as_convolution(graph: Graph, pad: Operator, *, widest: int) -> list[Operator] | None:
    """Padding few channels takes a call for each position, which is slower than multiplying by an identity."""
    if not added_channels(pad) or pad.inputs[0].shape[-1] > widest or pad.outputs[0].shape[-1] > 2 * widest:
        return None
    x, y = pad.inputs[0], pad.outputs[0]
    return [convolution(CONV, x, np.eye(y.shape[-1], x.shape[-1])[:, None, None], np.zeros(y.shape[-1]), y)]

"""Convolutions in the form that XNNPACK runs fastest."""

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    activation_of,
    added_channels,
    constant,
    convolution,
    has_constant_weights,
    image_padding,
    is_dilated,
    is_pointwise,
    linear_convolution_before,
    reshape,
    strides_of,
    weights_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

_MOST_VALUES_SUMMED = 64
_MOST_FILTERS = 32
_FEW_CHANNELS = 4


def groups_as_depthwise(graph: Graph, grouped: Operator) -> list[Operator] | None:
    """Replace a convolution with a group for each channel by a depthwise one, which older runtimes have too."""
    if grouped.kind != CONV or not has_constant_weights(grouped) or is_dilated(grouped):
        return None
    x, y = grouped.inputs[0], grouped.outputs[0]
    kernel, bias = weights_of(grouped)
    channels = x.shape[-1]
    if channels == 1 or kernel.shape[-1] != 1 or y.shape[-1] != channels:
        return None
    depthwise = convolution(
        DEPTHWISE,
        x,
        kernel.swapaxes(0, 3),
        bias,
        y,
        strides=strides_of(grouped),
        padding=grouped.options.padding,
        activation=activation_of(grouped),
    )
    return [depthwise]


def merge_narrow_separable(graph: Graph, pointwise: Operator) -> list[Operator] | None:
    """Merge a depthwise and a 1x1 convolution into a dense one, if each output then sums few enough values.

    That is more arithmetic, but a narrow depthwise convolution spends its time on addresses, not sums.
    """
    if not is_pointwise(pointwise, CONV):
        return None
    depthwise = linear_convolution_before(graph, pointwise, DEPTHWISE)
    if depthwise is None:
        return None
    depthwise_kernel, depthwise_bias = weights_of(depthwise)
    pointwise_kernel, pointwise_bias = weights_of(pointwise)
    if depthwise_kernel.size > _MOST_VALUES_SUMMED or len(pointwise_kernel) > _MOST_FILTERS:
        return None
    merged = convolution(
        CONV,
        depthwise.inputs[0],
        pointwise_kernel * depthwise_kernel,
        pointwise_kernel[:, 0, 0] @ depthwise_bias + pointwise_bias,
        pointwise.outputs[0],
        strides=strides_of(depthwise),
        padding=depthwise.options.padding,
        activation=activation_of(pointwise),
    )
    return [merged]


def pad_narrow_image_by_rows(graph: Graph, pad: Operator) -> list[Operator] | None:
    """Pad an image of few channels as whole rows, because padding otherwise takes a call for each position."""
    amounts = image_padding(pad)
    if amounts is None:
        return None
    x, y = pad.inputs[0], pad.outputs[0]
    channels = x.shape[-1]
    in_batch, in_height, in_width, in_channels = amounts
    if in_batch.any() or in_channels.any() or channels > _FEW_CHANNELS:
        return None
    rows, padded_rows = _as_rows(x), _as_rows(y)
    row_amounts = constant([in_batch, in_height, in_width * channels], np.int32)
    pad_rows = Operator("PAD", [rows, row_amounts], [padded_rows], pad.options)
    return [reshape(x, rows), pad_rows, reshape(padded_rows, y)]


def channel_padding_as_convolution(graph: Graph, pad: Operator, *, widest: int) -> list[Operator] | None:
    """Append channels of zeros with an identity kernel, which is faster than padding up to `widest` channels."""
    if not added_channels(pad):
        return None
    x, y = pad.inputs[0], pad.outputs[0]
    inputs, outputs = x.shape[-1], y.shape[-1]
    if inputs > widest or outputs > 2 * widest:
        return None
    identity = np.eye(outputs, inputs).reshape(outputs, 1, 1, inputs)
    return [convolution(CONV, x, identity, np.zeros(outputs), y)]


def _as_rows(image: Tensor) -> Tensor:
    batch, height, width, channels = image.shape
    return Tensor((batch, height, width * channels))

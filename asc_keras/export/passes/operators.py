"""Making operators, and reading the ones that the passes care about."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.tflite import Operator, Tensor

NO_ACTIVATION, RELU = schema.ActivationFunctionType.NONE, schema.ActivationFunctionType.RELU
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
CONV, DEPTHWISE = "CONV_2D", "DEPTHWISE_CONV_2D"


def constant(values: Any, dtype: type = np.float32) -> Tensor:
    array: np.ndarray = np.array(values, dtype, order="C")
    return Tensor(array.shape, array.dtype, array)


def values_of(tensor: Tensor) -> np.ndarray:
    assert tensor.values is not None
    return tensor.values


def activation_of(operator: Operator) -> int:
    return getattr(operator.options, "fusedActivationFunction", NO_ACTIVATION)


def is_convolution(operator: Operator | None, *kinds: str) -> bool:
    """Whether it is an ordinary convolution of one of `kinds`: constant weights, no dilation, groups or multiplier."""
    if operator is None or operator.kind not in kinds or any(each.values is None for each in operator.inputs[1:]):
        return False
    x, kernel, *bias = operator.inputs
    return bool(bias) and kernel.shape[-1] == x.shape[-1] and not is_dilated(operator)


def is_dilated(convolution: Operator) -> bool:
    return (convolution.options.dilationHFactor, convolution.options.dilationWFactor) != (1, 1)


def is_pointwise(operator: Operator, kind: str) -> bool:
    """A convolution that treats each position alone. A depthwise one scales and shifts each channel."""
    return is_convolution(operator, kind) and operator.inputs[1].shape[1:3] == strides_of(operator) == (1, 1)


def is_unpadded(convolution: Operator) -> bool:
    return convolution.options.padding == VALID or convolution.inputs[1].shape[1:3] == (1, 1)


def response(convolution: Operator, levels: np.ndarray) -> np.ndarray:
    """What the kernel of an unpadded convolution makes of a constant level in each channel."""
    return (values_of(convolution.inputs[1]) * levels).sum(axis=(1, 2, 3) if convolution.kind == CONV else (0, 1, 2))


def added_channels(operator: Operator) -> int:
    """How many channels of zeros it appends to an image, if that is all that it does."""
    amounts = operator.inputs[1].values if operator.kind == "PAD" and operator.inputs[0].dtype == np.float32 else None
    return 0 if amounts is None or amounts.size != 8 or amounts.ravel()[:-1].any() else int(amounts[-1, -1])


def strides_of(convolution: Operator) -> tuple[int, int]:
    return convolution.options.strideH, convolution.options.strideW


def convolution(
    kind: str,
    x: Tensor,
    kernel: np.ndarray,
    bias: np.ndarray,
    y: Tensor,
    *,
    strides: tuple[int, int] = (1, 1),
    padding: int = VALID,
    activation: int = NO_ACTIVATION,
) -> Operator:
    """The kernel is `(out, height, width, in)`; a depthwise one has an `out` of 1."""
    options = schema.Conv2DOptionsT() if kind == CONV else schema.DepthwiseConv2DOptionsT(depthMultiplier=1)
    options.strideH, options.strideW = strides
    options.padding, options.fusedActivationFunction = padding, activation
    return Operator(kind, [x, constant(kernel), constant(bias)], [y], options)


def reshape(x: Tensor, y: Tensor) -> Operator:
    return Operator("RESHAPE", [x, constant(y.shape, np.int32)], [y])


def mean(x: Tensor, axes: list[int]) -> Operator:
    y = Tensor(tuple(1 if axis in axes else size for axis, size in enumerate(x.shape)))
    return Operator("MEAN", [x, constant(axes, np.int32)], [y], schema.ReducerOptionsT(keepDims=True))


def one_slice(x: Tensor, axis: int, index: int) -> Operator:
    y = Tensor((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    begin = np.eye(len(x.shape))[axis] * index
    return Operator("SLICE", [x, constant(begin, np.int32), constant(y.shape, np.int32)], [y])


def concatenation(parts: list[Tensor], axis: int) -> Operator:
    shape = list(parts[0].shape)
    shape[axis] = sum(each.shape[axis] for each in parts)
    return Operator("CONCATENATION", parts, [Tensor(tuple(shape))], schema.ConcatenationOptionsT(axis))

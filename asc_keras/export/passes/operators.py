"""Making operators, and reading the ones that the passes care about.

Images are `(batch, height, width, channels)`. A convolution's kernel is `(outputs, height, width, inputs)`, and a
depthwise one's is `(1, height, width, channels)`.
"""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.tflite import Graph, Operator, Tensor

NO_ACTIVATION = schema.ActivationFunctionType.NONE
RELU = schema.ActivationFunctionType.RELU
SAME = schema.Padding.SAME
VALID = schema.Padding.VALID

CONV = "CONV_2D"
DEPTHWISE = "DEPTHWISE_CONV_2D"
DENSE = "FULLY_CONNECTED"


def values_of(tensor: Tensor) -> np.ndarray:
    """Return the array of a tensor that is known to be a constant."""
    assert tensor.values is not None
    return tensor.values


def weights_of(convolution: Operator) -> tuple[np.ndarray, np.ndarray]:
    """Return a convolution's kernel and bias."""
    _, kernel, bias = convolution.inputs
    return values_of(kernel), values_of(bias)


def set_weights(convolution: Operator, kernel: np.ndarray, bias: np.ndarray) -> None:
    """Give a convolution new constants, since other operators may share its old ones."""
    convolution.inputs[1:] = [constant(kernel), constant(bias)]


def kernel_size_of(convolution: Operator) -> tuple[int, ...]:
    return convolution.inputs[1].shape[1:3]


def strides_of(operator: Operator) -> tuple[int, int]:
    return operator.options.strideH, operator.options.strideW


def activation_of(operator: Operator) -> int:
    return getattr(operator.options, "fusedActivationFunction", NO_ACTIVATION)


def has_activation(operator: Operator) -> bool:
    return activation_of(operator) != NO_ACTIVATION


def has_constant_weights(convolution: Operator) -> bool:
    return all(tensor.values is not None for tensor in convolution.inputs[1:])


def is_dilated(convolution: Operator) -> bool:
    return (convolution.options.dilationHFactor, convolution.options.dilationWFactor) != (1, 1)


def is_convolution(operator: Operator, *kinds: str) -> bool:
    """Return whether it is one of `kinds`, with a constant kernel and bias and no dilation, groups or multiplier."""
    if operator.kind not in kinds or len(operator.inputs) != 3 or not has_constant_weights(operator):
        return False
    x, kernel, _ = operator.inputs
    return kernel.shape[-1] == x.shape[-1] and not is_dilated(operator)


def is_pointwise(operator: Operator, kind: str) -> bool:
    """Return whether it is a convolution that treats each position alone."""
    return is_convolution(operator, kind) and kernel_size_of(operator) == (1, 1) and strides_of(operator) == (1, 1)


def is_scaling(operator: Operator) -> bool:
    """Return whether it only scales and shifts each channel, as a 1x1 depthwise convolution does."""
    return is_pointwise(operator, DEPTHWISE)


def is_unpadded(convolution: Operator) -> bool:
    return convolution.options.padding == VALID or kernel_size_of(convolution) == (1, 1)


def linear_convolution_before(graph: Graph, operator: Operator, *kinds: str, position: int = 0) -> Operator | None:
    """Return the convolution without an activation that makes this operator's input, and makes it for it alone."""
    producer = graph.private_producer(operator, position)
    if producer is None or not is_convolution(producer, *kinds) or has_activation(producer):
        return None
    return producer


def response(convolution: Operator, levels: np.ndarray) -> np.ndarray:
    """Return what the kernel of an unpadded convolution makes of a constant level in each input channel."""
    kernel, _ = weights_of(convolution)
    summed_axes = (1, 2, 3) if convolution.kind == CONV else (0, 1, 2)
    return (kernel * levels).sum(axis=summed_axes)


def image_padding(operator: Operator) -> np.ndarray | None:
    """Return how many zeros it puts before and after each axis, `(4, 2)`, or None if it pads no float32 image."""
    if operator.kind != "PAD":
        return None
    x, amounts = operator.inputs
    return amounts.values if x.dtype == np.float32 and len(x.shape) == 4 else None


def added_channels(operator: Operator) -> int:
    """Return how many channels of zeros it appends to an image, or 0 if it does anything else."""
    amounts = image_padding(operator)
    if amounts is None:
        return 0
    *elsewhere, after_channels = amounts.ravel()
    return 0 if any(elsewhere) else int(after_channels)


def constant(values: Any, dtype: type = np.float32) -> Tensor:
    array: np.ndarray = np.array(values, dtype, order="C")
    return Tensor(array.shape, array.dtype, array)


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
    """Make a convolution from `x` to `y`. Its `kind` is `CONV` or `DEPTHWISE`."""
    options = schema.Conv2DOptionsT() if kind == CONV else schema.DepthwiseConv2DOptionsT(depthMultiplier=1)
    options.strideH, options.strideW = strides
    options.padding = padding
    options.fusedActivationFunction = activation
    return Operator(kind, [x, constant(kernel), constant(bias)], [y], options)


def reshape(x: Tensor, y: Tensor) -> Operator:
    return Operator("RESHAPE", [x, constant(y.shape, np.int32)], [y])


def mean(x: Tensor, axes: list[int]) -> Operator:
    """Make a mean that keeps its axes, at size one."""
    y = Tensor(tuple(1 if axis in axes else size for axis, size in enumerate(x.shape)))
    return Operator("MEAN", [x, constant(axes, np.int32)], [y], schema.ReducerOptionsT(keepDims=True))


def slice_from(x: Tensor, axis: int, start: int, y: Tensor) -> Operator:
    """Make the slice of `x` that begins at `start` on one axis and has the shape of `y`."""
    begin = [0] * len(x.shape)
    begin[axis] = start
    return Operator("SLICE", [x, constant(begin, np.int32), constant(y.shape, np.int32)], [y])


def concatenation(parts: list[Tensor], axis: int) -> Operator:
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    return Operator("CONCATENATION", parts, [Tensor(tuple(shape))], schema.ConcatenationOptionsT(axis=axis))

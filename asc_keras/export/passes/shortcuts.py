"""Removing the normalisation at the start of a residual block altogether.

No convolution can take it in, since the shortcut needs its input as it was. But for a > 0,
relu(a x + b) = a relu(x + b / a). The scale moves forward into the next kernel. The shift moves back into the
bias that made x, travels along the shortcut, and is taken off by the bias of whatever is added to it next.
"""

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    RELU,
    activation_of,
    added_channels,
    constant,
    has_activation,
    is_convolution,
    is_scaling,
    is_unpadded,
    linear_convolution_before,
    response,
    values_of,
    weights_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

_LARGEST_SHIFT = 32  # In typical spreads of a channel. A larger one would cost the shortcut its precision.


class _CannotShift(Exception):
    """The shift has met an operator that would notice it."""


def absorb_preactivation(graph: Graph, scaling: Operator) -> list[Operator] | None:
    """Replace a scaling with ReLU by a plain ReLU, if the convolutions around it can take its scale and shift."""
    if not is_scaling(scaling) or activation_of(scaling) != RELU:
        return None
    x, y = scaling.inputs[0], scaling.outputs[0]
    readers = graph.readers(y)
    if y in graph.outputs or not all(is_convolution(reader, CONV, DEPTHWISE) for reader in readers):
        return None
    kernel, bias = weights_of(scaling)
    scale = kernel.ravel()
    if scale.min() <= 0:
        return None
    shift = bias / scale
    if np.abs(shift).max() * np.median(scale) > _LARGEST_SHIFT:
        return None
    try:
        bias_changes = _bias_changes(graph, x, shift, scaling, visited=set())
    except _CannotShift:
        return None
    for convolution, change in bias_changes:
        convolution.inputs[2] = constant(values_of(convolution.inputs[2]) + change)
    for convolution in readers:
        convolution.inputs[1] = constant(values_of(convolution.inputs[1]) * scale)
    return [Operator("RELU", [x], [y])]


def _bias_changes(
    graph: Graph, x: Tensor, shift: np.ndarray, handled: Operator, visited: set[Tensor]
) -> list[tuple[Operator, np.ndarray]]:
    """Return the changes of biases that add `shift` to `x`, and hide it from every operator but `handled`."""
    if x in visited or x in graph.inputs or x in graph.outputs or x.values is not None:
        raise _CannotShift
    visited.add(x)
    changes = []
    for operator in graph.operators:
        is_producer = x in operator.outputs
        if operator is handled or not (is_producer or x in operator.inputs):
            continue
        if is_convolution(operator, CONV, DEPTHWISE):
            changes.append((operator, _change_of_bias(operator, shift, is_producer)))
        elif has_activation(operator):
            raise _CannotShift
        elif operator.kind == "ADD":
            changes.append((_added_convolution(graph, operator, x), shift if is_producer else -shift))
        elif added_channels(operator) and not is_producer:
            padded_shift = np.pad(shift, (0, added_channels(operator)))
            changes += _bias_changes(graph, operator.outputs[0], padded_shift, operator, visited)
        elif _lets_shifts_through(operator):
            for other in (*operator.inputs, *operator.outputs):
                if other is not x:
                    changes += _bias_changes(graph, other, shift, operator, visited)
        else:
            raise _CannotShift
    return changes


def _change_of_bias(convolution: Operator, shift: np.ndarray, is_producer: bool) -> np.ndarray:
    """The convolution that makes the shifted tensor adds the shift. One that reads it takes its response off."""
    if is_producer:
        if has_activation(convolution):
            raise _CannotShift
        return shift
    if not is_unpadded(convolution):  # Zeros in the padding would not be shifted.
        raise _CannotShift
    return -response(convolution, shift)


def _added_convolution(graph: Graph, addition: Operator, shortcut: Tensor) -> Operator:
    """Return the convolution whose output the addition adds to the shortcut."""
    for position, operand in enumerate(addition.inputs):
        if operand is shortcut or operand.shape[-1:] != shortcut.shape[-1:]:
            continue
        if convolution := linear_convolution_before(graph, addition, CONV, DEPTHWISE, position=position):
            return convolution
    raise _CannotShift


def _lets_shifts_through(operator: Operator) -> bool:
    if operator.kind == "CONCATENATION":
        joins_channels = operator.options.axis in (3, -1)
        repeats_an_input = len(set(operator.inputs)) < len(operator.inputs)
        return not joins_channels and not repeats_an_input
    return operator.kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D")

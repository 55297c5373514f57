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
    is_convolution,
    is_pointwise,
    is_unpadded,
    response,
    values_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

_LARGEST_SHIFT = 32  # In typical spreads of a channel. A larger one would cost the shortcut its precision.


class _Stuck(Exception):
    """The shift has met an operator that would notice it."""


def absorb_preactivation(graph: Graph, scaling: Operator) -> list[Operator] | None:
    if not is_pointwise(scaling, DEPTHWISE) or activation_of(scaling) != RELU:
        return None
    (x, kernel, bias), y = scaling.inputs, scaling.outputs[0]
    scale, readers = values_of(kernel).ravel(), [each for each in graph.operators if y in each.inputs]
    if y in graph.outputs or scale.min() <= 0 or not all(is_convolution(each, CONV, DEPTHWISE) for each in readers):
        return None
    shift = values_of(bias) / scale
    if np.abs(shift).max() * np.median(scale) > _LARGEST_SHIFT:
        return None
    try:
        bias_changes = _bias_changes(graph, x, shift, scaling, set())
    except _Stuck:
        return None
    for convolution, change in bias_changes:
        convolution.inputs[2] = constant(values_of(convolution.inputs[2]) + change)
    for convolution in readers:
        convolution.inputs[1] = constant(values_of(convolution.inputs[1]) * scale)
    return [Operator("RELU", [x], [y])]


def _bias_changes(
    graph: Graph, x: Tensor, shift: np.ndarray, settled: Operator, visited: set[Tensor]
) -> list[tuple[Operator, np.ndarray]]:
    """What adds `shift` to `x`, and hides that from every operator but `settled`."""
    if x in visited or x in graph.inputs or x in graph.outputs or x.values is not None:
        raise _Stuck
    visited.add(x)
    changes = []
    for operator in graph.operators:
        makes = x in operator.outputs
        if operator is settled or not (makes or x in operator.inputs):
            continue
        if is_convolution(operator, CONV, DEPTHWISE):
            changes.append((operator, _change_of_bias(operator, shift, makes)))
        elif activation_of(operator):
            raise _Stuck
        elif operator.kind == "ADD":
            changes.append((_added_convolution(graph, operator, x), shift if makes else -shift))
        elif added_channels(operator) and not makes:
            padded = np.pad(shift, (0, added_channels(operator)))
            changes += _bias_changes(graph, operator.outputs[0], padded, operator, visited)
        elif _lets_shifts_through(operator):
            for other in (*operator.inputs, *operator.outputs):
                changes += [] if other is x else _bias_changes(graph, other, shift, operator, visited)
        else:
            raise _Stuck
    return changes


def _change_of_bias(convolution: Operator, shift: np.ndarray, makes_shifted: bool) -> np.ndarray:
    if makes_shifted and not activation_of(convolution):
        return shift
    if makes_shifted or not is_unpadded(convolution):  # Zeros in the padding would not be shifted.
        raise _Stuck
    return -response(convolution, shift)


def _added_convolution(graph: Graph, addition: Operator, shortcut: Tensor) -> Operator:
    for position, operand in enumerate(addition.inputs):
        maker = graph.feeding_only(addition, position)
        is_linear = maker is not None and is_convolution(maker, CONV, DEPTHWISE) and not activation_of(maker)
        if maker and is_linear and operand is not shortcut and operand.shape[-1] == shortcut.shape[-1]:
            return maker
    raise _Stuck


def _lets_shifts_through(operator: Operator) -> bool:
    if operator.kind == "CONCATENATION":
        return operator.options.axis % 4 != 3 and len(set(operator.inputs)) == len(operator.inputs)
    return operator.kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D")

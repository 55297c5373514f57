"""What each kind of operator does along time, and how it is written for rows.

A rule takes an operator and the time axis of its inputs. It returns the operator's form on a stream, or raises
`NotLocal`. Tensors keep their rank in that form, with time moved to the front (see `time_first`).
"""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.streaming.model import PoolKind
from asc_keras.streaming.sliding import HEIGHT, POOL_KINDS, SLIDING_KINDS, WIDTH, Reach, reach_of, transposed
from asc_keras.tflite import ABSENT, Operator, Tensor
from asc_keras.tflite.building import index_constant

_ELEMENTWISE_KINDS = (
    *("ABS", "CAST", "DEQUANTIZE", "ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOG", "LOGISTIC", "NEG"),
    *("QUANTIZE", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "RSQRT", "SQRT", "SQUARE", "TANH"),
    *("ADD", "DIV", "MAXIMUM", "MINIMUM", "MUL", "POW", "PRELU", "SQUARED_DIFFERENCE", "SUB"),
)
_POOLS_BY_REDUCTION: dict[str, PoolKind] = {"MEAN": "mean", "SUM": "sum", "REDUCE_MAX": "max", "REDUCE_MIN": "min"}
_MIXES_TIME = "mixes time with another axis, so each frame of the window has a part of its own"


class NotLocal(Exception):
    """An operator has no form on a stream. The message goes on from the operator's name."""


@dataclass(frozen=True)
class Local:
    """An operator that makes rows from rows.

    Attributes:
        operator: Its form for rows. It still reads and writes the windowed model's tensors.
        time_axis: Which axis of the windowed model's output is time.
        reach: How it moves along time.
    """

    operator: Operator
    time_axis: int
    reach: Reach = field(default_factory=Reach)


@dataclass(frozen=True)
class Pooling:
    """An operator that reduces time, along with `other_axes` of its input."""

    kind: PoolKind
    other_axes: tuple[int, ...] = ()


def time_first(rank: int, time_axis: int) -> list[int]:
    """Return the axes of a windowed tensor in the order that they have on a stream."""
    if time_axis == 0:
        return list(range(rank))
    return [0, time_axis, *(axis for axis in range(1, rank) if axis != time_axis)]


def reduction_of_rows(kind: PoolKind, x: Tensor, time_axis: int, axes: tuple[int, ...]) -> Local:
    """Return a float32 operator that reduces these other axes of each row, as a pool of this kind does time."""
    name = next(name for name, pool_kind in _POOLS_BY_REDUCTION.items() if pool_kind == kind)
    y = Tensor(tuple(1 if axis in axes else size for axis, size in enumerate(x.shape)))
    result = _reduction(
        Operator(name, [x, index_constant(axes)], [y], schema.ReducerOptionsT(keepDims=True)), time_axis
    )
    assert isinstance(result, Local)
    return result


def _sliding(operator: Operator, time_axis: int) -> Local | Pooling:
    if time_axis not in (HEIGHT, WIDTH):
        raise NotLocal(_MIXES_TIME)
    _check_constant(operator.inputs[1:])
    x = operator.inputs[0]
    reach = reach_of(operator, time_axis)
    if operator.kind in POOL_KINDS and reach.span == x.shape[time_axis] and not reach.padding_after:
        other_axis = WIDTH if time_axis == HEIGHT else HEIGHT
        across = reach_of(operator, other_axis)
        kind: PoolKind = "max" if operator.kind == "MAX_POOL_2D" else "mean"
        is_plain = operator.options.fusedActivationFunction == schema.ActivationFunctionType.NONE
        if is_plain and across == Reach():
            return Pooling(kind)
        if is_plain and across.span == x.shape[other_axis] and not across.padding_after:
            return Pooling(kind, (other_axis,))
    return Local(operator if time_axis == HEIGHT else transposed(operator), time_axis, reach)


def _elementwise(operator: Operator, time_axis: int) -> Local:
    rank = len(operator.outputs[0].shape)
    inputs = []
    for tensor in operator.inputs:
        if tensor.values is None:
            if len(tensor.shape) != rank:
                raise NotLocal(_MIXES_TIME)
            inputs.append(tensor)
            continue
        values = tensor.values.reshape((1,) * (rank - tensor.values.ndim) + tensor.shape)
        if values.shape[time_axis] != 1:
            raise NotLocal("has a constant of its own for each frame of the window")
        values = values.transpose(time_first(rank, time_axis)).copy()
        inputs.append(replace(tensor, shape=values.shape, values=values))
    return Local(replace(operator, inputs=inputs), time_axis)


def _over_last_axis(operator: Operator, time_axis: int) -> Local:
    x, y = operator.inputs[0], operator.outputs[0]
    _check_constant(operator.inputs[1:])
    if time_axis == len(x.shape) - 1:
        raise NotLocal("weighs all the frames of the window against each other")
    if math.prod(x.shape[:-1]) != math.prod(y.shape[:-1]):
        raise NotLocal(_MIXES_TIME)
    return Local(operator, _time_axis_after_reshape(x.shape[:-1], time_axis, y.shape[:-1]))


def _concatenation(operator: Operator, time_axis: int) -> Local:
    rank = len(operator.outputs[0].shape)
    axis = operator.options.axis % rank
    if axis == time_axis or (axis == 0 and time_axis > 0):
        raise NotLocal("joins stretches of the window")
    if any(tensor.values is not None for tensor in operator.inputs):
        raise NotLocal("has a constant of its own for each frame of the window")
    options = copy(operator.options)
    options.axis = time_first(rank, time_axis).index(axis)
    return Local(replace(operator, options=options), time_axis)


def _reshape(operator: Operator, time_axis: int) -> Local:
    x, y = operator.inputs[0], operator.outputs[0]
    return Local(_as_reshape(x, y), _time_axis_after_reshape(x.shape, time_axis, y.shape))


def _transpose(operator: Operator, time_axis: int) -> Local:
    x, y = operator.inputs[0], operator.outputs[0]
    rank = len(x.shape)
    sources = _indices(operator.inputs[1], rank)
    new_time_axis = sources.index(time_axis)
    order = [time_first(rank, time_axis).index(sources[axis]) for axis in time_first(rank, new_time_axis)]
    if order == sorted(order):
        return Local(_as_reshape(x, y), new_time_axis)
    return Local(replace(operator, inputs=[x, index_constant(order)]), new_time_axis)


def _reduction(operator: Operator, time_axis: int) -> Local | Pooling:
    x = operator.inputs[0]
    rank = len(x.shape)
    axes = sorted(set(_indices(operator.inputs[1], rank)))
    if time_axis in axes:
        others = tuple(axis for axis in axes if axis != time_axis and x.shape[axis] > 1)
        return Pooling(_POOLS_BY_REDUCTION[operator.kind], others)
    moved_axes = sorted(time_first(rank, time_axis).index(axis) for axis in axes)
    dropped = 0 if operator.options.keepDims else len([axis for axis in axes if axis < time_axis])
    if dropped and 0 in axes and time_axis > dropped:
        raise NotLocal(_MIXES_TIME)
    return Local(replace(operator, inputs=[x, index_constant(moved_axes)]), time_axis - dropped)


def _pad(operator: Operator, time_axis: int) -> Local:
    x, y = operator.inputs[0], operator.outputs[0]
    _check_constant(operator.inputs[1:])
    amounts = np.array(operator.inputs[1].values)
    before, after = amounts[time_axis].tolist()
    if (before or after) and operator.kind != "PAD":
        raise NotLocal("pads the window with something other than zeros")
    amounts[time_axis] = 0
    reach = Reach(padding_before=before, padding_after=after)
    if not amounts.any():
        return Local(_as_reshape(x, y), time_axis, reach)
    moved_amounts = index_constant(amounts[time_first(len(x.shape), time_axis)])
    return Local(replace(operator, inputs=[x, moved_amounts, *operator.inputs[2:]]), time_axis, reach)


def _slice(operator: Operator, time_axis: int) -> Local | Pooling:
    """A slice along time shifts the rows, as for differences between neighbours, or takes a row from one end."""
    x, y = operator.inputs[0], operator.outputs[0]
    starts, sizes = _slice_bounds(operator)
    start, length = starts[time_axis], sizes[time_axis]
    is_whole_row = math.prod(sizes) // length == math.prod(x.shape) // x.shape[time_axis]
    if length == 1 and is_whole_row and start in (0, x.shape[time_axis] - 1):
        return Pooling("first" if start == 0 else "last")
    if length <= x.shape[time_axis] / 2:
        raise NotLocal("takes a fixed stretch out of the window")
    reach = Reach(padding_before=-start, padding_after=start + length - x.shape[time_axis])
    if is_whole_row:
        return Local(_as_reshape(x, y), _time_axis_after_reshape(tuple(sizes), time_axis, y.shape), reach)
    if y.shape != tuple(sizes):
        raise NotLocal("drops an axis as it slices, which has no form on a stream")
    starts[time_axis] = 0
    moved_starts = index_constant([starts[axis] for axis in time_first(len(starts), time_axis)])
    version = 1 if x.quantization is None else 2
    return Local(Operator("SLICE", [x, moved_starts, ABSENT], [y], version=version), time_axis, reach)


def _slice_bounds(operator: Operator) -> tuple[list[int], list[int]]:
    """Return where a slice starts on each axis, and its size there."""
    shape = operator.inputs[0].shape
    _check_constant(operator.inputs[1:])
    if operator.kind == "SLICE":
        return np.array(operator.inputs[1].values).tolist(), list(operator.outputs[0].shape)
    begins, ends, steps = (np.array(tensor.values).tolist() for tensor in operator.inputs[1:])
    options = operator.options
    if set(steps) != {1} or options.ellipsisMask or options.newAxisMask or options.offset or len(begins) != len(shape):
        raise NotLocal("slices in steps or adds axes, which has no form on a stream")
    starts, sizes = [], []
    for axis, size in enumerate(shape):
        bit = 1 << axis
        begin = None if options.beginMask & bit else begins[axis]
        end = None if options.endMask & bit else ends[axis]
        start, stop, _ = slice(begin, end).indices(size)
        starts.append(start)
        sizes.append(1 if options.shrinkAxisMask & bit else stop - start)
    return starts, sizes


def _time_axis_after_reshape(shape: tuple[int, ...], time_axis: int, new_shape: tuple[int, ...]) -> int:
    for axis, size in enumerate(new_shape):
        if size == shape[time_axis] and math.prod(new_shape[:axis]) == math.prod(shape[:time_axis]):
            return axis
    raise NotLocal(_MIXES_TIME)


def _as_reshape(x: Tensor, y: Tensor) -> Operator:
    return Operator("RESHAPE", [x, ABSENT], [y])  # A stage fills in the shape once it knows its number of rows.


def _indices(axes: Tensor, rank: int) -> list[int]:
    _check_constant([axes])
    return (np.array(axes.values).ravel() % rank).tolist()


def _check_constant(tensors: list[Tensor]) -> None:
    if any(tensor.values is None and tensor is not ABSENT for tensor in tensors):
        raise NotLocal("takes its weights or its sizes from the sound")


RULES: dict[str, Callable[[Operator, int], Local | Pooling]] = {
    **dict.fromkeys(SLIDING_KINDS, _sliding),
    **dict.fromkeys(_ELEMENTWISE_KINDS, _elementwise),
    **dict.fromkeys(("FULLY_CONNECTED", "SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION"), _over_last_axis),
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), _reshape),
    **dict.fromkeys(_POOLS_BY_REDUCTION, _reduction),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), _pad),
    **dict.fromkeys(("SLICE", "STRIDED_SLICE"), _slice),
    "CONCATENATION": _concatenation,
    "TRANSPOSE": _transpose,
}

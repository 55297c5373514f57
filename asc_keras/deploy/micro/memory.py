"""The RAM that a plan needs: the arenas of TensorFlow Lite Micro, and the buffers of the generated C.

Arenas are sized for that runtime's 64-bit build, which is the one that can be measured here. A 32-bit chip has
smaller tables, so there they leave some room.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asc_keras.deploy.micro.operators import registrations
from asc_keras.deploy.micro.plan import Plan
from asc_keras.tflite import Graph, Operator

_ALIGNMENT = 16

# What the runtime keeps for each of these, rounded up from what the `tflite-micro` package reports.
_BYTES_FOR_MODEL = 576
_BYTES_FOR_TENSOR = 24
_BYTES_FOR_FLOAT_INPUT_OR_OUTPUT = 64
_BYTES_FOR_INT8_INPUT_OR_OUTPUT = 112
_BYTES_FOR_CHANNEL = 8
_BYTES_FOR_OTHER_OPERATOR = 224
_BYTES_FOR_OPERATOR = {
    **dict.fromkeys(("MAXIMUM", "MINIMUM", "SQRT", "SQUARE"), 64),
    **dict.fromkeys(("DEQUANTIZE", "QUANTIZE", "RSQRT"), 96),
    **dict.fromkeys(("MUL", "RESHAPE"), 128),
    **dict.fromkeys(("ADD", "MEAN", "REDUCE_MAX", "SUB", "SUM"), 144),
    **dict.fromkeys(("CONCATENATION", "SOFTMAX"), 160),
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "SQUARED_DIFFERENCE"), 192),
}
_BYTES_TO_PLAN_TENSOR = 96

# The objects outside the arenas, on a 32-bit chip.
_INTERPRETER_BYTES = 224
_REGISTRATION_BYTES = 40
_OTHER_STATE_BYTES = 96

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")
_REDUCTIONS = ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")


class Arena(NamedTuple):
    """The two parts of one model's arena, in bytes.

    Attributes:
        tables: What the runtime works out when it sets the model up, and keeps.
        tensors: The room for its activations, which it needs only while it runs.
    """

    tables: int
    tensors: int


@dataclass(frozen=True)
class Ram:
    """All the static RAM of an exported folder, in bytes. The stack is not in it.

    Attributes:
        persistent_arena: The tables of the stages that stay set up.
        shared_arena: What the stages and the front end take turns with. Its end holds the rows on their way from one
            stage to the next.
        histories: The earlier rows that the stages read again.
        pools: The partial results for each hop of the window.
        other: The front end's samples, the interpreters, the list of operators, the counters and the answer.
    """

    persistent_arena: int
    shared_arena: int
    histories: int
    pools: int
    other: int

    @property
    def total(self) -> int:
        """The sum of the parts."""
        return self.persistent_arena + self.shared_arena + self.histories + self.pools + self.other


class _Buffer(NamedTuple):
    """Memory that is needed from one step to another, both included."""

    size: int
    first_step: int
    last_step: int


def estimate_ram(plan: Plan) -> Ram:
    """Return an upper estimate of a plan's RAM, from its shapes alone. This takes milliseconds."""
    return ram_with(plan, [estimate_arena(stage.graph) for stage in plan.stages])


def ram_with(plan: Plan, arenas: Sequence[Arena]) -> Ram:
    """Return a plan's RAM, given the arena of each stage."""
    persistent = 0
    newest_rows = newest_rows_bytes(plan)
    turns = [plan.front_end.work_bytes + plan.front_end.state_bytes + newest_rows]  # The self-test has a front end.
    for stage, arena in zip(plan.stages, arenas, strict=True):
        running = max(arena.tensors + _cmsis_scratch_bytes(stage.graph), _planning_bytes(stage.graph))
        if stage.reads:  # When a head runs on pools alone, no row is on its way.
            running += newest_rows
        if stage.is_resident:
            persistent += arena.tables
            turns.append(running)
        else:
            turns.append(arena.tables + running)

    blocks = [plan.histories[pool.history].values * pool.block_dtype.itemsize for pool in plan.pools]
    return Ram(
        persistent_arena=_aligned(persistent),
        shared_arena=_aligned(max(turns)),
        histories=sum(_aligned(history.capacity * history.row_bytes) for history in plan.histories),
        pools=sum(_aligned(plan.blocks * block) for block in blocks),
        other=_other_bytes(plan),
    )


def estimate_arena(graph: Graph) -> Arena:
    """Return an upper estimate of the arena that the `tflite-micro` package reports for a graph."""
    tables = _BYTES_FOR_MODEL + _BYTES_FOR_TENSOR * len(graph.tensors())
    for tensor in (*graph.inputs, *graph.outputs):
        tables += _BYTES_FOR_FLOAT_INPUT_OR_OUTPUT if tensor.quantization is None else _BYTES_FOR_INT8_INPUT_OR_OUTPUT
    tables += sum(map(_table_bytes, graph.operators))
    scratch = max(map(_scratch_bytes, graph.operators), default=0)
    return Arena(tables, _extent(_activations(graph)) + scratch)


def newest_rows_bytes(plan: Plan) -> int:
    """Return the size of the space that the histories' newest rows share."""
    return _extent(_newest_rows(plan))


def newest_row_offsets(plan: Plan) -> list[int]:
    """Return where each history's newest row lies in the space that they share, in bytes."""
    return _offsets(_newest_rows(plan))


def _newest_rows(plan: Plan) -> list[_Buffer]:
    """Stage n takes its inputs at step 2 n, and gives its outputs at the next step. The front end comes first."""
    written = {0: -1}
    for index, stage in enumerate(plan.stages):
        written.update(dict.fromkeys(stage.writes, 2 * index + 1))
    buffers = []
    for index, history in enumerate(plan.histories):
        reader = plan.last_reader(index)
        last_step = written[index] if reader is None else 2 * reader
        buffers.append(_Buffer(_aligned(history.row_bytes), written[index], last_step))
    return buffers


def _activations(graph: Graph) -> list[_Buffer]:
    first_steps = dict.fromkeys(graph.inputs, 0)
    last_steps = dict(first_steps)
    for step, operator in enumerate(graph.operators, 1):
        first_steps.update(dict.fromkeys(operator.outputs, step))
        last_steps.update(dict.fromkeys([*operator.inputs, *operator.outputs], step))
    last_steps.update(dict.fromkeys(graph.outputs, len(graph.operators)))
    return [
        _Buffer(_aligned(math.prod(tensor.shape) * tensor.dtype.itemsize), first_steps[tensor], last_steps[tensor])
        for tensor in graph.tensors()
        if tensor in first_steps
    ]


def _offsets(buffers: list[_Buffer]) -> list[int]:
    """Put each buffer into the first gap that is free for as long as it is needed.

    The largest go first, and among equals the last, as in TensorFlow Lite Micro's own planner.
    """
    offsets: dict[int, int] = {}
    for index in sorted(range(len(buffers)), key=lambda index: (buffers[index].size, index), reverse=True):
        buffer = buffers[index]
        offset = 0
        for placed in sorted(offsets, key=lambda placed: offsets[placed]):
            other = buffers[placed]
            if other.last_step < buffer.first_step or buffer.last_step < other.first_step:
                continue
            if offset + buffer.size <= offsets[placed]:
                break
            offset = max(offset, offsets[placed] + other.size)
        offsets[index] = offset
    return [offsets[index] for index in range(len(buffers))]


def _extent(buffers: list[_Buffer]) -> int:
    return max(offset + buffer.size for offset, buffer in zip(_offsets(buffers), buffers, strict=True))


def _table_bytes(operator: Operator) -> int:
    size = _BYTES_FOR_OPERATOR.get(operator.kind, _BYTES_FOR_OTHER_OPERATOR)
    if operator.kind in _CONVOLUTIONS:  # Each channel has a multiplier and a shift, even in float.
        size += _BYTES_FOR_CHANNEL * _aligned(operator.outputs[0].shape[-1], 4)
    return size


def _scratch_bytes(operator: Operator) -> int:
    """Return what the runtime's own kernel asks for while it runs."""
    output = operator.outputs[0]
    if operator.kind in (*_REDUCTIONS, "TRANSPOSE_CONV"):
        sums = 4 * math.prod(output.shape) if output.dtype == np.int8 else 0
        return _aligned(sums) + 4 * _ALIGNMENT
    return 0


def _cmsis_scratch_bytes(graph: Graph) -> int:
    """Return the most that a kernel of CMSIS-NN asks for on a Cortex-M4, M7 or M33, where it unpacks to 16 bits."""
    sizes = [0]
    for operator in graph.operators:
        if operator.outputs[0].dtype != np.int8:
            continue
        if operator.kind == "CONV_2D":
            sizes.append(4 * _aligned(math.prod(operator.inputs[1].shape[1:])))
        elif operator.kind == "DEPTHWISE_CONV_2D" and operator.inputs[1].shape[1:3] != (3, 3):
            sizes.append(2 * math.prod(operator.inputs[1].shape))
        elif operator.kind in ("AVERAGE_POOL_2D", "FULLY_CONNECTED"):
            sizes.append(4 * operator.outputs[0].shape[-1])
    return _aligned(max(sizes))


def _planning_bytes(graph: Graph) -> int:
    """Return what the runtime borrows from the tensors' room while it sets a model up."""
    convolutions = [operator for operator in graph.operators if operator.kind in _CONVOLUTIONS]
    widest = max((operator.outputs[0].shape[-1] for operator in convolutions), default=0)
    return _BYTES_FOR_MODEL + _BYTES_TO_PLAN_TENSOR * len(graph.tensors()) + _BYTES_FOR_CHANNEL * widest


def _other_bytes(plan: Plan) -> int:
    interpreters = 1 + len([stage for stage in plan.stages if stage.is_resident])
    operators = len(registrations(stage.graph for stage in plan.stages))
    counters = 2 * len(plan.stages) + 2 * len(plan.histories) + plan.blocks * (len(plan.pools) + 1)
    classes = math.prod(plan.head.graph.outputs[0].shape)
    objects = _INTERPRETER_BYTES * interpreters + _REGISTRATION_BYTES * operators
    return plan.front_end.state_bytes + objects + 4 * (counters + classes) + _OTHER_STATE_BYTES


def _aligned(size: int, alignment: int = _ALIGNMENT) -> int:
    return math.ceil(size / alignment) * alignment

"""The pass that turns a model's graph into its streamed form. It knows operators, not models."""

from dataclasses import dataclass, replace

import numpy as np

from asc_keras.streaming.model import NotStreamable, Pool, Rows, Stage, StreamedModel, Tap
from asc_keras.streaming.preparing import needed_operators, plain_graph
from asc_keras.streaming.rules import RULES, Local, NotLocal, Pooling, reduction_of_rows, time_first
from asc_keras.streaming.sliding import Reach
from asc_keras.tflite import ABSENT, Graph, Operator, Tensor
from asc_keras.tflite.building import stored_zero

_TIME_AXIS_OF_FEATURES = 2
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")


def convert(graph: Graph) -> StreamedModel:
    """Cut a model into stages that each keep a few rows, pools over a window, and a head.

    Args:
        graph: A model in int8, float16 or float32 that takes `(1, bands, frames, channels)`. If it has a front end
            inside it, that is left out. The graph is not changed.

    Returns:
        The streamed form, which has the same weights.

    Raises:
        NotStreamable: If a layer ahead of the pooling is not local in time. The message names it.
    """
    return _Converter(plain_graph(graph)).model()


@dataclass(frozen=True)
class _InTime:
    """What a windowed tensor with a time axis has become. `stage` is the position of the stage that makes it."""

    rows: Rows
    time_axis: int
    stage: int


class _Converter:
    """Goes through the operators in order, and puts each into a stage, a pool or the head."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._features = _rows_like(graph.inputs[0], _TIME_AXIS_OF_FEATURES, frames_per_row=1)
        self._in_time = {graph.inputs[0]: _InTime(self._features, _TIME_AXIS_OF_FEATURES, stage=-1)}
        self._stages = [Stage()]  # The first is for the operators that treat each frame of features alone.
        self._pools: dict[Tensor, Pool] = {}  # By the head's input that each one fills.
        self._head: list[Operator] = []
        # For a tensor that is computed from a pool, the operator that pooled.
        self._pooled_by: dict[Tensor, Operator] = {}

    def model(self) -> StreamedModel:
        for operator in needed_operators(self._graph.operators, self._graph.outputs):
            try:
                self._add(operator)
            except NotLocal as error:
                raise NotStreamable(f"{self._name(operator)} {error}") from None
        if not self._pools or any(output in self._in_time for output in self._graph.outputs):
            raise NotStreamable("the model gives an output for each frame, and never pools over time")
        pools = list(self._pools.values())
        stages = _needed_stages(self._stages, pools)
        for stage in stages:
            _work_out_timing(stage)
        head = Graph(list(self._pools), self._graph.outputs, self._head, self._graph.called)
        return StreamedModel(self._features, stages, pools, head, self._graph.inputs[0].shape[_TIME_AXIS_OF_FEATURES])

    def _add(self, operator: Operator) -> None:
        sources = [self._in_time[tensor] for tensor in operator.inputs if tensor in self._in_time]
        pooled = [self._pooled_by[tensor] for tensor in operator.inputs if tensor in self._pooled_by]
        if not sources:
            self._head.append(operator)
            if pooled:
                self._pooled_by.update(dict.fromkeys(operator.outputs, pooled[0]))
            return
        if pooled:
            raise NotLocal(f"changes each frame by what a {pooled[0].kind} has taken from the whole window")
        if operator.kind not in RULES:
            raise NotLocal("is not known to be local in time")
        activations = [tensor for tensor in operator.inputs if tensor.values is None and tensor is not ABSENT]
        if len(activations) > len(sources):
            raise NotLocal("reads a tensor that is neither a constant nor computed from the frames")
        if len({(source.time_axis, source.rows.frames_per_row) for source in sources}) > 1:
            raise NotLocal("combines tensors that move through time in different ways")

        form = RULES[operator.kind](operator, sources[0].time_axis)
        if isinstance(form, Pooling):
            self._add_pool(operator, form)
        else:
            self._add_to_stage(form)

    def _add_to_stage(self, local: Local) -> None:
        """An operator that looks along time starts a stage. Any other joins the latest stage that it reads from."""
        operator, y = local.operator, local.operator.outputs[0]
        if y.shape[local.time_axis] == 1:
            raise NotLocal("spans the whole window")
        if local.time_axis > 0 and y.shape[0] != 1:
            raise NotLocal("moves an axis into the batch, which has no form on a stream")
        sources = [self._in_time[tensor] for tensor in operator.inputs if tensor in self._in_time]
        if local.reach == Reach():
            position = max(0, *(source.stage for source in sources))
        else:
            position = len(self._stages)
            self._stages.append(Stage())

        fill = _lowest_value(operator.inputs[0]) if operator.kind == "MAX_POOL_2D" else None
        inputs = [self._input_of_stage(position, tensor, local.reach, fill) for tensor in operator.inputs]
        rows = _rows_like(y, local.time_axis, sources[0].rows.frames_per_row * local.reach.stride)
        self._stages[position].operators.append(replace(operator, inputs=inputs, outputs=[rows]))
        self._in_time[y] = _InTime(rows, local.time_axis, position)

    def _input_of_stage(self, position: int, tensor: Tensor, reach: Reach, fill: float | None) -> Tensor:
        """Return what stands for a windowed tensor in a stage. Rows from outside it come through a tap."""
        if tensor not in self._in_time:
            return tensor
        source = self._in_time[tensor].rows
        if self._in_time[tensor].stage == position:
            return source
        stage = self._stages[position]
        for tap in stage.inputs:
            if tap.source is source and Reach(tap.span, tap.stride, tap.padding_before, tap.padding_after) == reach:
                return tap
        tap = Tap(
            source.shape,
            source.dtype,
            quantization=source.quantization,
            time_axis=source.time_axis,
            frames_per_row=source.frames_per_row,
            source=source,
            fill=stored_zero(source) if fill is None else fill,
            **reach._asdict(),
        )
        stage.inputs.append(tap)
        return tap

    def _add_pool(self, operator: Operator, pooling: Pooling) -> None:
        x, y = operator.inputs[0], operator.outputs[0]
        time_axis = self._in_time[x].time_axis
        if pooling.other_axes:  # They are reduced row by row, so that less is kept.
            local = reduction_of_rows(pooling.kind, self._in_float32(x), time_axis, pooling.other_axes)
            self._add_to_stage(local)
            x = local.operator.outputs[0]
        pooled = y if y.quantization is None else Tensor(y.shape)
        if pooled is not y:
            self._head.append(Operator("QUANTIZE", [pooled], [y]))
        self._pools[pooled] = Pool(self._earliest_form(self._in_time[x]), pooling.kind, x.shape[time_axis])
        self._pooled_by[y] = operator

    def _in_float32(self, x: Tensor) -> Tensor:
        if x.quantization is None:
            return x
        real = Tensor(x.shape)
        self._add_to_stage(Local(Operator("DEQUANTIZE", [x], [real], version=2), self._in_time[x].time_axis))
        return real

    def _earliest_form(self, pooled: _InTime) -> Rows:
        """Look back through reshapes and dequantisation, so that pools share their rows and keep them in int8."""
        rows = pooled.rows
        for operator in reversed(self._stages[pooled.stage].operators):
            source = operator.inputs[0]
            is_inside_stage = isinstance(source, Rows) and not isinstance(source, Tap)
            if rows in operator.outputs and operator.kind in ("RESHAPE", "DEQUANTIZE") and is_inside_stage:
                assert isinstance(source, Rows)
                rows = source
        return rows

    def _name(self, operator: Operator) -> str:
        """Describe an operator by its place among the convolutions, since a file keeps no names of layers."""
        earlier = self._graph.operators[: self._graph.operators.index(operator)]
        convolutions = len([other for other in earlier if other.kind in _CONVOLUTIONS])
        place = f"after convolution {convolutions}" if convolutions else "ahead of any convolution"
        x = next(tensor for tensor in operator.inputs if tensor in self._in_time)
        return f"the {operator.kind} layer on {x.shape[1:]} {place}"


def _rows_like(tensor: Tensor, time_axis: int, frames_per_row: int) -> Rows:
    order = time_first(len(tensor.shape), time_axis)
    shape = tuple(1 if axis == time_axis else tensor.shape[axis] for axis in order)
    return Rows(
        shape,
        tensor.dtype,
        quantization=tensor.quantization,
        time_axis=order.index(time_axis),
        frames_per_row=frames_per_row,
    )


def _lowest_value(tensor: Tensor) -> float:
    limits = np.finfo(tensor.dtype) if tensor.quantization is None else np.iinfo(tensor.dtype)
    return float(limits.min)


def _needed_stages(stages: list[Stage], pools: list[Pool]) -> list[Stage]:
    """Give each stage the outputs that are read from it, and drop whatever leads to none."""
    wanted = {pool.source for pool in pools}
    for stage in reversed(stages):
        made = [operator.outputs[0] for operator in stage.operators]
        stage.outputs = [rows for rows in made if isinstance(rows, Rows) and rows in wanted]
        stage.operators = needed_operators(stage.operators, list(stage.outputs))
        stage.inputs = [tap for tap in stage.inputs if any(tap in operator.inputs for operator in stage.operators)]
        wanted.update(tap.source for tap in stage.inputs)
    return [stage for stage in stages if stage.outputs]


def _work_out_timing(stage: Stage) -> None:
    """Set which frames the stage's outputs depend on, and how many rows its taps hold while it waits for them."""
    before = max(tap.source.frames_before + tap.padding_before * tap.frames_per_row for tap in stage.inputs)
    after = max(
        tap.source.frames_after + (tap.span - 1 - tap.padding_before) * tap.frames_per_row for tap in stage.inputs
    )
    for rows in stage.outputs:
        rows.frames_before = before
        rows.frames_after = after
    for tap in stage.inputs:
        rows_meanwhile = (after - tap.source.frames_after) // tap.frames_per_row
        tap.capacity = tap.padding_before + 1 + max(rows_meanwhile, 0)

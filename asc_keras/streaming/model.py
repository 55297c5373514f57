"""A model in the form that runs on a stream.

    features -> stages, which each keep a few rows -> pools over the last window -> head -> probabilities

A row is what a tensor holds for one step in time. The stages' tensors have time as their outermost axis after the
batch, so each row is one run of bytes.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from asc_keras.common.errors import InputError
from asc_keras.streaming.sliding import SLIDING_KINDS, without_padding_in_time
from asc_keras.tflite import Graph, Operator, Tensor
from asc_keras.tflite.building import index_constant

PoolKind = Literal["mean", "sum", "max", "min", "first", "last"]

_LEAST_WINDOW_IN_RECEPTIVE_FIELDS = 4


class NotStreamable(InputError):
    """A model cannot run on a stream. The message names the layer that prevents it."""


@dataclass(eq=False, kw_only=True)
class Rows(Tensor):
    """A sequence of rows in time. Its `shape` is that of one row, with a size of 1 on the time axis.

    Attributes:
        time_axis: 1, or 0 if the tensor has no batch axis.
        frames_per_row: How many frames of features pass from one row to the next.
        frames_before: Row `n` depends on the frames from `n * frames_per_row - frames_before`.
        frames_after: It depends on those up to `n * frames_per_row + frames_after`.
    """

    time_axis: int = 1
    frames_per_row: int = 1
    frames_before: int = 0
    frames_after: int = 0

    @property
    def row_bytes(self) -> int:
        """The size of one row."""
        return math.prod(self.shape) * self.dtype.itemsize

    def tensor(self, rows: int) -> Tensor:
        """Return a plain tensor that holds this many of the rows."""
        shape = list(self.shape)
        shape[self.time_axis] = rows
        return Tensor(tuple(shape), self.dtype, quantization=self.quantization)


@dataclass(eq=False, kw_only=True)
class Tap(Rows):
    """An input of a stage: a queue of the rows that an earlier stage, or the front end, has made.

    Attributes:
        source: The rows that are appended to the queue.
        span: How many rows are read to make one row of output.
        stride: How many rows are dropped after that.
        padding_before: How many rows of `fill` the queue starts with. If negative, so many first rows are skipped.
        padding_after: How many rows of `fill` the windowed model adds at the end of its window.
        fill: The stored value of a row of padding.
        capacity: The most rows that the queue holds, if each stage runs as soon as it can.
    """

    source: Rows
    span: int = 1
    stride: int = 1
    padding_before: int = 0
    padding_after: int = 0
    fill: float = 0
    capacity: int = 1

    def rows_needed(self, output_rows: int) -> int:
        """Return how many rows the queue must hold for this many rows of output."""
        return (output_rows - 1) * self.stride + self.span


@dataclass(eq=False)
class Stage:
    """At most one operator that looks along time, and the operators after it that treat each row alone.

    A stage keeps nothing from call to call. The rows that it needs again wait in its taps.

    Attributes:
        inputs: Its taps, in the order of its graph's inputs.
        outputs: The rows that later stages and pools read, in the order of its graph's outputs.
        operators: Its operators, between `Rows` and constants. `graph` gives them in a form that runs.
    """

    inputs: list[Tap] = field(default_factory=list)
    outputs: list[Rows] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)

    @property
    def frames_per_row(self) -> int:
        """How many frames of features pass from one row of output to the next."""
        return self.outputs[0].frames_per_row

    def graph(self, rows: int = 1) -> Graph:
        """Return a graph that takes `tap.rows_needed(rows)` rows of each input, and gives `rows` of each output."""
        tensors: dict[Tensor, Tensor] = {tap: tap.tensor(tap.rows_needed(rows)) for tap in self.inputs}
        operators = []
        for template in self.operators:
            output = template.outputs[0]
            assert isinstance(output, Rows)
            tensors[output] = output.tensor(rows)
            inputs = [tensors.get(tensor, tensor) for tensor in template.inputs]
            operator = replace(template, inputs=inputs, outputs=[tensors[output]])
            if operator.kind in ("RESHAPE", "SLICE"):  # Their last input is the shape of their output.
                operator.inputs[-1] = index_constant(tensors[output].shape)
            if operator.kind in SLIDING_KINDS:
                operators += without_padding_in_time(operator)
            else:
                operators.append(operator)
        return Graph([tensors[tap] for tap in self.inputs], [tensors[output] for output in self.outputs], operators)


@dataclass(frozen=True, eq=False)
class Pool:
    """An input of the head: one statistic of each value of a row, over the rows of a window.

    Attributes:
        source: The rows that are pooled.
        kind: The statistic. `first` and `last` stand for those rows of the window.
        rows: How many rows a window has.
    """

    source: Rows
    kind: PoolKind
    rows: int


@dataclass(frozen=True, eq=False)
class StreamedModel:
    """What `convert` makes of a model.

    Attributes:
        features: The model's input, whose rows are float32 frames, `(1, 1, bands, channels)`.
        stages: The layers that are local in time, in the order in which they run.
        pools: What is taken from their rows for each window.
        head: The layers after the pooling. It takes the float32 real values of each of `pools`, and gives the
            model's outputs.
        window_frames: The length of the model's input.
    """

    features: Rows
    stages: list[Stage]
    pools: list[Pool]
    head: Graph
    window_frames: int

    @property
    def stride_frames(self) -> int:
        """After how many frames the strides of all stages line up again."""
        return math.lcm(*(stage.frames_per_row for stage in self.stages))

    @property
    def receptive_frames(self) -> int:
        """The most frames that one pooled row depends on."""
        return max(pool.source.frames_before + 1 + pool.source.frames_after for pool in self.pools)

    @property
    def relies_on_padding(self) -> bool:
        """Whether so much of a window sees its padding that the model may answer differently on a stream."""
        return self.window_frames < _LEAST_WINDOW_IN_RECEPTIVE_FIELDS * self.receptive_frames

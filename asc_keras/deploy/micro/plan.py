"""The schedule and the buffers of a model on a microcontroller. `asc_plan.h` has the same types in C.

Time is counted in frames of the front end, from 0. A row is one moment of a tensor.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asc_keras import tflite
from asc_keras.complexity.tflite_file import operator_macs
from asc_keras.deploy.micro.front_end import FrontEndInC


@dataclass
class History:
    """The latest rows of one tensor.

    Attributes:
        values: How many values a row has.
        dtype: Their type.
        first_frame: The frame at which the first row is made.
        period: The frames from one row to the next.
        capacity: How many rows are kept from one frame to the next.
    """

    values: int
    dtype: np.dtype
    first_frame: int
    period: int
    capacity: int = 0

    @property
    def row_bytes(self) -> int:
        """The size of one row."""
        return self.values * self.dtype.itemsize

    def rows_by(self, frame: int) -> int:
        """Return how many rows have been made by the end of this frame."""
        return max((frame - self.first_frame) // self.period + 1, 0)


@dataclass(frozen=True)
class Read:
    """One input of a stage: `span` rows of the history at this index, without its newest `lag` rows."""

    history: int
    span: int
    lag: int = 0


@dataclass(frozen=True)
class Pool:
    """A summary of a history over the window, kept as one partial result, a block, for each hop.

    Attributes:
        history: The index of the history.
        kind: `mean`, `maximum`, `minimum`, `first` or `last`.
        block_dtype: The type in which the blocks are kept.
        zero_point, scale: The head takes (summary - zero_point) * scale.
    """

    history: int
    kind: str
    block_dtype: np.dtype
    zero_point: float
    scale: float


@dataclass(frozen=True)
class Stage:
    """One `.tflite` file, and when it runs.

    Attributes:
        name: The file's name, without its suffix.
        graph: Its operators.
        reads: Its inputs. The head takes all the pools after these.
        writes: The index of the history for each of its outputs. The head has none.
        first_frame, period: It runs at `first_frame`, and then once in `period` frames.
        is_resident: Whether it stays set up between its runs, which takes RAM and saves time.
    """

    name: str
    graph: tflite.Graph
    reads: tuple[Read, ...]
    writes: tuple[int, ...]
    first_frame: int
    period: int
    is_resident: bool = False

    @cached_property
    def content(self) -> bytes:
        """The bytes of the file."""
        return tflite.serialize(self.graph)


@dataclass(frozen=True)
class Plan:
    """A model as the generated C runs it.

    Attributes:
        front_end: What makes the rows of the first history.
        histories: The rows that pass from the front end and the stages to later stages and the pools.
        stages: The stages in the order in which they take their turns. The last is the head, which answers.
        pools: What the head takes.
        blocks: How many hops make a window.
        early_answers: How many answers come before the first whose window is full.
        why_not_streamed: Why the head is the whole network and takes a window at once, or None if it does not.
    """

    front_end: FrontEndInC
    histories: list[History]
    stages: list[Stage]
    pools: list[Pool]
    blocks: int
    early_answers: int
    why_not_streamed: str | None = None

    @property
    def head(self) -> Stage:
        """The last stage."""
        return self.stages[-1]

    @property
    def hop_samples(self) -> int:
        """The samples from one answer to the next."""
        return self.head.period * self.front_end.spec.hop_samples

    @property
    def window_samples(self) -> int:
        """The samples that an answer is about."""
        return self.blocks * self.hop_samples

    @property
    def hop_seconds(self) -> float:
        """The seconds from one answer to the next."""
        return self.hop_samples / self.front_end.spec.sample_rate_hz

    @property
    def model_bytes(self) -> int:
        """The size of all the stages' files."""
        return sum(len(stage.content) for stage in self.stages)

    @property
    def macs_per_second(self) -> int:
        """The multiply-accumulates of the convolutions and dense layers for one second of sound."""
        per_frame = 0.0
        for stage in self.stages:
            counts = [operator_macs(operator) or {} for operator in stage.graph.operators]
            per_frame += sum(count.get("products", 0) for count in counts) / stage.period
        return math.ceil(per_frame * self.head.period / self.hop_seconds)

    def rows_for(self, answers: int) -> int:
        """Return how many rows of features give so many answers."""
        return self.head.first_frame + (answers - 1) * self.head.period + 1

    def last_reader(self, history: int) -> int | None:
        """Return the index of the last stage that reads this history, or None if only pools take it."""
        for index in reversed(range(len(self.stages))):
            if any(read.history == history for read in self.stages[index].reads):
                return index
        return None

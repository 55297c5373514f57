"""From a model's graph to its `Plan`."""

import math

import numpy as np

from asc_keras import streaming
from asc_keras.common.errors import InputError, argument
from asc_keras.common.settings import check_seconds
from asc_keras.deploy.micro.front_end import FrontEndInC
from asc_keras.deploy.micro.operators import check_operators
from asc_keras.deploy.micro.plan import History, Plan, Pool, Read, Stage
from asc_keras.runtime import ModelCard
from asc_keras.tflite import Graph, Operator, Tensor
from asc_keras.tflite.building import index_constant, stored_zero

USUAL_HOP_SECONDS = 1.0

# Setting a stage up takes almost as long as running it. A stage that runs more often than this stays set up.
_MOST_SETUPS_A_SECOND = 15

_FLOAT32 = np.dtype(np.float32)
_MOST_INT8_VALUES_IN_INT16 = 255
_POOL_KINDS = {"mean": "mean", "sum": "mean", "max": "maximum", "min": "minimum", "first": "first", "last": "last"}


def plan_for(graph: Graph, card: ModelCard, *, seconds: float | None = None, hop: float | None = None) -> Plan:
    """Work out how a model runs on a microcontroller.

    It runs a row at a time if its layers are local in time and see a small part of the window at once. Otherwise it
    takes each window whole.

    Args:
        graph: The model, in int8. A front end inside it is left out.
        card: Its front end and the length of its window.
        seconds: Another length for the window. Only a model that runs a row at a time can have one.
        hop: The seconds from one answer to the next; by default 1. It is rounded to a whole part of the window.

    Returns:
        The stages, their buffers and their schedule.

    Raises:
        InputError: If the front end has no form in C, or TensorFlow Lite Micro lacks an operator.
    """
    check_timing(card, seconds, hop)
    planner = _Planner(card, seconds or card.seconds, hop or USUAL_HOP_SECONDS)
    check_operators(graph)
    try:
        model = streaming.convert(graph)
    except streaming.NotStreamable as error:
        return planner.whole_windows(graph, str(error))
    if model.relies_on_padding:
        reason = f"its layers see {model.receptive_frames} frames at once of only {model.window_frames}"
        return planner.whole_windows(graph, f"{reason}, and so rely on the window's edges")
    return planner.streamed(model)


def check_timing(card: ModelCard, seconds: float | None, hop: float | None) -> None:
    """Raise an `InputError` unless the front end has a form in C, and the window and the hop are possible."""
    check_seconds(seconds)
    window = seconds or card.seconds
    spec = FrontEndInC.of(card.front_end).spec
    frame_seconds = spec.hop_samples / spec.sample_rate_hz
    if hop is not None and not frame_seconds <= hop <= window:
        allowed = f"from one frame, {frame_seconds:.3g} s, to the window, {window:g} s"
        raise InputError(f"{argument('hop')} is {hop:g}; use {allowed}")


class _Planner:
    """Builds one plan."""

    def __init__(self, card: ModelCard, seconds: float, hop: float) -> None:
        self._has_other_length = seconds != card.seconds
        self._front_end = FrontEndInC.of(card.front_end)
        self._frames_a_second = self._front_end.spec.sample_rate_hz / self._front_end.spec.hop_samples
        self._blocks = max(round(seconds / hop), 1)
        self._hop_frames = max(round(seconds * self._frames_a_second / self._blocks), 1)
        self._histories = [History(math.prod(self._front_end.row_shape), _FLOAT32, first_frame=0, period=1)]
        self._history_of: dict[Tensor, int] = {}
        self._delays = [0]  # Row n of a history is made at the frame `delay + n * period`, if it needs no padding.

    def whole_windows(self, graph: Graph, reason: str) -> Plan:
        if self._has_other_length:
            raise InputError(f"the model's length is fixed, because {reason}; leave out {argument('seconds')}")
        network = streaming.plain_graph(graph)
        _, bands, frames, channels = network.inputs[0].shape
        rows = Tensor((1, frames, bands, channels))
        transpose = Operator("TRANSPOSE", [rows, index_constant([0, 2, 1, 3])], network.inputs)
        network = Graph([rows], network.outputs, [transpose, *network.operators])
        self._histories[0].capacity = frames - 1
        head = Stage("head", network, (Read(0, frames),), (), first_frame=frames - 1, period=self._hop_frames)
        return Plan(self._front_end, self._histories, [head], [], self._blocks, 0, why_not_streamed=reason)

    def streamed(self, model: streaming.StreamedModel) -> Plan:
        if self._blocks * self._hop_frames < model.receptive_frames:
            least = model.receptive_frames / self._frames_a_second
            raise InputError(
                f"the model's layers see {least:.3g} s at once; use more than that as {argument('seconds')}"
            )
        self._history_of[model.features] = 0
        stages = [self._stage(f"stage_{number}", stage) for number, stage in enumerate(model.stages, 1)]
        pools_begun = max(self._histories[self._history_of[pool.source]].first_frame for pool in model.pools)
        head = Stage("head", model.head, (), (), self._first_answer(pools_begun), self._hop_frames)
        pools = [self._pool(pool, head) for pool in model.pools]
        window_is_full = pools_begun + self._blocks * self._hop_frames - 1
        early_answers = max(math.ceil((window_is_full - head.first_frame) / self._hop_frames), 0)
        return Plan(self._front_end, self._histories, [*stages, head], pools, self._blocks, early_answers)

    def _stage(self, name: str, stage: streaming.Stage) -> Stage:
        """Schedule a stage as early as its taps allow. It waits for real rows where the windowed model pads."""
        period = stage.frames_per_row
        delay = max(self._delay_of(tap) for tap in stage.inputs)
        reads = tuple(self._read(tap, delay) for tap in stage.inputs)
        taps_are_full = max(self._first_frame_for(read) for read in reads)
        first_frame = delay + max(math.ceil((taps_are_full - delay) / period), 0) * period

        writes = []
        for rows in stage.outputs:
            self._history_of[rows] = len(self._histories)
            writes.append(len(self._histories))
            self._histories.append(History(math.prod(rows.shape), rows.dtype, first_frame, period))
            self._delays.append(delay)
        is_resident = self._frames_a_second / period > _MOST_SETUPS_A_SECOND
        return Stage(name, stage.graph(rows=1), reads, tuple(writes), first_frame, period, is_resident)

    def _delay_of(self, tap: streaming.Tap) -> int:
        """Return the frame at which the last row arrives that the tap needs for row 0 of its stage."""
        index = self._history_of[tap.source]
        return self._delays[index] + (tap.span - 1 - tap.padding_before) * self._histories[index].period

    def _read(self, tap: streaming.Tap, stage_delay: int) -> Read:
        """Return the read for a tap, and make its history long enough for it."""
        index = self._history_of[tap.source]
        history = self._histories[index]
        lag, frames_late = divmod(stage_delay - self._delay_of(tap), history.period)
        newest_is_at_hand = frames_late == 0  # It was made in the same frame, and has not gone into the ring yet.
        kept_rows = lag + tap.span - 1 if newest_is_at_hand else lag + tap.span
        history.capacity = max(history.capacity, kept_rows)
        return Read(index, tap.span, lag)

    def _first_frame_for(self, read: Read) -> int:
        history = self._histories[read.history]
        return history.first_frame + (read.lag + read.span - 1) * history.period

    def _first_answer(self, earliest_frame: int) -> int:
        """Return a frame that ends just before a whole number of hops, so that each hop of sound brings an answer."""
        hop_samples = self._hop_frames * self._front_end.spec.hop_samples
        hops = math.ceil(self._front_end.samples_for(earliest_frame + 1) / hop_samples)
        return self._front_end.rows_in(hops * hop_samples) - 1

    def _pool(self, pool: streaming.Pool, head: Stage) -> Pool:
        index = self._history_of[pool.source]
        history = self._histories[index]
        kind = _POOL_KINDS[pool.kind]
        scale = 1.0 if pool.source.quantization is None else float(pool.source.quantization.scale[0])
        if pool.kind == "sum":
            scale *= pool.rows

        block_dtype = history.dtype
        if kind == "mean" and history.dtype == np.int8:
            most_rows = max(history.rows_by(head.first_frame), math.ceil(head.period / history.period))
            block_dtype = np.dtype(np.int16) if most_rows <= _MOST_INT8_VALUES_IN_INT16 else _FLOAT32
        return Pool(index, kind, block_dtype, stored_zero(pool.source), scale)

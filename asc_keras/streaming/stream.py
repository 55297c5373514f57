"""Running a streamed model with LiteRT, many rows at a time.

The newest rows depend on frames that have not come yet. They are computed as if the sound ended now, with the padding
that the windowed model has at the end of its window, and are computed again once those frames are there. So an answer
never waits for later sound. Rows that can no longer change are called settled.
"""

import math
import weakref
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asc_keras.streaming.model import Pool, Rows, Stage, StreamedModel, Tap
from asc_keras.tflite import Interpreter, serialize
from asc_keras.tflite.building import real_values

_LONGEST_CHUNK_FRAMES = 512  # Longer ones no longer fit a processor's cache.


class Stream:
    """One stream of features on its way through a model. Its memory does not grow with its length.

    Args:
        model: What `convert` returned. Many streams may share it, also across threads.
        chunk_frames: How many frames `push` usually gets. Any number works, but this one is fastest.
        history_frames: How far back from the newest frame a window may start. By default, one window.

    Attributes:
        frames: How many frames have been pushed.

    Example:
        >>> from pathlib import Path
        >>> from asc_keras import models, streaming, tflite
        >>> from asc_keras.export import to_tflite
        >>> network = models.trident_resnet_a((32, 100, 1), num_classes=2, filters=(4,), head_filters=4)
        >>> model = streaming.convert(tflite.parse(to_tflite(network, "scenes.tflite").path.read_bytes()))
        >>> stream = Stream(model, chunk_frames=20)
        >>> for _ in range(8):
        ...     stream.push(np.zeros((32, 20, 1), np.float32))
        >>> [output.shape for output in stream.outputs()]
        [(1, 2)]
    """

    def __init__(self, model: StreamedModel, chunk_frames: int, history_frames: int | None = None) -> None:
        self.frames = 0
        self._settled_frames = 0
        self._model = model
        chunk_frames = math.ceil(chunk_frames / math.ceil(chunk_frames / _LONGEST_CHUNK_FRAMES))
        loaded = _load(model, chunk_frames)
        self._head = loaded.head
        self._stages = [_RunningStage(*parts) for parts in zip(model.stages, loaded.rows, loaded.stages, strict=True)]
        history_frames = max(history_frames or 0, model.window_frames)
        self._histories = {pool.source: _History(pool.source, history_frames) for pool in model.pools}

    def push(self, features: np.ndarray, unsettled: int = 0) -> None:
        """Take in the next frames of the model's input.

        Args:
            features: Float32 `(bands, frames, channels)`.
            unsettled: How many of the last frames may still change. The next push starts with those frames again.
        """
        frames = features.swapaxes(0, 1).reshape(features.shape[1], math.prod(self._model.features.shape))
        settled = len(frames) - unsettled
        self.frames = self._settled_frames + len(frames)
        self._settled_frames += settled
        news = {self._model.features: _NewRows(frames, settled)}
        for stage in self._stages:
            stage.run(news)
        for rows, history in self._histories.items():
            history.add(news[rows])

    def outputs(self, first_frame: int | None = None) -> list[np.ndarray]:
        """Return the model's outputs, with their batch axes, for the window that starts at this frame.

        By default it is the window that ends with the newest frame. If its last frames have not come, it is pooled
        without them.
        """
        if first_frame is None:
            first_frame = max(self.frames - self._model.window_frames, 0)
        pooled = []
        for pool, head_input in zip(self._model.pools, self._model.head.inputs, strict=True):
            window = self._histories[pool.source].window(first_frame, pool.rows)
            values = real_values(pool.source, _pooled(pool, window)).reshape(head_input.shape)
            pooled.append(values * pool.rows if pool.kind == "sum" else values)
        return self._head.run(pooled)


def _pooled(pool: Pool, window: np.ndarray) -> np.ndarray:
    """Reduce `(rows, values)` to `(values,)`. A sum is given as a mean, since the window may lack a few rows."""
    match pool.kind:
        case "mean" | "sum":
            return np.full(len(window), 1 / len(window), np.float32) @ window
        case "max":
            return window.max(axis=0)
        case "min":
            return window.min(axis=0)
        case "first":
            return window[0]
        case "last":
            return window[-1]


class _NewRows(NamedTuple):
    """The `(rows, values)` that follow the rows settled so far, and how many of them are now settled too."""

    values: np.ndarray
    settled: int


def _filled(rows: Rows, count: int, value: float = 0) -> np.ndarray:
    return np.full((count, math.prod(rows.shape)), value, rows.dtype)


class _Queue:
    """The settled rows that a tap will read again."""

    def __init__(self, tap: Tap, rows_per_call: int) -> None:
        self.tap = tap
        self._held = _filled(tap, max(tap.padding_before, 0), tap.fill)
        self._rows_to_skip = max(-tap.padding_before, 0)
        # It pads the end of the sound, and then fills up the last call.
        self._filler = _filled(tap, max(tap.padding_after, 0) + tap.rows_needed(rows_per_call), tap.fill)
        self._block = self._held
        self._settled = 0

    def add(self, new: _NewRows) -> tuple[int, int]:
        """Append rows, and return how many rows of output are settled by now, and how many can be computed."""
        values = new.values[self._rows_to_skip :]
        skipped = min(self._rows_to_skip, new.settled)
        self._rows_to_skip -= skipped
        length = len(self._held) + len(values)
        self._settled = len(self._held) + new.settled - skipped
        self._block = np.concatenate([self._held, values, self._filler])
        return self._output_rows(self._settled), self._output_rows(length + self.tap.padding_after)

    def read(self, first_output_row: int, shape: tuple[int, ...]) -> np.ndarray:
        start = first_output_row * self.tap.stride
        return self._block[start : start + shape[self.tap.time_axis]].reshape(shape)

    def drop(self, settled_output_rows: int) -> None:
        used = settled_output_rows * self.tap.stride
        self._held = self._block[used : self._settled]
        self._rows_to_skip += max(used - self._settled, 0)

    def _output_rows(self, rows: int) -> int:
        return max((rows - self.tap.span) // self.tap.stride + 1, 0)


class _RunningStage:
    def __init__(self, stage: Stage, rows_per_call: int, interpreter: Interpreter) -> None:
        self._outputs = stage.outputs
        self._rows_per_call = rows_per_call
        self._interpreter = interpreter
        self._queues = [_Queue(tap, rows_per_call) for tap in stage.inputs]
        self._input_shapes = [shape for shape, _ in interpreter.inputs]

    def run(self, news: dict[Rows, _NewRows]) -> None:
        """Read the new rows of the stage's inputs from `news`, and add those of its outputs to it."""
        counts = [queue.add(news[queue.tap.source]) for queue in self._queues]
        total = min(total for _, total in counts)
        settled = min(total, *(settled for settled, _ in counts))
        parts = defaultdict(list)
        for first in range(0, total, self._rows_per_call):
            inputs = [queue.read(first, shape) for queue, shape in zip(self._queues, self._input_shapes, strict=True)]
            for rows, values in zip(self._outputs, self._interpreter.run(inputs), strict=True):
                parts[rows].append(values.reshape(self._rows_per_call, -1)[: total - first])
        for queue in self._queues:
            queue.drop(settled)
        for rows in self._outputs:
            values = parts[rows][0] if len(parts[rows]) == 1 else np.concatenate([_filled(rows, 0), *parts[rows]])
            news[rows] = _NewRows(values, settled)


class _History:
    """The rows of the last windows, for the pools that read them."""

    def __init__(self, rows: Rows, frames: int) -> None:
        self._frames_per_row = rows.frames_per_row
        self._most_rows = math.ceil((frames + max(rows.frames_before, 0)) / rows.frames_per_row) + 1
        self._values = _filled(rows, 0)
        self._first_row = 0
        self._settled = 0

    def add(self, new: _NewRows) -> None:
        dropped = min(max(self._settled + new.settled - self._most_rows, 0), self._settled)
        self._values = np.concatenate([self._values[dropped : self._settled], new.values])
        self._first_row += dropped
        self._settled += new.settled - dropped

    def window(self, first_frame: int, rows: int) -> np.ndarray:
        start = (first_frame + self._frames_per_row // 2) // self._frames_per_row - self._first_row
        if start < 0 or not len(self._values):
            raise ValueError(f"the stream does not hold a window that starts at frame {first_frame}")
        start = min(start, len(self._values) - 1)
        return self._values[start : start + rows]


@dataclass(frozen=True)
class _Loaded:
    """A model's interpreters for one length of chunk, and the rows that each stage makes in a call."""

    rows: list[int]
    stages: list[Interpreter]
    head: Interpreter


_last_loaded: weakref.WeakKeyDictionary[StreamedModel, tuple[int, _Loaded]] = weakref.WeakKeyDictionary()


def _load(model: StreamedModel, chunk_frames: int) -> _Loaded:
    """Load a model's graphs, unless its last stream had the same length of chunk."""
    last = _last_loaded.get(model)
    if last is not None and last[0] == chunk_frames:
        return last[1]
    rows = []
    for stage in model.stages:
        unsettled_frames = max(stage.outputs[0].frames_after, 0)
        rows.append(math.ceil((chunk_frames + unsettled_frames) / stage.frames_per_row))
    stages = [Interpreter(serialize(stage.graph(count))) for stage, count in zip(model.stages, rows, strict=True)]
    loaded = _Loaded(rows, stages, Interpreter(serialize(model.head)))
    _last_loaded[model] = chunk_frames, loaded
    return loaded

"""Running a streamed model with LiteRT."""

import sys

import numpy as np

from asc_keras.streaming.loading import LoadedStage, load
from asc_keras.streaming.model import Pool, Rows, StreamedModel
from asc_keras.streaming.queues import History, NewRows, Queue, filled
from asc_keras.tflite.building import real_values


class Stream:
    """One stream of features on its way through a model. Its memory does not grow with its length.

    Args:
        model: What `convert` returned. Many streams may share it, also across threads.
        chunk_frames: How many frames `push` usually gets. Any number works, but this one is fastest.
        history_frames: How far back from the newest frame a window may start. By default, one window.

    Attributes:
        frames: How many frames have been pushed.

    Raises:
        NotStreamable: If LiteRT cannot load one of the model's stages.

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
        loaded = load(model, chunk_frames)
        self._head = loaded.head
        self._stages = [_RunningStage(stage) for stage in loaded.stages]
        history_frames = max(history_frames or 0, model.window_frames)
        self._histories = {pool.source: History(pool.source, history_frames) for pool in model.pools}
        last_readers = {tap.source: stage for stage in model.stages for tap in stage.inputs}
        self._finished_after = [
            [rows for rows, reader in last_readers.items() if reader is stage and rows not in self._histories]
            for stage in model.stages
        ]

    def push(self, features: np.ndarray, unsettled: int = 0) -> None:
        """Take in the next frames of the model's input.

        Args:
            features: Float32 `(bands, frames, channels)`.
            unsettled: How many of the last frames may still change. The next push starts with those frames again.
        """
        bands, count, channels = features.shape
        frames = features.swapaxes(0, 1).reshape(count, bands * channels)
        settled = count - unsettled
        self.frames = self._settled_frames + count
        self._settled_frames += settled
        news = {self._model.features: (frames, settled)}
        for stage, finished in zip(self._stages, self._finished_after, strict=True):
            stage.run(news)
            for rows in finished:  # The next stage's output can then take their memory, which is in the cache.
                del news[rows]
        for rows, history in self._histories.items():
            history.add(*news[rows])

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
            return np.einsum("ij->j", window, dtype=np.float32) / len(window)  # It is quicker than a mean.
        case "max":
            return window.max(axis=0)
        case "min":
            return window.min(axis=0)
        case "first":
            return window[0]
        case "last":
            return window[-1]


class _RunningStage:
    def __init__(self, loaded: LoadedStage) -> None:
        self._outputs = loaded.stage.outputs
        self._rows_per_call = loaded.rows
        self._interpreter = loaded.interpreter
        self._queues = [Queue(tap, loaded.rows) for tap in loaded.stage.inputs]

    def run(self, news: dict[Rows, NewRows]) -> None:
        """Read the new rows of the stage's inputs from `news`, and add those of its outputs to it."""
        settled = total = sys.maxsize
        for queue in self._queues:
            settled_by_queue, total_by_queue = queue.add(*news[queue.tap.source])
            settled = min(settled, settled_by_queue, total_by_queue)
            total = min(total, total_by_queue)
        settled = max(settled, 0)
        for rows, values in zip(self._outputs, self._computed(total), strict=True):
            news[rows] = values, settled
        for queue in self._queues:
            queue.drop(settled)

    def _computed(self, total: int) -> list[np.ndarray]:
        if total <= 0:
            return [filled(rows, 0) for rows in self._outputs]
        if total <= self._rows_per_call:
            return self._call(0, total)
        calls = [self._call(first, total - first) for first in range(0, total, self._rows_per_call)]
        return [np.concatenate(parts) for parts in zip(*calls, strict=True)]

    def _call(self, first_row: int, most_rows: int) -> list[np.ndarray]:
        outputs = self._interpreter.run_on_parts([queue.read(first_row) for queue in self._queues])
        return [values.reshape(self._rows_per_call, -1)[:most_rows] for values in outputs]

"""Running a streamed model with LiteRT."""

import numpy as np

from asc_keras.streaming.loading import LoadedStage, load
from asc_keras.streaming.model import Pool, Rows, StreamedModel
from asc_keras.streaming.queues import History, NewRows, Queue, bytes_of
from asc_keras.tflite.building import real_values_of
from asc_keras.tflite.interpreter import InPlaceInterpreter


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
        self._frame_bytes = model.features.row_bytes
        self._loaded = load(model, chunk_frames)
        self._stages = [_RunningStage(stage) for stage in self._loaded.stages]
        history_frames = max(history_frames or 0, model.window_frames)
        self._histories = {pool.source: History(pool.source, history_frames) for pool in model.pools}
        self._pools = [
            _RunningPool(pool, self._histories[pool.source], head_input.shape)
            for pool, head_input in zip(model.pools, model.head.inputs, strict=True)
        ]

    def push(self, features: np.ndarray, unsettled: int = 0) -> None:
        """Take in the next frames of the model's input.

        Args:
            features: Float32 `(bands, frames, channels)`.
            unsettled: How many of the last frames may still change. The next push starts with those frames again.
        """
        frames = np.ascontiguousarray(features.swapaxes(0, 1), np.float32)
        count = len(frames)
        if frames.nbytes != count * self._frame_bytes:
            _, _, bands, channels = self._model.features.shape
            raise ValueError(f"the features have the shape {features.shape}; use ({bands}, frames, {channels})")
        settled = count - unsettled
        self.frames = self._settled_frames + count
        self._settled_frames += settled
        interpreters = self._loaded.borrow()
        news = {self._model.features: (bytes_of(frames), settled)}
        for stage, interpreter in zip(self._stages, interpreters, strict=True):
            stage.run(news, interpreter)
        for rows, history in self._histories.items():
            history.add(*news[rows])
        del news  # Its rows lie in the interpreters' buffers.
        self._loaded.give_back(interpreters)

    def outputs(self, first_frame: int | None = None) -> list[np.ndarray]:
        """Return the model's outputs, with their batch axes, for the window that starts at this frame.

        By default it is the window that ends with the newest frame. If its last frames have not come, it is pooled
        without them.
        """
        if first_frame is None:
            first_frame = max(self.frames - self._model.window_frames, 0)
        return self._loaded.head.run([pool.values(first_frame) for pool in self._pools])


class _RunningPool:
    def __init__(self, pool: Pool, history: History, shape: tuple[int, ...]) -> None:
        self._pool = pool
        self._history = history
        self._shape = shape
        self._ones = np.ones(pool.rows, np.float32)
        self._to_real = real_values_of(pool.source)

    def values(self, first_frame: int) -> np.ndarray:
        """Return the head's input for the window that starts at this frame."""
        window = self._history.window(first_frame, self._pool.rows)
        values = self._to_real(self._reduced(window)).reshape(self._shape)
        return values * self._pool.rows if self._pool.kind == "sum" else values

    def _reduced(self, window: np.ndarray) -> np.ndarray:
        """Reduce `(rows, values)` to `(values,)`. A sum is given as a mean, since the window may lack a few rows."""
        match self._pool.kind:
            case "mean" | "sum":
                return self._ones[: len(window)].dot(window) / len(window)  # A product is the quickest sum.
            case "max":
                return np.maximum.reduce(window)
            case "min":
                return np.minimum.reduce(window)
            case "first":
                return window[0]
            case "last":
                return window[-1]


class _RunningStage:
    def __init__(self, loaded: LoadedStage) -> None:
        self._outputs = [(position, rows, rows.row_bytes) for position, rows in enumerate(loaded.stage.outputs)]
        self._rows_per_call = loaded.rows
        self._queues = [Queue(tap) for tap in loaded.stage.inputs]

    def run(self, news: dict[Rows, NewRows], interpreter: InPlaceInterpreter) -> None:
        """Read the new rows of the stage's inputs from `news`, and add those of its outputs to it."""
        settled, total = self._take_in(news)
        if 0 < total <= self._rows_per_call:  # The rows stay where they are, so the next stage copies them only once.
            self._call(interpreter, 0)
            for position, rows, row_bytes in self._outputs:
                news[rows] = bytes_of(interpreter.outputs[position]())[: total * row_bytes], settled
        else:
            for rows, values in self._joined_calls(interpreter, total).items():
                news[rows] = memoryview(values), settled
        for queue in self._queues:
            queue.drop(settled)

    def _take_in(self, news: dict[Rows, NewRows]) -> tuple[int, int]:
        """Return how many rows of output the new rows settle, and how many can be computed."""
        first = self._queues[0]
        settled, total = first.add(*news[first.source])
        for queue in self._queues[1:]:
            settled_by_queue, total_by_queue = queue.add(*news[queue.source])
            settled, total = min(settled, settled_by_queue), min(total, total_by_queue)
        return max(min(settled, total), 0), total

    def _call(self, interpreter: InPlaceInterpreter, first_row: int) -> None:
        for position, queue in enumerate(self._queues):
            queue.write_to(bytes_of(interpreter.inputs[position]()), first_row)
        interpreter.invoke()

    def _joined_calls(self, interpreter: InPlaceInterpreter, total: int) -> dict[Rows, bytearray]:
        outputs = {rows: bytearray() for _, rows, _ in self._outputs}
        for first in range(0, total, self._rows_per_call):
            count = min(self._rows_per_call, total - first)
            self._call(interpreter, first)
            for position, rows, row_bytes in self._outputs:
                outputs[rows] += bytes_of(interpreter.outputs[position]())[: count * row_bytes]
        return outputs

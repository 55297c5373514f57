"""Running a streamed model with LiteRT."""

import sys

import numpy as np

from asc_keras.streaming.loading import LoadedStage, load
from asc_keras.streaming.model import Pool, Rows, StreamedModel
from asc_keras.streaming.queues import History, NewRows, Queue, filled
from asc_keras.tflite.building import real_values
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
        self._loaded = load(model, chunk_frames)
        self._stages = [_RunningStage(stage) for stage in self._loaded.stages]
        history_frames = max(history_frames or 0, model.window_frames)
        self._histories = {pool.source: History(pool.source, history_frames) for pool in model.pools}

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
        interpreters = self._loaded.borrow()
        news = {self._model.features: (frames, settled)}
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
        pooled = []
        for pool, head_input in zip(self._model.pools, self._model.head.inputs, strict=True):
            window = self._histories[pool.source].window(first_frame, pool.rows)
            values = real_values(pool.source, _pooled(pool, window)).reshape(head_input.shape)
            pooled.append(values * pool.rows if pool.kind == "sum" else values)
        return self._loaded.head.run(pooled)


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
        self._queues = [Queue(tap, loaded.rows) for tap in loaded.stage.inputs]

    def run(self, news: dict[Rows, NewRows], interpreter: InPlaceInterpreter) -> None:
        """Read the new rows of the stage's inputs from `news`, and add those of its outputs to it."""
        settled = total = sys.maxsize
        for queue in self._queues:
            settled_by_queue, total_by_queue = queue.add(*news[queue.tap.source])
            settled = min(settled, settled_by_queue, total_by_queue)
            total = min(total, total_by_queue)
        settled = max(settled, 0)
        if 0 < total <= self._rows_per_call:
            outputs = self._call(interpreter, 0, total)
        else:
            outputs = self._joined_calls(interpreter, max(total, 0))
        for rows, values in zip(self._outputs, outputs, strict=True):
            news[rows] = values, settled
        for queue in self._queues:
            queue.drop(settled)

    def _call(self, interpreter: InPlaceInterpreter, first_row: int, count: int) -> list[np.ndarray]:
        """Compute so many rows. They lie in the interpreter's buffers, so that the next stage copies them only once."""
        for queue, get_buffer in zip(self._queues, interpreter.inputs, strict=True):
            queue.write_to(get_buffer(), first_row)
        interpreter.invoke()
        return [get_buffer().reshape(self._rows_per_call, -1)[:count] for get_buffer in interpreter.outputs]

    def _joined_calls(self, interpreter: InPlaceInterpreter, total: int) -> list[np.ndarray]:
        outputs = [filled(rows, total) for rows in self._outputs]
        for first in range(0, total, self._rows_per_call):
            count = min(self._rows_per_call, total - first)
            computed = self._call(interpreter, first, count)
            for position, output in enumerate(outputs):
                output[first : first + count] = computed[position]
            del computed  # The next call needs the buffers.
        return outputs

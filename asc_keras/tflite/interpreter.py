"""Running a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from ai_edge_litert import interpreter as litert

from asc_keras.common.errors import InputError


@dataclass(frozen=True)
class InPlaceInterpreter:
    """A loaded model whose own buffers are written and read. LiteRT refuses to run while an array refers to one.

    Attributes:
        inputs: For each input, a function that returns its buffer.
        invoke: Runs the model.
        outputs: For each output, a function that returns its buffer.
    """

    inputs: list[Callable[[], np.ndarray]]
    invoke: Callable[[], None]
    outputs: list[Callable[[], np.ndarray]]


class Interpreter:
    """A loaded model. Threads may share it.

    Args:
        content: The bytes of a `.tflite` file.
        threads: How many threads one call may use.

    Attributes:
        inputs: The shape, with the batch, and the dtype of every input.
        partitions: How many pieces of the graph XNNPACK runs.

    Raises:
        InputError: If LiteRT cannot load the file.
    """

    def __init__(self, content: bytes, *, threads: int = 1) -> None:
        self._content = content
        self._threads = threads
        try:
            interpreter = self._load()
        except (ValueError, RuntimeError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"is damaged or needs another runtime ({reason}); export it again") from None
        inputs = interpreter.get_input_details()
        self._input_indices = [details["index"] for details in inputs]
        self._output_indices = [details["index"] for details in interpreter.get_output_details()]
        self.inputs = [(tuple(details["shape"].tolist()), np.dtype(details["dtype"])) for details in inputs]
        self.partitions = [details["op_name"] for details in interpreter._get_ops_details()].count("DELEGATE")
        self._idle = [interpreter]

    def __call__(self, example: np.ndarray) -> np.ndarray:
        """Return the first output for one example of a model with one input. Neither has a batch axis."""
        first_output = self.run([example])[0]
        return first_output[0]

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Take an array for every input of the model, and return all its outputs with their batch axes."""
        interpreter = self._take()
        for index, values in zip(self._input_indices, inputs, strict=True):
            get_buffer = interpreter.tensor(index)
            _copy_into(get_buffer(), values)  # LiteRT refuses to run while a variable refers to a buffer.
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index) for index in self._output_indices]
        self._idle.append(interpreter)
        return outputs

    def in_place(self) -> "InPlaceInterpreter":
        """Return an interpreter of this model for one thread, which copies neither inputs nor outputs."""
        interpreter = self._take()
        return InPlaceInterpreter(
            inputs=[interpreter.tensor(index) for index in self._input_indices],
            invoke=interpreter.invoke,
            outputs=[interpreter.tensor(index) for index in self._output_indices],
        )

    def _take(self) -> litert.Interpreter:
        try:
            return self._idle.pop()
        except IndexError:  # Other threads hold them all.
            return self._load()

    def _load(self) -> litert.Interpreter:
        interpreter = litert.Interpreter(model_content=self._content, num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter


def _copy_into(buffer: np.ndarray, values: np.ndarray) -> None:
    """Copy an input. Features come transposed, and NumPy is twice as fast if a position's channels are one item."""
    values = np.asarray(values)
    is_transposed = values.ndim > 1 and not values.flags.c_contiguous and values.strides[-1] == values.itemsize
    if is_transposed and values.dtype == buffer.dtype and values.shape[-1] == buffer.shape[-1] > 1:
        position = np.dtype((np.void, values.shape[-1] * values.itemsize))
        buffer, values = buffer.view(position), values.view(position)
    buffer[...] = values

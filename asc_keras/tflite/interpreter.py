"""Running a model."""

import numpy as np
from ai_edge_litert import interpreter as litert

from asc_keras.common.errors import InputError
from asc_keras.common.progress import hushed


class Interpreter:
    """A model with one input and one output, as a function of one example. Threads may share it.

    Attributes:
        input_shape: Without the batch.
    """

    def __init__(self, content: bytes, *, threads: int = 1) -> None:
        self._content, self._threads = content, threads
        try:
            with hushed():  # LiteRT announces its first delegate.
                first = self._start()
        except (ValueError, RuntimeError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"is damaged or needs another runtime ({reason}); export it again") from None
        source, target = first.get_input_details()[0], first.get_output_details()[0]
        self._input, self._output = source["index"], target["index"]
        self.input_shape: tuple[int, ...] = tuple(source["shape"][1:].tolist())
        self._idle = [first]

    def __call__(self, example: np.ndarray) -> np.ndarray:
        try:
            interpreter = self._idle.pop()
        except IndexError:  # Other threads hold them all.
            interpreter = self._start()
        interpreter.tensor(self._input)()[0] = example
        interpreter.invoke()
        output = interpreter.get_tensor(self._output)[0]
        self._idle.append(interpreter)
        return output

    def _start(self) -> litert.Interpreter:
        interpreter = litert.Interpreter(model_content=self._content, num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter

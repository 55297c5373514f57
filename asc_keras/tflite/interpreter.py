"""Running a model."""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert import interpreter as litert

from asc_keras.common.errors import InputError


class Interpreter:
    """A loaded model. Threads may share it.

    Attributes:
        inputs: The shape and dtype of each.
        partitions: How many pieces of the graph XNNPACK runs.
    """

    def __init__(self, content: bytes, *, threads: int = 1) -> None:
        self._content, self._threads = content, threads
        try:
            first = self._start()
        except (ValueError, RuntimeError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"is damaged or needs another runtime ({reason}); export it again") from None
        inputs = first.get_input_details()
        self._inputs = [each["index"] for each in inputs]
        self._outputs = [each["index"] for each in first.get_output_details()]
        self.inputs = [(tuple(each["shape"].tolist()), np.dtype(each["dtype"])) for each in inputs]
        self.partitions = sum(each["op_name"] == "DELEGATE" for each in first._get_ops_details())
        self._idle = [first]

    def __call__(self, example: np.ndarray) -> np.ndarray:
        """The first output for one example of a model with one input."""
        return self.run([example])[0][0]

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        try:
            interpreter = self._idle.pop()
        except IndexError:  # Other threads hold them all.
            interpreter = self._start()
        for index, values in zip(self._inputs, inputs, strict=True):
            interpreter.tensor(index)()[...] = values
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index) for index in self._outputs]
        self._idle.append(interpreter)
        return outputs

    def _start(self) -> litert.Interpreter:
        interpreter = litert.Interpreter(model_content=self._content, num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter

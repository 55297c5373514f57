"""Choosing the ranges of int8 activations from examples."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from asc_keras import tflite
from asc_keras.export.int8 import Ranges, quantize
from asc_keras.export.verification import Arrays
from asc_keras.tflite import ABSENT, Graph, Tensor

# One clip's click can set a range ten times what the others need, and leave them few levels.
_SHARES_COVERED = (1.0, 0.95, 0.9, 0.8, 0.7)
_FEW_POSITIONS = 256  # In a map as small as this, a peak is no outlier but the answer.


def calibrated(graph: Graph, examples: Iterable[Arrays]) -> Graph:
    """The graph in int8, with the ranges that keep its outputs on the examples nearest to the float ones."""
    examples = list(examples)
    peaks = _peaks(graph, examples)
    wanted = _outputs(graph, examples)
    candidates = []
    for share in _SHARES_COVERED:
        candidate, ranges = deepcopy((graph, _ranges(peaks, share)), {id(ABSENT): ABSENT})
        quantize(candidate, ranges)
        candidates.append(candidate)
    return min(candidates, key=lambda each: np.square(_outputs(each, examples) - wanted).mean())


def _outputs(graph: Graph, examples: list[Arrays]) -> np.ndarray:
    interpreter = tflite.Interpreter(tflite.serialize(graph))
    return np.concatenate([output.ravel() for inputs in examples for output in interpreter.run(inputs)]).astype(float)


def _peaks(graph: Graph, examples: list[Arrays]) -> dict[Tensor, np.ndarray]:
    """For each activation, `(examples, 2, channels)`: how far each channel goes below zero and above it."""
    made = [each for op in graph.operators for each in op.outputs if each.dtype == np.float32 and each.shape]
    interpreter = tflite.Interpreter(tflite.serialize(replace(graph, outputs=made)))
    peaks: dict[Tensor, list[np.ndarray]] = {each: [] for each in (*graph.inputs, *made)}
    for inputs in examples:
        for found, values in zip(peaks.values(), [*inputs, *interpreter.run(inputs)], strict=True):
            low = high = values
            while low.ndim > 1:  # Axis by axis, since NumPy is slow over a short last axis.
                low, high = low.min(axis=0), high.max(axis=0)
            found.append(np.maximum([-low, high], 0))
    return {tensor: np.array(found, float) for tensor, found in peaks.items()}


def _ranges(peaks: dict[Tensor, np.ndarray], share: float) -> Ranges:
    return {
        tensor: np.quantile(found, share if np.prod(tensor.shape[:-1]) > _FEW_POSITIONS else 1, axis=0) * [[-1], [1]]
        for tensor, found in peaks.items()
    }

"""Choosing the ranges of int8 activations from examples."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from asc_keras import tflite
from asc_keras.common.parallel import map_in_order
from asc_keras.export.examples import Arrays
from asc_keras.export.int8 import Ranges, quantize
from asc_keras.tflite import ABSENT, Graph, Tensor

Peaks = dict[Tensor, np.ndarray]
"""How far each channel of an activation goes below zero and above it: `(examples, 2, channels)`."""

# One clip's click can set a range ten times what the others need, and leave them few levels.
_SHARES_COVERED = (1.0, 0.95, 0.9, 0.8, 0.7)
_FEW_POSITIONS = 256  # In a map as small as this, a peak is no outlier but the answer.


def calibrated(graph: Graph, examples: Sequence[Arrays]) -> Graph:
    """Return an int8 copy of the graph, with the ranges that keep its outputs on the examples nearest to float."""
    peaks = _measure_peaks(graph, examples)
    float_outputs = _outputs(graph, examples)
    candidates = []
    for share in _SHARES_COVERED:
        # The ranges are copied with the graph, because their keys are its tensors. ABSENT must stay one object.
        candidate, ranges = deepcopy((graph, _ranges(peaks, share)), memo={id(ABSENT): ABSENT})
        quantize(candidate, ranges)
        candidates.append(candidate)
    return min(candidates, key=lambda candidate: _squared_error(_outputs(candidate, examples), float_outputs))


def _outputs(graph: Graph, examples: Sequence[Arrays]) -> list[np.ndarray]:
    """Return each output of the graph for all the examples, stacked along a first axis."""
    interpreter = tflite.Interpreter(tflite.serialize(graph))
    by_example = list(map_in_order(interpreter.run, examples))
    return [np.array(values, float) for values in zip(*by_example, strict=True)]


def _squared_error(outputs: list[np.ndarray], float_outputs: list[np.ndarray]) -> float:
    """Measure each output against its own size, so that a large one does not drown out the probabilities."""
    error = 0.0
    for output, wanted in zip(outputs, float_outputs, strict=True):
        size = max(np.abs(wanted).max(), 1)
        error += np.square((output - wanted) / size).sum()
    return error


def _measure_peaks(graph: Graph, examples: Sequence[Arrays]) -> Peaks:
    results = [tensor for operator in graph.operators for tensor in operator.outputs]
    activations = [tensor for tensor in results if tensor.dtype == np.float32 and tensor.shape]
    interpreter = tflite.Interpreter(tflite.serialize(replace(graph, outputs=activations)))
    peaks: dict[Tensor, list[np.ndarray]] = {tensor: [] for tensor in (*graph.inputs, *activations)}
    for inputs in examples:
        for tensor, values in zip(peaks, [*inputs, *interpreter.run(inputs)], strict=True):
            peaks[tensor].append(_peaks_by_channel(values))
    return {tensor: np.array(by_example, float) for tensor, by_example in peaks.items()}


def _peaks_by_channel(values: np.ndarray) -> np.ndarray:
    lowest = highest = values
    while lowest.ndim > 1:  # One axis at a time, since NumPy is slow over a short last axis.
        lowest = lowest.min(axis=0)
        highest = highest.max(axis=0)
    return np.maximum([-lowest, highest], 0)


def _ranges(peaks: Peaks, share: float) -> Ranges:
    """Return the ranges that cover the peaks of this share of the examples."""
    ranges = {}
    for tensor, by_example in peaks.items():
        is_small = math.prod(tensor.shape[:-1]) <= _FEW_POSITIONS
        below, above = np.quantile(by_example, 1 if is_small else share, axis=0)
        ranges[tensor] = np.array([-below, above])
    return ranges

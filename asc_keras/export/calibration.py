"""Choosing the ranges of int8 activations from examples."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from asc_keras import tflite
from asc_keras.common.parallel import map_in_order
from asc_keras.export.equalization import Ranges
from asc_keras.export.examples import Arrays
from asc_keras.export.int8 import quantize
from asc_keras.tflite import ABSENT, Graph, Tensor

Peaks = dict[Tensor, np.ndarray]
"""How far each channel of an activation goes below zero and above it: `(examples, 2, channels)`."""

# One clip's click can set a range ten times what the others need, and leave them few levels.
_SHARES_COVERED = (1.0, 0.95, 0.9, 0.8, 0.7)
_FEW_POSITIONS = 256  # In a map as small as this, a peak is no outlier but the answer.


def calibrated(graph: Graph, examples: Sequence[Arrays]) -> Graph:
    """Return an int8 copy of the graph, with the ranges that keep its outputs on the examples nearest to float."""
    peaks, float_outputs = _run_in_float(graph, examples)
    candidates = []
    errors: list[float] = []
    for share in _SHARES_COVERED:
        # The ranges are copied with the graph, because their keys are its tensors. ABSENT must stay one object.
        candidate, ranges = deepcopy((graph, _ranges(peaks, share)), memo={id(ABSENT): ABSENT})
        quantize(candidate, ranges)
        candidates.append(candidate)
        errors.append(_squared_error(candidate, examples, float_outputs, give_up_at=min(errors, default=math.inf)))
    return candidates[errors.index(min(errors))]


def _squared_error(graph: Graph, examples: Sequence[Arrays], float_outputs: list[Arrays], give_up_at: float) -> float:
    """Return how far the graph's outputs are from float, or stop early with a sum that is over `give_up_at`."""
    # Each output is measured against its own size, so that a large one does not drown out the probabilities.
    sizes = [max(np.abs(values).max(), 1) for values in zip(*float_outputs, strict=True)]
    interpreter = tflite.Interpreter(tflite.serialize(graph))
    error = 0.0
    for outputs, wanted_outputs in zip(map_in_order(interpreter.run, examples), float_outputs, strict=True):
        for output, wanted, size in zip(outputs, wanted_outputs, sizes, strict=True):
            error += np.square((output - wanted) / size).sum()
        if error > give_up_at:
            break
    return error


def _run_in_float(graph: Graph, examples: Sequence[Arrays]) -> tuple[Peaks, list[Arrays]]:
    """Return the peaks of the inputs and activations, and the graph's outputs for each example."""
    results = [tensor for operator in graph.operators for tensor in operator.outputs]
    activations = [tensor for tensor in results if tensor.dtype == np.float32 and tensor.shape]
    measured = [*graph.inputs, *activations]
    read = list(dict.fromkeys([*activations, *graph.outputs]))
    interpreter = tflite.Interpreter(tflite.serialize(replace(graph, outputs=read)))

    def run(inputs: Arrays) -> tuple[Arrays, Arrays]:
        values = dict(zip([*graph.inputs, *read], [*inputs, *interpreter.run(inputs)], strict=True))
        outputs = [values[tensor].astype(float) for tensor in graph.outputs]
        return [_peaks_by_channel(values[tensor]) for tensor in measured], outputs

    by_example = list(map_in_order(run, examples))
    by_tensor = zip(*(peaks for peaks, _ in by_example), strict=True)
    peaks = {tensor: np.array(values, float) for tensor, values in zip(measured, by_tensor, strict=True)}
    return peaks, [outputs for _, outputs in by_example]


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

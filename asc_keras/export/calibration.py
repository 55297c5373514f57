"""Choosing the ranges of int8 activations from examples."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asc_keras import tflite
from asc_keras.common.parallel import map_in_order
from asc_keras.export.equalization import Ranges
from asc_keras.export.examples import Arrays
from asc_keras.export.int8 import quantize
from asc_keras.export.passes.operators import values_of
from asc_keras.export.refitting import LayerInFloat, last_layers, refit
from asc_keras.tflite import ABSENT, Graph, Operator, Tensor

Peaks = dict[Tensor, np.ndarray]
"""How far each channel of an activation goes below zero and above it: `(examples, 2, channels)`."""

# One clip's click can set a range ten times what the others need, and leave them few levels.
_SHARES_COVERED = (1.0, 0.95, 0.9, 0.8, 0.7)
_FEW_POSITIONS = 256  # In a map as small as this, a peak is no outlier but the answer.
_HARMLESS_DISTANCE = 0.003  # Of the first output from float. A graph as near as this keeps its kernels as trained.


class _Candidate(NamedTuple):
    graph: Graph
    last_in_float: dict[Operator, LayerInFloat]
    errors: np.ndarray


def calibrated(graph: Graph, examples: Sequence[Arrays]) -> Graph:
    """Return an int8 copy of the graph whose outputs on the examples are as near to float as can be found."""
    peaks, float_outputs = _run_in_float(graph, examples)
    last_in_float = {
        layer: LayerInFloat(_values_of_vector(peaks[layer.outputs[0]]), is_pruned=values_of(layer.inputs[1]) == 0)
        for layer in last_layers(graph)
    }
    candidates: list[_Candidate] = []
    for share in _SHARES_COVERED:
        # The keys of these are parts of the graph, so they are copied with it. ABSENT must stay one object.
        copy, ranges, last = deepcopy((graph, _ranges(peaks, share), last_in_float), memo={id(ABSENT): ABSENT})
        quantize(copy, ranges)
        least_error = min((candidate.errors.sum() for candidate in candidates), default=math.inf)
        candidates.append(_Candidate(copy, last, _squared_errors(copy, examples, float_outputs, least_error)))

    best = min(candidates, key=lambda candidate: candidate.errors.sum())
    if math.sqrt(best.errors[0] / len(examples)) > _HARMLESS_DISTANCE:
        refit(best.graph, best.last_in_float, examples)
    return best.graph


def _squared_errors(
    graph: Graph, examples: Sequence[Arrays], float_outputs: list[Arrays], give_up_at: float
) -> np.ndarray:
    """Return how far each of the graph's outputs is from float, or stop early once their sum is over `give_up_at`."""
    # Each output is measured against its own size, so that a large one does not drown out the probabilities.
    sizes = [max(np.abs(values).max(), 1) for values in zip(*float_outputs, strict=True)]
    interpreter = tflite.Interpreter(tflite.serialize(graph))
    errors = np.zeros(len(sizes))
    for outputs, wanted_outputs in zip(map_in_order(interpreter.run, examples), float_outputs, strict=True):
        for index, (output, wanted, size) in enumerate(zip(outputs, wanted_outputs, sizes, strict=True)):
            errors[index] += np.square((output - wanted) / size).sum()
        if errors.sum() > give_up_at:
            break
    return errors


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


def _values_of_vector(peaks: np.ndarray) -> np.ndarray:
    """Return `(examples, channels)` of a tensor with one position, where each value is its own peak."""
    below, above = peaks.swapaxes(0, 1)
    return above - below


def _ranges(peaks: Peaks, share: float) -> Ranges:
    """Return the ranges that cover the peaks of this share of the examples."""
    ranges = {}
    for tensor, by_example in peaks.items():
        is_small = math.prod(tensor.shape[:-1]) <= _FEW_POSITIONS
        below, above = np.quantile(by_example, 1 if is_small else share, axis=0)
        ranges[tensor] = np.array([-below, above])
    return ranges

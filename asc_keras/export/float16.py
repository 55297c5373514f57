"""Storing weights in half the bytes. They are widened again when the file is loaded."""

import numpy as np

from asc_keras.export.passes.operators import constant
from asc_keras.tflite import Graph, Operator

_WORTH_HALVING = 24  # Values. Below that, the operator that widens them takes more bytes than are saved.


def halve_weights(graph: Graph) -> None:
    for each in (graph, *graph.called):
        each.share_constants()
        widening = []
        for tensor in each.tensors():
            values = tensor.values
            if values is not None and values.dtype == np.float32 and values.size > _WORTH_HALVING and _fits(values):
                widening.append(Operator("DEQUANTIZE", [constant(values, np.float16)], [tensor], version=3))
                tensor.values = None
        each.operators[:0] = widening


def _fits(values: np.ndarray) -> bool:
    return bool(np.abs(values).max() <= np.finfo(np.float16).max)

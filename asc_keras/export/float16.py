"""Storing weights in half the bytes. They are widened again when the file is loaded."""

import numpy as np

from asc_keras.export.passes.operators import constant
from asc_keras.tflite import Graph, Operator, Tensor

_FEW_VALUES = 24  # Up to here, the operator that widens them takes more bytes than are saved.


def halve_weights(graph: Graph) -> None:
    """Store the constants of the graph, and of the graphs that it calls, in float16."""
    for subgraph in (graph, *graph.called):
        subgraph.share_constants()
        widening = []
        for tensor in filter(_is_worth_halving, subgraph.tensors()):
            stored = constant(tensor.values, np.float16)
            widening.append(Operator("DEQUANTIZE", [stored], [tensor], version=3))
            tensor.values = None
        subgraph.operators = widening + subgraph.operators


def _is_worth_halving(tensor: Tensor) -> bool:
    values = tensor.values
    if values is None or values.dtype != np.float32 or values.size <= _FEW_VALUES:
        return False
    return bool(np.abs(values).max() <= np.finfo(np.float16).max)

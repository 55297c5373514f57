"""Writing TFLite operators as one would write NumPy.

TensorFlow's converter would work out every table that depends on constants alone and store it, which for a front end
takes megabytes. Here a table stays the few operators that compute it. XNNPACK has all the operators that are used.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from asc_keras.tflite import Graph, Operator, Tensor
from asc_keras.tflite.building import index_constant

Operand = Tensor | ArrayLike

_OPTIONS = {"ADD": schema.AddOptionsT, "SUB": schema.SubOptionsT, "MUL": schema.MulOptionsT}
_MOST_CONCATENATED = 5  # XNNPACK refuses a concatenation of more tensors.


class GraphBuilder:
    """Collects float32 operators. Each method adds one and returns its output; arrays and numbers become constants.

    Example:
        >>> from asc_keras import tflite
        >>> builder, samples = GraphBuilder(), tflite.Tensor((1, 2))
        >>> energy = builder.sum(builder.elementwise("SQUARE", samples), axis=1)
        >>> model = tflite.Interpreter(tflite.serialize(builder.graph(samples, energy)))
        >>> float(model(np.array([3.0, 4.0])))
        25.0
    """

    def __init__(self) -> None:
        self.operators: list[Operator] = []

    def graph(self, source: Tensor, result: Tensor) -> Graph:
        """Return the operators so far as a graph with one input and one output."""
        graph = Graph([source], [result], self.operators)
        graph.share_constants()
        return graph

    def constant(self, values: ArrayLike) -> Tensor:
        """Return float32 values as a tensor that the file stores."""
        return _as_tensor(values)

    def elementwise(self, kind: str, *operands: Operand) -> Tensor:
        """Apply an operator such as `MUL` or `LOG` to each value. The operands are broadcast, as in NumPy."""
        tensors = [_as_tensor(operand) for operand in operands]
        shape = np.broadcast_shapes(*(tensor.shape for tensor in tensors))
        options = _OPTIONS[kind]() if kind in _OPTIONS else None
        return self._add(kind, tensors, shape, options)

    def matmul(self, left: Operand, right: Tensor, *, transpose_right: bool = False) -> Tensor:
        """Multiply matrices, which are the last two axes. Any axes before those must be equal in both."""
        left = _as_tensor(left)
        columns = right.shape[-2] if transpose_right else right.shape[-1]
        options = schema.BatchMatMulOptionsT(adjY=transpose_right)
        return self._add("BATCH_MATMUL", [left, right], (*left.shape[:-1], columns), options)

    def sum(self, x: Tensor, axis: int) -> Tensor:
        """Add up the values along one axis, which the result does not have."""
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        return self._add("SUM", [x, index_constant([axis])], shape, schema.ReducerOptionsT())

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """Give the values another shape, in which one size may be -1."""
        known_sizes = math.prod(size for size in shape if size != -1)
        shape = tuple(math.prod(x.shape) // known_sizes if size == -1 else size for size in shape)
        if shape == x.shape:
            return x
        if x.values is not None:
            return self.constant(x.values.reshape(shape))
        return self._add("RESHAPE", [x, index_constant(shape)], shape)

    def transpose(self, x: Tensor, *axes: int) -> Tensor:
        """Put the axes in the given order."""
        return self._add("TRANSPOSE", [x, index_constant(axes)], tuple(x.shape[axis] for axis in axes))

    def slice(self, x: Tensor, *spans: tuple[int, int]) -> Tensor:
        """Cut the first axes, each from a start up to a stop. The other axes stay whole."""
        all_spans = [*spans, *((0, size) for size in x.shape[len(spans) :])]
        starts = [start for start, _ in all_spans]
        shape = tuple(stop - start for start, stop in all_spans)
        if shape == x.shape:
            return x
        return self._add("SLICE", [x, index_constant(starts), index_constant(shape)], shape)

    def pad(self, x: Tensor, before: int, after: int) -> Tensor:
        """Put zeros before and after a vector."""
        if before == after == 0:
            return x
        return self._add("PAD", [x, index_constant([[before, after]])], (before + x.shape[0] + after,))

    def concatenate(self, parts: Sequence[Tensor], axis: int = 0) -> Tensor:
        """Join any number of tensors along one axis."""
        if len(parts) == 1:
            return parts[0]
        if len(parts) > _MOST_CONCATENATED:
            starts = range(0, len(parts), _MOST_CONCATENATED)
            groups = [self.concatenate(parts[start : start + _MOST_CONCATENATED], axis) for start in starts]
            return self.concatenate(groups, axis)
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self._add("CONCATENATION", list(parts), tuple(shape), schema.ConcatenationOptionsT(axis=axis))

    def _add(self, kind: str, inputs: list[Tensor], shape: tuple[int, ...], options: Any = None) -> Tensor:
        output = Tensor(tuple(map(int, shape)))
        self.operators.append(Operator(kind, inputs, [output], options))
        return output


def _as_tensor(operand: Operand) -> Tensor:
    if isinstance(operand, Tensor):
        return operand
    values = np.array(operand, np.float32, order="C", ndmin=1)
    return Tensor(values.shape, values.dtype, values)

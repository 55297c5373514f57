"""Counting any `.tflite` file, operator by operator."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from asc_keras import tflite
from asc_keras.common.errors import error_context
from asc_keras.complexity.tally import LayerTally, Role, Tally, Weights, Work
from asc_keras.tflite import Graph, Operator, Tensor

_UNPACKING = ("DEQUANTIZE", "DENSIFY")
_MOST_VALUES_OF_A_SHAPE = 16

# These move values, or do a few operations on each, which no year's calculator counts. Any other kind is named.
_FREE = (
    "ABS ARG_MAX BATCH_TO_SPACE_ND BROADCAST_TO CAST CONCATENATION DENSIFY DEPTH_TO_SPACE DEQUANTIZE DIV ELU EQUAL "
    "EXP EXPAND_DIMS FILL GATHER GATHER_ND GELU GREATER GREATER_EQUAL HARD_SWISH L2_NORMALIZATION LEAKY_RELU LESS "
    "LESS_EQUAL LOG LOGISTIC LOG_SOFTMAX MAXIMUM MINIMUM MIRROR_PAD MUL NEG PACK PAD PADV2 POW PRELU QUANTIZE "
    "REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE RESIZE_NEAREST_NEIGHBOR REVERSE_V2 RSQRT SELECT SELECT_V2 SHAPE SLICE "
    "SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE "
    "SUB SUM TANH TILE TRANSPOSE UNPACK "
).split()


def tally_file(path: Path) -> Tally:
    """Count the constants and the MACs of every operator in a file, for one example."""
    content = tflite.read(path)
    with error_context(path):
        graph = tflite.parse(content)
    batch, input_shape = _batch_and_input_shape(graph)
    operators = graph.operators[graph.front_end_operators :]  # Every year's rules leave feature extraction out.
    for called in graph.called:
        operators += called.operators

    layers: list[LayerTally] = []
    uncounted = set()
    if any(tensor.has_open_size for tensor in graph.inputs):
        uncounted.add("an input of open length")
    constants = _Constants()
    for operator in operators:
        if operator.kind in _UNPACKING:
            constants.note_unpacking(operator)
            continue
        layer = LayerTally(f"{len(layers)} {operator.kind}", weights=constants.read_by(operator))
        macs = operator_macs(operator)
        if macs is None:
            uncounted.add(operator.kind)
        else:
            layer.macs.update({work: count // batch for work, count in macs.items()})
        layers.append(layer)
    return Tally(layers, _commonest_type(constants.counted), input_shape, uncounted, len(content))


class _Constants:
    """Counts the constants that operators read, at the width in which the file stores them."""

    def __init__(self) -> None:
        self.counted: set[Tensor] = set()
        self._stored_as: dict[Tensor, Tensor] = {}

    def note_unpacking(self, operator: Operator) -> None:
        packed = operator.inputs[0]
        self._stored_as[operator.outputs[0]] = self._stored_as.get(packed, packed)

    def read_by(self, operator: Operator) -> list[Weights]:
        weights = []
        for tensor in operator.inputs:
            stored = self._stored_as.get(tensor, tensor)
            is_repeat = stored in self.counted
            if stored.values is None:
                continue
            if is_repeat and stored is not tensor:  # Even NeSsi counts it once, at the operator that unpacks it.
                continue
            weights.append(_weights(stored, is_repeat=is_repeat))
            self.counted.add(stored)
        return weights


def _batch_and_input_shape(graph: Graph) -> tuple[int, tuple[int, ...]]:
    """Take the first axis for a batch if all the inputs and outputs agree on its size, and have further axes."""
    if not graph.inputs:
        return 1, ()
    shape = graph.inputs[0].shape
    if all(len(tensor.shape) > 1 and tensor.shape[0] == shape[0] for tensor in (*graph.inputs, *graph.outputs)):
        return max(shape[0], 1), shape[1:]
    return 1, shape


def _commonest_type(constants: Iterable[Tensor]) -> str:
    values_by_type: Counter[str] = Counter()
    for constant in constants:
        if _role(constant) != "shape":
            values_by_type[constant.dtype.name] += math.prod(constant.shape)
    return max(sorted(values_by_type), key=lambda name: values_by_type[name], default="float32")


def _weights(constant: Tensor, *, is_repeat: bool) -> Weights:
    assert constant.values is not None
    stored = Weights.of(constant.values, _role(constant), constant.dtype.itemsize, is_repeat=is_repeat)
    if constant.opaque_type:
        return stored
    implied_zeros = math.prod(constant.shape) - stored.values  # A sparse tensor leaves these out.
    return replace(stored, values=stored.values + implied_zeros, zeros=stored.zeros + implied_zeros)


def _role(constant: Tensor) -> Role:
    is_plain_integer = constant.dtype.kind == "i" and constant.quantization is None
    if is_plain_integer and math.prod(constant.shape) <= _MOST_VALUES_OF_A_SHAPE:
        return "shape"
    return "kernel" if len(constant.shape) > 1 else "bias"


def operator_macs(operator: Operator) -> dict[Work, int] | None:
    """Return the operator's MACs for the whole batch, or None if they cannot be counted."""
    kind, inputs = operator.kind, operator.inputs
    outputs = math.prod(operator.outputs[0].shape) if operator.outputs else 0
    if kind in ("CONV_2D", "FULLY_CONNECTED"):
        # This goes by the kernel. NeSsi goes by the input's last axis, and undercounts a dense layer fed an image.
        return {"products": outputs * math.prod(inputs[1].shape[1:])}
    if kind == "DEPTHWISE_CONV_2D":
        _, height, width, _ = inputs[1].shape
        return {"products": outputs * height * width}
    if kind == "BATCH_MATMUL":
        summed_axis = -2 if getattr(operator.options, "adjX", False) else -1
        return {"products": outputs * inputs[0].shape[summed_axis]}
    if kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        return {"pooling": outputs * operator.options.filterHeight * operator.options.filterWidth}
    if kind == "MEAN":
        return {"pooling": math.prod(inputs[0].shape)}
    if kind in ("ADD", "ADD_N"):
        return {"pooling": outputs * (len(inputs) - 1)}
    return {} if kind in _FREE else None

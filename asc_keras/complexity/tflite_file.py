"""Counting a `.tflite` file, operator by operator."""

import math
from collections import Counter
from pathlib import Path

from asc_keras import tflite
from asc_keras.common.errors import about
from asc_keras.complexity.costs import LayerCost, Tally
from asc_keras.tflite import Operator, Tensor

_UNCOUNTED = ("TRANSPOSE_CONV", "CONV_3D", "LSTM", "RNN", "WHILE", "IF", "CUSTOM")


def tally_file(path: Path) -> Tally:
    content = tflite.read(path)
    with about(path):
        graph = tflite.parse(content)
    operators = [operator for each in (graph, *graph.called) for operator in each.operators]
    del operators[: graph.front_end_operators]  # Every year's rules leave feature extraction out.
    widened = {each.outputs[0]: each.inputs[0] for each in operators if each.kind == "DEQUANTIZE"}
    batch, *input_shape = graph.inputs[0].shape
    layers: list[LayerCost] = []
    counted: set[Tensor] = set()
    values_by_dtype: Counter[str] = Counter()
    for operator in operators:
        if operator.kind in ("QUANTIZE", "DEQUANTIZE"):
            continue
        cost = LayerCost(f"{len(layers)} {operator.kind}", macs=_macs(operator) // batch)
        for tensor in (widened.get(each, each) for each in operator.inputs):
            if tensor.values is not None and tensor not in counted and _is_weight(tensor):
                counted.add(tensor)
                cost.add_weights(tensor.values, tensor.dtype.itemsize)
                values_by_dtype[tensor.dtype.name] += tensor.values.size
        layers.append(cost)
    precision = max(values_by_dtype, key=values_by_dtype.__getitem__, default="float32")
    uncounted = {each.kind for each in operators if any(part in each.kind for part in _UNCOUNTED)}
    return Tally(layers, precision, tuple(input_shape), uncounted, len(content))


def _is_weight(constant: Tensor) -> bool:
    """Plain integers are shapes and axes."""
    return constant.dtype.kind == "f" or constant.quantization is not None


def _macs(operator: Operator) -> int:
    if operator.kind in ("CONV_2D", "FULLY_CONNECTED"):
        per_output = math.prod(operator.inputs[1].shape[1:])
    elif operator.kind == "DEPTHWISE_CONV_2D":
        per_output = math.prod(operator.inputs[1].shape[1:3])
    elif operator.kind == "BATCH_MATMUL":
        per_output = operator.inputs[0].shape[-2 if operator.options.adjX else -1]
    else:
        return 0
    return math.prod(operator.outputs[0].shape) * per_output

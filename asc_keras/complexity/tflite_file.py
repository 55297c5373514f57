"""Counting any `.tflite` file, operator by operator."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

from asc_keras import tflite
from asc_keras.common.errors import error_context
from asc_keras.complexity.tally import LayerTally, Role, Tally, Weights, Work
from asc_keras.tflite import Operator, Tensor

_UNPACKING = ("DEQUANTIZE", "DENSIFY")

# Moving values, or a few operations on each, which no year's calculator counts. Any other kind is named.
_FREE = (
    "ABS ARG_MAX BATCH_TO_SPACE_ND BROADCAST_TO CAST CONCATENATION DENSIFY DEPTH_TO_SPACE DEQUANTIZE DIV ELU EQUAL "
    "EXP EXPAND_DIMS FILL GATHER GATHER_ND GELU GREATER GREATER_EQUAL HARD_SWISH L2_NORMALIZATION LEAKY_RELU LESS "
    "LESS_EQUAL LOG LOGISTIC LOG_SOFTMAX MAXIMUM MINIMUM MIRROR_PAD MUL NEG PACK PAD PADV2 POW PRELU QUANTIZE "
    "REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE RESIZE_NEAREST_NEIGHBOR REVERSE_V2 RSQRT SELECT SELECT_V2 SHAPE SLICE "
    "SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE "
    "SUB SUM TANH TILE TRANSPOSE UNPACK "
).split()


def tally_file(path: Path) -> Tally:
    content = tflite.read(path)
    with error_context(path):
        graph = tflite.parse(content)
    operators = [operator for each in (graph, *graph.called) for operator in each.operators]
    del operators[: graph.front_end_operators]  # Every year's rules leave feature extraction out.
    input_shape = graph.inputs[0].shape if graph.inputs else ()
    firsts = {each.shape[0] if len(each.shape) > 1 else None for each in (*graph.inputs, *graph.outputs)}
    is_batched = len(firsts) == 1 and None not in firsts
    batch, input_shape = (max(input_shape[0], 1), input_shape[1:]) if is_batched else (1, input_shape)
    stored: dict[Tensor, Tensor] = {}
    layers: list[LayerTally] = []
    counted: set[Tensor] = set()
    uncounted = {"an input of open length"} if any(each.has_open_size for each in graph.inputs) else set()
    for operator in operators:
        inputs = [stored.get(each, each) for each in operator.inputs]
        if operator.kind in _UNPACKING:
            stored[operator.outputs[0]] = inputs[0]
            continue
        layer = LayerTally(f"{len(layers)} {operator.kind}")
        for tensor in inputs:
            if tensor.values is not None:
                layer.weights.append(_weights(tensor, is_repeat=tensor in counted))
                counted.add(tensor)
        if (macs := _macs(operator)) is None:
            uncounted.add(operator.kind)
        layer.macs.update({work: count // batch for work, count in (macs or {}).items()})
        layers.append(layer)
    values_by_dtype: Counter[str] = Counter()
    for tensor in counted:
        values_by_dtype[tensor.dtype.name] += math.prod(tensor.shape) * (_role(tensor) != "shape")
    precision = max(sorted(values_by_dtype), key=values_by_dtype.__getitem__, default="float32")
    return Tally(layers, precision, input_shape, uncounted, len(content))


def _weights(constant: Tensor, *, is_repeat: bool) -> Weights:
    assert constant.values is not None
    stored = Weights.of(constant.values, _role(constant), constant.dtype.itemsize, is_repeat=is_repeat)
    left_out = 0 if constant.opaque_type else math.prod(constant.shape) - stored.values  # Of a sparse tensor.
    return replace(stored, values=stored.values + left_out, zeros=stored.zeros + left_out)


def _role(constant: Tensor) -> Role:
    is_few_plain_integers = (
        constant.dtype.kind == "i" and constant.quantization is None and math.prod(constant.shape) <= 16
    )
    return "shape" if is_few_plain_integers else "kernel" if len(constant.shape) > 1 else "bias"


def _macs(operator: Operator) -> dict[Work, int] | None:
    kind, inputs = operator.kind, operator.inputs
    outputs = math.prod(operator.outputs[0].shape) if operator.outputs else 0
    if kind in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
        # By the kernel: NeSsi goes by the input's last axis, and undercounts a dense layer that is fed an image.
        per_output = math.prod(inputs[1].shape[1 : 3 if kind == "DEPTHWISE_CONV_2D" else None])
        return {"products": outputs * per_output}
    if kind == "BATCH_MATMUL":
        return {"products": outputs * inputs[0].shape[-2 if getattr(operator.options, "adjX", False) else -1]}
    if kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        return {"pooling": outputs * operator.options.filterHeight * operator.options.filterWidth}
    if kind == "MEAN":
        return {"pooling": math.prod(inputs[0].shape)}
    if kind in ("ADD", "ADD_N"):
        return {"pooling": outputs * (len(inputs) - 1)}
    return {} if kind in _FREE else None

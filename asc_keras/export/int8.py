"""Quantisation after training, in TFLite's scheme: kernels by channel around zero, activations by tensor.

Operators without an int8 form stay in float32, as do the model's input and output.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    NO_ACTIVATION,
    RELU,
    activation_of,
    is_convolution,
    values_of,
)
from asc_keras.tflite import ABSENT, Graph, Operator, Tensor

Ranges = dict[Tensor, np.ndarray]
"""The lowest and highest value of each channel: `(2, channels)`."""

# Each operator's first version with int8.
_WEIGHTED = {CONV: 3, DEPTHWISE: 3, "FULLY_CONNECTED": 4}
_COMPUTING = {"ADD": 2, "MUL": 2, "MEAN": 2}
_MOVING = {"MAX_POOL_2D": 2, "PAD": 2, "CONCATENATION": 2, "RESHAPE": 1, "SLICE": 2, "STRIDED_SLICE": 2}
_INT8 = np.dtype(np.int8)


def quantize(graph: Graph, ranges: Ranges) -> None:
    """Rewrite the graph in place, so that int8 covers these ranges of its activations."""
    chosen = _choose(graph)
    _equalize_channels(graph, chosen, ranges)
    twins = _int8_twins(chosen, ranges)
    chosen = {each for each in chosen if _can_rescale(each, twins)}
    operators: list[Operator] = []
    made = {*graph.inputs}

    def provide(tensor: Tensor, as_int8: bool) -> Tensor:
        """The tensor in the form asked for, after converting it if only the other form exists."""
        if tensor not in twins:
            return tensor
        wanted, other = (twins[tensor], tensor) if as_int8 else (tensor, twins[tensor])
        if wanted not in made:
            operators.append(Operator("QUANTIZE" if as_int8 else "DEQUANTIZE", [other], [wanted], version=2 - as_int8))
            made.add(wanted)
        return wanted

    for operator in graph.operators:
        operator.inputs = [provide(each, operator in chosen) for each in operator.inputs]
        if operator in chosen:
            operator.outputs = [twins[operator.outputs[0]]]
            operator.version = max(operator.version, (_WEIGHTED | _COMPUTING | _MOVING)[operator.kind])
            if operator.kind in _WEIGHTED:
                operator.inputs[1:] = _quantized_weights(operator)
        operators.append(operator)
        made.update(operator.outputs)
    for output in graph.outputs:
        provide(output, as_int8=False)
    graph.operators = operators


def _choose(graph: Graph) -> set[Operator]:
    """The operators to run in int8. Those that only move or add values join when their inputs are int8 anyway."""
    chosen: set[Operator] = set()
    in_int8: set[Tensor] = set()
    raw = {*graph.inputs}
    for operator in graph.operators:
        x, *others = operator.inputs or [ABSENT]
        if operator.kind in _WEIGHTED:
            is_constant = all(each is ABSENT or each.values is not None for each in others)
            # Raw features differ widely in range, so their normalisation comes before they are rounded.
            normalizes = x in raw and operator.kind == DEPTHWISE and others[0].shape[1:3] == (1, 1)
            joins = is_constant and x.values is None and x.dtype == np.float32 and not normalizes
        else:
            floats = [each for each in operator.inputs if each.dtype == np.float32]
            joins = operator.kind in _COMPUTING | _MOVING and bool(floats) and in_int8.issuperset(floats)
            if operator.kind in _MOVING and x in raw:
                raw.update(operator.outputs)
        if joins:
            chosen.add(operator)
            in_int8.update(operator.outputs)
    return chosen


def _equalize_channels(graph: Graph, chosen: set[Operator], ranges: Ranges) -> None:
    """Between two convolutions, stretch weak channels and undo it in the next kernel, so all use the 256 levels."""
    for second in graph.operators:
        first = graph.feeding_only(second)
        if (
            first not in chosen
            or first is None
            or not all(is_convolution(each, CONV, DEPTHWISE) for each in (first, second))
        ):
            continue
        if activation_of(first) not in (NO_ACTIVATION, RELU):
            continue
        if second.kind == CONV and _is_rounded(values_of(second.inputs[1])):  # It was trained for these levels.
            continue
        peaks = np.abs(ranges[first.outputs[0]]).max(axis=0)
        gains = (peaks.max() / np.maximum(peaks, 1e-12)).clip(1, 64) ** (1 if second.kind == DEPTHWISE else 0.5)
        ranges[first.outputs[0]] *= gains
        by_output = gains[:, None, None, None] if first.kind == CONV else gains
        for operator, position, factors in ((first, 1, by_output), (first, 2, gains), (second, 1, 1 / gains)):
            weights = operator.inputs[position]
            operator.inputs[position] = replace(weights, values=(values_of(weights) * factors).astype(np.float32))


def _is_rounded(kernel: np.ndarray) -> bool:
    codes = 127 * kernel / np.abs(kernel).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-12)
    return bool(np.abs(codes - codes.round()).max() < 0.01)


def _int8_twins(chosen: set[Operator], ranges: Ranges) -> dict[Tensor, Tensor]:
    """An int8 tensor for each activation. Operators that only move values need one scale on both sides."""
    families: dict[Tensor, set[Tensor]] = {}
    for operator in chosen:
        touched = [each for each in (*operator.inputs, *operator.outputs) if each in ranges]
        for tied in [touched] if operator.kind in _MOVING else [[each] for each in touched]:
            family = set(tied).union(*(families.get(each, ()) for each in tied))
            families.update(dict.fromkeys(family, family))
    twins = {}
    for tensor, family in families.items():
        low, high = min(ranges[each].min() for each in family), max(ranges[each].max() for each in family)
        scale = (high - low or 1) / 255
        twins[tensor] = Tensor(tensor.shape, _INT8, quantization=_parameters([scale], round(-128 - low / scale)))
    return twins


def _can_rescale(operator: Operator, twins: dict[Tensor, Tensor]) -> bool:
    """XNNPACK refuses the whole file if an operator's scales lie too far apart, as beside an almost dead unit."""
    *inputs, output = (_scale(twins[each]) for each in (*operator.inputs, *operator.outputs) if each in twins)
    if operator.kind in _WEIGHTED:
        return inputs[0] * np.abs(values_of(operator.inputs[1])).max() / 127 / output < 2**7
    if operator.kind == "MUL":
        return 2**-15 < math.prod(inputs) / output < 2**7
    return all(2**-7 < each / output < 2**7 for each in inputs)


def _scale(tensor: Tensor) -> float:
    assert tensor.quantization is not None
    return float(tensor.quantization.scale[0])


def _quantized_weights(operator: Operator) -> list[Tensor]:
    x, kernel, bias = (*operator.inputs, ABSENT)[:3]
    axis = 3 if operator.kind == DEPTHWISE else 0
    by_output = np.moveaxis(values_of(kernel), axis, -1)
    offsets = np.zeros(kernel.shape[axis]) if bias is ABSENT else values_of(bias)
    input_scale = _scale(x)
    scales = np.abs(by_output).reshape(-1, len(offsets)).max(axis=0) / 127
    scales = np.maximum(scales, np.abs(offsets) / input_scale / 2**30).clip(min=1e-9)  # The bias must fit an int32.
    if operator.kind == "FULLY_CONNECTED":  # Older runtimes have no scales by channel for it.
        scales = scales.max(keepdims=True)
    codes = np.moveaxis(np.rint(by_output / scales), -1, axis).astype(np.int8)
    bias_codes = np.rint(offsets / (scales * input_scale)).astype(np.int32)
    return [
        Tensor(codes.shape, codes.dtype, codes, _parameters(scales, axis=axis)),
        Tensor(bias_codes.shape, bias_codes.dtype, bias_codes, _parameters(scales * input_scale)),
    ]


def _parameters(scales: Iterable[float], zero: int = 0, axis: int = 0) -> schema.QuantizationParametersT:
    scale = np.array(scales, np.float32)
    return schema.QuantizationParametersT(
        scale=scale, zeroPoint=np.full(len(scale), zero, np.int64), quantizedDimension=axis
    )

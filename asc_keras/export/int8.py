"""Quantisation after training, in TFLite's scheme: kernels by channel around zero, activations by tensor.

Operators without an int8 form stay in float32, as do the model's inputs and outputs.
"""

import math
from collections.abc import Iterable

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.export.equalization import LARGEST_KERNEL_CODE, Ranges, equalize_channels
from asc_keras.export.passes.operators import CONV, DENSE, DEPTHWISE, kernel_size_of, values_of
from asc_keras.tflite import ABSENT, Graph, Operator, Tensor

Twins = dict[Tensor, Tensor]
"""The int8 tensor that stands for a float32 activation."""

# The operators that have an int8 form, each with the first version that has it.
_WEIGHTED = {CONV: 3, DEPTHWISE: 3, DENSE: 4}
_COMPUTING = {"ADD": 2, "MUL": 2, "MEAN": 2}
_MOVING = {"MAX_POOL_2D": 2, "PAD": 2, "CONCATENATION": 2, "RESHAPE": 1, "SLICE": 2, "STRIDED_SLICE": 2}
_INT8_VERSIONS = _WEIGHTED | _COMPUTING | _MOVING

_LARGEST_BIAS_CODE = 2**30


def quantize(graph: Graph, ranges: Ranges) -> None:
    """Rewrite the graph in place, so that int8 covers these ranges of its activations."""
    chosen = _choose_operators(graph)
    equalize_channels(graph, chosen, ranges)
    twins = _int8_twins(chosen, ranges)
    chosen = {operator for operator in chosen if _can_rescale(operator, twins)}
    operators: list[Operator] = []
    available = set(graph.inputs)

    def in_form(tensor: Tensor, *, as_int8: bool) -> Tensor:
        """Return the tensor or its twin, after adding the operator that converts it if only the other exists."""
        if tensor not in twins:
            return tensor
        twin = twins[tensor]
        if as_int8 and twin not in available:
            operators.append(Operator("QUANTIZE", [tensor], [twin], version=1))
        elif not as_int8 and tensor not in available:
            operators.append(Operator("DEQUANTIZE", [twin], [tensor], version=2))
        wanted = twin if as_int8 else tensor
        available.add(wanted)
        return wanted

    for operator in graph.operators:
        is_chosen = operator in chosen
        operator.inputs = [in_form(tensor, as_int8=is_chosen) for tensor in operator.inputs]
        if is_chosen:
            operator.outputs = [twins[operator.outputs[0]]]
            operator.version = max(operator.version, _INT8_VERSIONS[operator.kind])
            if operator.kind in _WEIGHTED:
                operator.inputs[1:] = _quantized_weights(operator)
        operators.append(operator)
        available.update(operator.outputs)
    for output in graph.outputs:
        in_form(output, as_int8=False)
    graph.operators = operators


def _choose_operators(graph: Graph) -> set[Operator]:
    """Return the operators to run in int8. Those without weights join only when their inputs are int8 anyway."""
    chosen: set[Operator] = set()
    in_int8: set[Tensor] = set()
    raw_features = set(graph.inputs)
    for operator in graph.operators:
        if operator.kind not in _INT8_VERSIONS:
            continue
        reads_raw_features = operator.inputs[0] in raw_features
        if operator.kind in _MOVING and reads_raw_features:
            raw_features.update(operator.outputs)
        if operator.kind in _WEIGHTED:
            # Raw features differ widely in range, so their normalisation comes before they are rounded.
            normalizes = reads_raw_features and operator.kind == DEPTHWISE and kernel_size_of(operator) == (1, 1)
            joins = _applies_constants_to_activation(operator) and not normalizes
        else:
            float_inputs = [tensor for tensor in operator.inputs if tensor.dtype == np.float32]
            joins = len(float_inputs) > 0 and in_int8.issuperset(float_inputs)
        if joins:
            chosen.add(operator)
            in_int8.update(operator.outputs)
    return chosen


def _applies_constants_to_activation(operator: Operator) -> bool:
    x, *weights = operator.inputs
    are_constant = all(tensor is ABSENT or tensor.values is not None for tensor in weights)
    return are_constant and x.values is None and x.dtype == np.float32


def _int8_twins(chosen: set[Operator], ranges: Ranges) -> Twins:
    twins = {}
    for tensor, family in _families(chosen, ranges).items():
        lowest = min(ranges[member].min() for member in family)
        highest = max(ranges[member].max() for member in family)
        width = 1 if highest == lowest else highest - lowest
        scale = width / 255
        zero_point = round(-128 - lowest / scale)
        twins[tensor] = Tensor(tensor.shape, np.dtype(np.int8), quantization=_parameters([scale], zero_point))
    return twins


def _families(chosen: set[Operator], ranges: Ranges) -> dict[Tensor, set[Tensor]]:
    """Return, for each activation, those that must share its scale. An operator that moves values cannot rescale."""
    families: dict[Tensor, set[Tensor]] = {}
    for operator in chosen:
        activations = [tensor for tensor in (*operator.inputs, *operator.outputs) if tensor in ranges]
        for tensor in activations:
            families.setdefault(tensor, {tensor})
        if operator.kind in _MOVING:
            merged = {member for tensor in activations for member in families[tensor]}
            for member in merged:
                families[member] = merged
    return families


def _can_rescale(operator: Operator, twins: Twins) -> bool:
    """XNNPACK refuses the whole file if an operator's scales lie too far apart, as beside an almost dead unit."""
    input_scales = [_scale(twins[tensor]) for tensor in operator.inputs if tensor in twins]
    output_scale = _scale(twins[operator.outputs[0]])
    if operator.kind in _WEIGHTED:
        kernel_scale = np.abs(values_of(operator.inputs[1])).max() / LARGEST_KERNEL_CODE
        return input_scales[0] * kernel_scale / output_scale < 2**7
    if operator.kind == "MUL":
        return 2**-15 < math.prod(input_scales) / output_scale < 2**7
    return all(2**-7 < scale / output_scale < 2**7 for scale in input_scales)


def _scale(tensor: Tensor) -> float:
    assert tensor.quantization is not None
    return float(tensor.quantization.scale[0])


def _quantized_weights(operator: Operator) -> list[Tensor]:
    """Return the int8 kernel and the int32 bias of an operator whose input is already int8."""
    x, kernel, bias = operator.inputs
    output_axis = 3 if operator.kind == DEPTHWISE else 0
    outputs = kernel.shape[output_axis]
    outputs_last = np.moveaxis(values_of(kernel), output_axis, -1)
    offsets = np.zeros(outputs) if bias is ABSENT else values_of(bias)
    input_scale = _scale(x)

    scales = np.abs(outputs_last).reshape(-1, outputs).max(axis=0) / LARGEST_KERNEL_CODE
    scales_for_bias = np.abs(offsets) / input_scale / _LARGEST_BIAS_CODE  # The bias must fit an int32.
    scales = np.maximum(scales, scales_for_bias).clip(min=1e-9)
    if operator.kind == DENSE:  # Older runtimes have no scales by channel for it.
        scales = scales.max(keepdims=True)
    bias_scales = scales * input_scale

    kernel_codes = np.moveaxis(np.rint(outputs_last / scales), -1, output_axis).astype(np.int8)
    bias_codes = np.rint(offsets / bias_scales).astype(np.int32)
    return [
        Tensor(kernel_codes.shape, kernel_codes.dtype, kernel_codes, _parameters(scales, axis=output_axis)),
        Tensor(bias_codes.shape, bias_codes.dtype, bias_codes, _parameters(bias_scales)),
    ]


def _parameters(scales: Iterable[float], zero_point: int = 0, axis: int = 0) -> schema.QuantizationParametersT:
    scale = np.array(scales, np.float32)
    zero_points = np.full(len(scale), zero_point, np.int64)
    return schema.QuantizationParametersT(scale=scale, zeroPoint=zero_points, quantizedDimension=axis)

"""Bringing a file's graph into a plain form, in which time is an axis of every tensor ahead of the pooling.

Export reshapes some tensors so that they run faster, which mixes time with other axes. That is undone here.
"""

from copy import copy
from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.streaming.model import NotStreamable
from asc_keras.tflite import Graph, Operator, Tensor
from asc_keras.tflite.building import index_constant

_VERSION_THAT_KEEPS_AXES = 5  # Of FULLY_CONNECTED.


def plain_graph(graph: Graph) -> Graph:
    """Return a file's network without any front end, and with float32 weights in place of float16 ones.

    Args:
        graph: What `tflite.parse` gave. It is not changed.

    Returns:
        A graph from features, `(1, bands, frames, channels)`, to the same outputs.

    Raises:
        NotStreamable: If the network takes anything else.
    """
    operators = _with_float32_weights(graph.operators[graph.front_end_operators :])
    plain = Graph([_features_of(graph)], list(graph.outputs), operators, graph.called)
    plain.rewrite(_dense_with_all_axes)
    for operator in list(plain.operators):
        _undo_reshaping_around(plain, operator)
    return plain


def needed_operators(operators: list[Operator], outputs: list[Tensor]) -> list[Operator]:
    """Return those of the operators that the outputs depend on, in their order."""
    needed = set(outputs)
    kept = []
    for operator in reversed(operators):
        if not needed.isdisjoint(operator.outputs):
            kept.append(operator)
            needed.update(operator.inputs)
    return kept[::-1]


def _features_of(graph: Graph) -> Tensor:
    """Return the network's input. In a file that takes a waveform, it is what the front end hands over."""
    made_ahead = list(graph.inputs)
    for operator in graph.operators[: graph.front_end_operators]:
        made_ahead += operator.outputs
    read = {tensor for operator in graph.operators[graph.front_end_operators :] for tensor in operator.inputs}
    inputs = [tensor for tensor in made_ahead if tensor in read]
    shapes = [tensor.shape for tensor in inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][0] != 1 or inputs[0].dtype != np.float32:
        raise NotStreamable(f"the model takes {shapes}, and a stream needs one float32 (1, bands, frames, channels)")
    return inputs[0]


def _with_float32_weights(operators: list[Operator]) -> list[Operator]:
    """Return copies of the operators, in which constants stand for the float16 ones that the file widens."""
    widened: dict[Tensor, Tensor] = {}
    copies = []
    for operator in operators:
        stored = operator.inputs[0].values if operator.kind == "DEQUANTIZE" else None
        if stored is not None and stored.dtype == np.float16:
            widened[operator.outputs[0]] = Tensor(stored.shape, values=stored.astype(np.float32))
        else:
            copies.append(replace(operator, inputs=[widened.get(tensor, tensor) for tensor in operator.inputs]))
    return copies


def _dense_with_all_axes(graph: Graph, reshape: Operator) -> list[Operator] | None:
    """Merge a dense layer that gives a matrix with the reshape that restores its input's axes."""
    dense = graph.private_producer(reshape) if reshape.kind == "RESHAPE" else None
    if dense is None or dense.kind != "FULLY_CONNECTED" or len(dense.inputs[0].shape) <= 2:
        return None
    if dense.inputs[0].shape[:-1] != reshape.outputs[0].shape[:-1]:
        return None
    options = copy(dense.options)
    options.keepNumDims = True
    version = max(dense.version, _VERSION_THAT_KEEPS_AXES)
    return [replace(dense, outputs=reshape.outputs, options=options, version=version)]


def _undo_reshaping_around(graph: Graph, last: Operator) -> None:
    """Where an image is reshaped for a scaling or a padding and then reshaped back, work on the image itself."""
    middle = graph.private_producer(last) if last.kind == "RESHAPE" else None
    first = None if middle is None else graph.private_producer(middle)
    if middle is None or first is None or first.kind != "RESHAPE":
        return
    x, y = first.inputs[0], last.outputs[0]
    if len(x.shape) != 4 or len(y.shape) != 4:
        return
    replacement = _scaling_of_image(x, middle, y) or _padding_of_image(x, middle, y)
    if replacement:
        position = graph.operators.index(last)
        graph.operators[position : position + 1] = replacement
        graph.operators.remove(first)
        graph.operators.remove(middle)


def _scaling_of_image(x: Tensor, wide: Operator, y: Tensor) -> list[Operator] | None:
    if wide.kind != "DEPTHWISE_CONV_2D" or x.shape != y.shape or wide.inputs[0].shape != wide.outputs[0].shape:
        return None
    if wide.inputs[1].shape[1:3] != (1, 1):
        return None
    weights = [_first_period(tensor, x.shape[-1]) for tensor in wide.inputs[1:]]
    kernel, bias = weights
    if kernel is None or bias is None:
        return None
    return [replace(wide, inputs=[x, kernel, bias], outputs=[y])]


def _first_period(tensor: Tensor, channels: int) -> Tensor | None:
    """Return the first channels of a constant, if all the others repeat them."""
    if tensor.values is None or tensor.values.size % channels:
        return None
    quantization = copy(tensor.quantization)
    by_channel = [tensor.values] if quantization is None else [tensor.values, quantization.scale]
    for values in by_channel:
        if values.size % channels or (values.reshape(-1, channels) != values.ravel()[:channels]).any():
            return None
    if quantization is not None:
        quantization.scale = quantization.scale[:channels]
        quantization.zeroPoint = quantization.zeroPoint[:channels]
    first = tensor.values[..., :channels].copy()
    return replace(tensor, shape=first.shape, values=first, quantization=quantization)


def _padding_of_image(x: Tensor, pad: Operator, y: Tensor) -> list[Operator] | None:
    batch, height, width, channels = x.shape
    if pad.kind != "PAD" or pad.inputs[0].shape != (batch, height, width * channels) or y.shape[-1] != channels:
        return None
    amounts = pad.inputs[1].values
    if amounts is None or (amounts[2] % channels).any() or y.shape[:2] != pad.outputs[0].shape[:2]:
        return None
    by_position = index_constant([amounts[0], amounts[1], amounts[2] // channels, [0, 0]])
    return [Operator("PAD", [x, by_position], [y], schema.PadOptionsT(), pad.version)]

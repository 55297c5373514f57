"""Counting a Keras model. MACs come from its traced graph, so a user's own layers count too."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.complexity.costs import LayerCost, Precision, Tally
from asc_keras.models.tracing import traced

_TEN_SECONDS_OF_FRAMES = 423
_NORMALISATION_STATE = {"gamma", "beta", "moving_mean", "moving_variance"}
_UNCOUNTED = {"Conv2DBackpropInput", "Conv3DBackpropInputV2", "Einsum", "While", "StatelessWhile", "If"}


def tally_model(model: keras.Model, precision: Precision, input_shape: tuple[int, ...] | None) -> Tally:
    if input_shape is None and (inputs := getattr(model, "inputs", None)):
        input_shape = tuple(size or _TEN_SECONDS_OF_FRAMES for size in inputs[0].shape[1:])
    graph = traced(model, input_shape).graph
    rest = LayerCost("(outside layers)")
    costs = {layer.name: LayerCost(layer.name) for layer in model.layers}
    owners = {id(weight): costs[layer.name] for layer in model.layers for weight in layer.weights}
    by_handle = {}
    for weight in model.weights:
        cost = by_handle[id(weight.value.handle)] = owners.get(id(weight), rest)
        stays_32_bit = weight.name in _NORMALISATION_STATE or (precision == "int8" and len(weight.shape) < 2)
        cost.add_weights(weight.numpy(), 4 if stays_32_bit else np.dtype(precision).itemsize)
    by_placeholder = {inner.name: by_handle.get(id(outer), rest) for outer, inner in graph.captures}
    uncounted = set()
    for operation in graph.get_operations():
        if macs := _macs(operation):
            by_placeholder.get(_origin(operation.inputs[1]).name, rest).macs += macs
        elif operation.type in _UNCOUNTED or operation.type.endswith("PartitionedCall"):
            uncounted.add(operation.type)
    return Tally([*costs.values(), rest], precision, tuple(graph.inputs[0].shape[1:]), uncounted)


def _macs(operation: tf.Operation) -> int:
    if operation.type in ("Conv2D", "Conv3D"):
        per_output = operation.inputs[1].shape[:-1].num_elements()
    elif operation.type == "DepthwiseConv2dNative":
        per_output = operation.inputs[1].shape[:2].num_elements()
    elif operation.type == "MatMul":
        per_output = operation.inputs[0].shape[-2 if operation.get_attr("transpose_a") else -1]
    elif operation.type.startswith("BatchMatMul"):
        per_output = operation.inputs[0].shape[-2 if operation.get_attr("adj_x") else -1]
    else:
        return 0
    return operation.outputs[0].shape.num_elements() * per_output


def _origin(tensor: Any) -> Any:
    """The variable behind a kernel, through any casts and reshapes."""
    while len(tensor.op.inputs):
        tensor = tensor.op.inputs[0]
    return tensor

"""Counting a Keras model. MACs come from its traced graph, so a user's own layers count too."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.complexity.tally import LayerTally, Role, Tally, Weights
from asc_keras.models.tracing import all_layers, filled, traced

_UNCOUNTED = (
    "Backprop",
    "Einsum",
    "FFT",
    "While",
    "If",
    "Case",
    "PartitionedCall",
    "Matrix",
    "Xla",
    "PyFunc",
    "Dilation",
)


def tally_model(
    model: keras.Model, precision: str, input_shape: tuple[int, ...] | None, usual: tuple[int, ...]
) -> Tally:
    """Without `input_shape`, an open axis takes its size in the `usual` shape."""
    if input_shape is None and (inputs := getattr(model, "inputs", None)):
        input_shape = filled(inputs[0].shape[1:], usual)
    graph = traced(model, input_shape).graph
    counter = _Counter(model, graph, precision)
    for operation in graph.get_operations():
        counter.count(operation)
    uncounted = {each.type for each in graph.get_operations() if any(part in each.type for part in _UNCOUNTED)}
    return Tally(counter.layers, precision, tuple(graph.inputs[0].shape[1:]), uncounted)


class _Counter:
    """Files each weight, and each operation that reads it, under the model's top-level layer that owns it."""

    def __init__(self, model: keras.Model, graph: tf.Graph, precision: str) -> None:
        self._kernel_bytes = np.dtype(precision).itemsize
        self._bias_bytes = 4 if precision == "int8" else self._kernel_bytes
        self.layers = [LayerTally(name) for name in (*(layer.name for layer in model.layers), "(pools and sums)")]
        owners = {
            id(weight): tally
            for layer, tally in zip(model.layers, self.layers, strict=False)
            for weight in layer.weights
        }
        norms = [each for each in all_layers(model) if isinstance(each, keras.layers.BatchNormalization)]
        roles: dict[int, Role] = {id(weight): "scale" for norm in norms for weight in norm.weights}
        roles |= {id(weight): "statistics" for norm in norms for weight in (norm.moving_mean, norm.moving_variance)}
        placeholders = {id(outer): inner.name for outer, inner in graph.captures}
        self._flowing = {each.name for each in graph.inputs} - set(placeholders.values())
        for operation in graph.get_operations():  # They are listed in the order in which they were made.
            if not operation.type.startswith("Shape") and any(each.name in self._flowing for each in operation.inputs):
                self._flowing.update(each.name for each in operation.outputs)
        self._variables: dict[str, tuple[LayerTally, Weights]] = {}
        for weight in model.weights:
            owner = owners.get(id(weight), self.layers[-1])
            role = roles.get(id(weight)) or ("kernel" if len(weight.shape) > 1 else "bias")
            width = {"kernel": self._kernel_bytes, "bias": self._bias_bytes}.get(role, 4)
            owner.weights.append(weights := Weights.of(weight.numpy(), role, width))
            owner.folded += [weights] if role in ("kernel", "bias") else []
            self._variables[placeholders.get(id(weight.value.handle), "")] = owner, weights

    def count(self, operation: tf.Operation) -> None:
        if not (len(operation.inputs) and operation.outputs and operation.outputs[0].shape.is_fully_defined()):
            return
        shape, x = operation.outputs[0].shape, operation.inputs[0]
        owner, weights = self._variable(operation.inputs[-1])
        if per_output := _products_per_output(operation):
            owner.macs["products"] += shape.num_elements() * per_output
            if weights and not any(self._is_bias(each) for each in operation.outputs[0].consumers()):
                owner.folded.append(Weights("bias", shape[-1], 0, self._bias_bytes))  # A file always has one.
        elif operation.outputs[0].name not in self._flowing:
            return  # Arithmetic on weights alone is done once.
        elif self._is_bias(operation):
            owner.macs["biases"] += shape.num_elements()
        elif operation.type == "Mul" and weights and weights.role == "statistics":
            owner.macs["normalization"] += 2 * weights.values
            if not _products_per_output(x.op.inputs[0].op if self._is_bias(x.op) else x.op):
                owner.folded += [
                    Weights("kernel", weights.values, 0, each) for each in (self._kernel_bytes, self._bias_bytes)
                ]
        elif not (weights or self._variable(x)[1]):
            self.layers[-1].macs["pooling"] += _pooling(operation)

    def _is_bias(self, operation: tf.Operation) -> bool:
        weights = self._variable(operation.inputs[1])[1] if operation.type in ("BiasAdd", "AddV2") else None
        return weights is not None and (weights.role, weights.values) == ("bias", operation.outputs[0].shape[-1])

    def _variable(self, tensor: Any) -> tuple[LayerTally, Weights | None]:
        """The variable that a tensor comes from, through any arithmetic that does not involve the input."""
        while len(tensor.op.inputs) and tensor.name not in self._flowing:
            tensor = tensor.op.inputs[0]
        return self._variables.get(tensor.name, (self.layers[-1], None))


def _products_per_output(operation: tf.Operation) -> int:
    if operation.type in ("Conv2D", "Conv3D"):
        return operation.inputs[1].shape[:-1].num_elements()
    if operation.type == "DepthwiseConv2dNative":
        return operation.inputs[1].shape[:2].num_elements()
    if operation.type == "MatMul" or operation.type.startswith("BatchMatMul"):
        is_transposed = operation.get_attr("transpose_a" if operation.type == "MatMul" else "adj_x")
        return operation.inputs[0].shape[-2 if is_transposed else -1]
    return 0


def _pooling(operation: tf.Operation) -> int:
    outputs = operation.outputs[0].shape.num_elements()
    if operation.type in ("MaxPool", "AvgPool"):
        return outputs * math.prod(operation.get_attr("ksize"))
    if operation.type == "Mean":
        return operation.inputs[0].shape.num_elements()
    is_sum = operation.type in ("AddV2", "AddN") and operation.outputs[0].dtype.is_floating
    return outputs * (len(operation.inputs) - 1) if is_sum else 0

"""Counting a Keras model. MACs come from its traced graph, so a user's own layers count too."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.complexity.tally import LayerTally, Role, Tally, Weights
from asc_keras.models.tracing import all_layers, filled, traced

# An operation whose type contains one of these may multiply, in a way that cannot be read off its shapes.
_UNCOUNTED = "Backprop FFT While If Case PartitionedCall Matrix Xla PyFunc Dilation".split()

_FULL_WIDTH = 4  # The bytes of a float32, or of the int32 bias of an int8 kernel.


def tally_model(
    model: keras.Model, precision: str, input_shape: tuple[int, ...] | None, default_shape: tuple[int, ...]
) -> Tally:
    """Count the weights and the MACs of every top-level layer, for one example.

    Without `input_shape`, an axis that the model leaves open takes its size from `default_shape`.
    """
    if input_shape is None and getattr(model, "inputs", None):
        input_shape = filled(model.inputs[0].shape[1:], default_shape)
    graph = traced(model, input_shape).graph
    counter = _Counter(model, graph, precision)
    uncounted = set()
    for operation in graph.get_operations():
        counter.count(operation)
        if any(part in operation.type for part in _UNCOUNTED):
            uncounted.add(operation.type)
    return Tally(counter.layers, precision, tuple(graph.inputs[0].shape[1:]), uncounted)


class _Counter:
    """Files each weight, and each operation that reads it, under the model's top-level layer that owns it."""

    def __init__(self, model: keras.Model, graph: tf.Graph, precision: str) -> None:
        self._kernel_bytes = np.dtype(precision).itemsize
        self._bias_bytes = _FULL_WIDTH if precision == "int8" else self._kernel_bytes
        self._activations = _activation_names(graph)
        self._unowned = LayerTally("(pools and sums)")
        self._variables: dict[str, tuple[LayerTally, Weights]] = {}  # By the name of their tensor in the graph.
        self.layers = [LayerTally(layer.name) for layer in model.layers]
        self._count_weights(model, graph)
        self.layers.append(self._unowned)

    def count(self, operation: tf.Operation) -> None:
        """Add the operation's MACs to the layer whose weights it reads."""
        if len(operation.inputs) == 0 or not operation.outputs or not operation.outputs[0].shape.is_fully_defined():
            return
        output = operation.outputs[0]
        owner, weights = self._variable_behind(operation.inputs[-1])
        if products := _products_per_output(operation):
            owner.macs["products"] += output.shape.num_elements() * products
            has_bias = any(self._adds_bias(consumer) for consumer in output.consumers())
            if weights is not None and not has_bias:  # A file always has one.
                owner.folded.append(Weights("bias", output.shape[-1], self._bias_bytes))
        elif output.name not in self._activations:
            return  # Arithmetic on weights alone is done once.
        elif self._adds_bias(operation):
            owner.macs["biases"] += output.shape.num_elements()
        elif operation.type == "Mul" and weights is not None and weights.role == "statistics":
            self._count_normalization(operation.inputs[0], owner, channels=weights.values)
        elif weights is None:
            _, first_weights = self._variable_behind(operation.inputs[0])
            if first_weights is None:
                self._unowned.macs["pooling"] += _pooling_macs(operation)

    def _count_weights(self, model: keras.Model, graph: tf.Graph) -> None:
        owners = {}
        for layer, tally in zip(model.layers, self.layers, strict=True):
            owners.update({id(variable): tally for variable in layer.weights})
        tensor_names = {id(handle): placeholder.name for handle, placeholder in graph.captures}
        roles = _roles(model)
        widths = {"kernel": self._kernel_bytes, "bias": self._bias_bytes}
        for variable in model.weights:
            owner = owners.get(id(variable), self._unowned)
            role = roles[id(variable)]
            weights = Weights.of(variable.numpy(), role, widths.get(role, _FULL_WIDTH))
            owner.weights.append(weights)
            if role in ("kernel", "bias"):
                owner.folded.append(weights)
            if name := tensor_names.get(id(variable.value.handle)):
                self._variables[name] = owner, weights

    def _count_normalization(self, x: Any, owner: LayerTally, channels: int) -> None:
        """Count a batch normalisation of `x`. Unless it follows a convolution, a file keeps its scale and shift."""
        owner.macs["normalization"] += 2 * channels
        producer = x.op.inputs[0].op if self._adds_bias(x.op) else x.op
        if not _products_per_output(producer):
            owner.folded.append(Weights("kernel", channels, self._kernel_bytes))
            owner.folded.append(Weights("bias", channels, self._bias_bytes))

    def _adds_bias(self, operation: tf.Operation) -> bool:
        if operation.type not in ("BiasAdd", "AddV2"):
            return False
        _, weights = self._variable_behind(operation.inputs[1])
        return weights is not None and weights.role == "bias" and weights.values == operation.outputs[0].shape[-1]

    def _variable_behind(self, tensor: Any) -> tuple[LayerTally, Weights | None]:
        """Follow a tensor back through arithmetic that does not involve the input, to a variable and its owner."""
        while len(tensor.op.inputs) > 0 and tensor.name not in self._activations:
            tensor = tensor.op.inputs[0]
        return self._variables.get(tensor.name, (self._unowned, None))


def _roles(model: keras.Model) -> dict[int, Role]:
    """Return the role of every variable, by its id."""
    roles: dict[int, Role] = {id(variable): "kernel" if variable.ndim > 1 else "bias" for variable in model.weights}
    for layer in all_layers(model):
        if isinstance(layer, keras.layers.BatchNormalization):
            for variable in layer.weights:
                is_moving = variable is layer.moving_mean or variable is layer.moving_variance
                roles[id(variable)] = "statistics" if is_moving else "scale"
    return roles


def _activation_names(graph: tf.Graph) -> set[str]:
    """Return the names of the tensors that depend on the values of the model's input."""
    variables = {placeholder.name for _, placeholder in graph.captures}
    names = {tensor.name for tensor in graph.inputs} - variables
    for operation in graph.get_operations():  # They are listed in the order in which they were made.
        reads_activation = any(tensor.name in names for tensor in operation.inputs)
        if reads_activation and not operation.type.startswith("Shape"):
            names.update(tensor.name for tensor in operation.outputs)
    return names


def _products_per_output(operation: tf.Operation) -> int:
    """Return how many products each output value sums, or 0 if it is no convolution or matrix product."""
    if operation.type in ("Conv2D", "Conv3D"):
        return operation.inputs[1].shape[:-1].num_elements()
    if operation.type == "DepthwiseConv2dNative":
        return operation.inputs[1].shape[:2].num_elements()
    if operation.type == "Einsum":
        return _products_of_einsum(operation)
    if operation.type == "MatMul":
        is_transposed = operation.get_attr("transpose_a")
    elif operation.type.startswith("BatchMatMul"):
        is_transposed = operation.get_attr("adj_x")
    else:
        return 0
    summed_axis = -2 if is_transposed else -1
    return operation.inputs[0].shape[summed_axis]


def _products_of_einsum(operation: tf.Operation) -> int:
    """Multiply the sizes of the axes that the result lacks. TensorFlow gives each such operation two inputs at most."""
    if len(operation.inputs) < 2:
        return 0
    operands, _, result = operation.get_attr("equation").decode().partition("->")
    sizes: dict[str, int] = {}
    for letters, tensor in zip(operands.split(","), operation.inputs, strict=True):
        first, _, last = letters.partition("...")
        sizes.update(zip(first, tensor.shape, strict=False))
        sizes.update(zip(reversed(last), reversed(tensor.shape.as_list()), strict=False))
    return math.prod(size for letter, size in sizes.items() if letter not in result)


def _pooling_macs(operation: tf.Operation) -> int:
    """Return what NeSsi counts for a pool, a mean or a sum of activations."""
    output = operation.outputs[0]
    if operation.type in ("MaxPool", "AvgPool"):
        return output.shape.num_elements() * math.prod(operation.get_attr("ksize"))
    if operation.type == "Mean":
        return operation.inputs[0].shape.num_elements()
    if operation.type in ("AddV2", "AddN") and output.dtype.is_floating:
        return output.shape.num_elements() * (len(operation.inputs) - 1)
    return 0

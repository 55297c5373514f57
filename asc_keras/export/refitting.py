"""Fitting the last layers of an int8 graph again, so that they cancel the rounding of all the layers before them.

A pool does not average all rounding errors away. A flat stretch is rounded the same way at every position, and ReLUs
and max pools turn noise into a shift. What is left depends on what a clip holds, and so do the last layer's inputs. A
ridge regression on those inputs can therefore predict much of it, and a small change of the kernel removes that part.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asc_keras import tflite
from asc_keras.common.parallel import map_in_order
from asc_keras.export.equalization import LARGEST_KERNEL_CODE
from asc_keras.export.examples import Arrays
from asc_keras.export.passes.operators import CONV, DENSE, DEPTHWISE, has_activation, weights_of
from asc_keras.tflite import Graph, Operator, Tensor
from asc_keras.tflite.building import real_values_of
from asc_keras.tflite.comparing import LARGEST_REFIT_STEPS, REFITTED_KERNELS

_FEWEST_EXAMPLES = 16
_MOST_ERROR_LEFT = 0.9  # Of the squared error. A smaller gain may be chance.
_PENALTIES = np.geomspace(0.1, 1000, 9)  # Relative to the variance of all the inputs together.


class LayerInFloat(NamedTuple):
    """What a last layer was before it was rounded.

    Attributes:
        outputs: What it gave, `(examples, outputs)`.
        is_pruned: Where its kernel was zero, in the kernel's shape.
    """

    outputs: np.ndarray
    is_pruned: np.ndarray


def last_layers(graph: Graph) -> list[Operator]:
    """Return the linear layers that turn one vector into another, and that no layer with weights comes after."""
    layers = []
    ahead_of_weights: set[Tensor] = set()
    for operator in reversed(graph.operators):
        is_ahead = not ahead_of_weights.isdisjoint(operator.outputs)
        if not is_ahead and _is_matrix_product(operator):
            layers.append(operator)
        if is_ahead or operator.kind in (CONV, DEPTHWISE, DENSE):
            ahead_of_weights.update(operator.inputs)
    return layers


def refit(graph: Graph, in_float: Mapping[Operator, LayerInFloat], examples: Sequence[Arrays]) -> None:
    """Change the last layers in place, where that also helps on the examples that the fit leaves out.

    Args:
        graph: A graph in int8.
        in_float: What each of its `last_layers` was in float.
        examples: The graph's inputs.
    """
    layers = [layer for layer in in_float if layer.outputs[0].dtype == np.int8]
    if not layers or len(examples) < _FEWEST_EXAMPLES:
        return
    positions = []
    for layer, inputs in zip(layers, _inputs_of(layers, graph, examples), strict=True):
        if _refit_layer(layer, inputs, in_float[layer]):
            positions.append(graph.operators.index(layer) - len(graph.operators))
    if positions:
        graph.metadata[REFITTED_KERNELS] = " ".join(map(str, positions)).encode()


def _is_matrix_product(operator: Operator) -> bool:
    if operator.kind not in (CONV, DENSE) or has_activation(operator):
        return False
    x, kernel, bias = operator.inputs
    if x.dtype != np.float32 or kernel.values is None or bias.values is None:
        return False
    sizes = math.prod(operator.outputs[0].shape), math.prod(x.shape)
    return kernel.shape == sizes or kernel.shape == (sizes[0], 1, 1, sizes[1])


def _inputs_of(layers: list[Operator], graph: Graph, examples: Sequence[Arrays]) -> list[np.ndarray]:
    """Return the real numbers that each layer reads, `(examples, inputs)`."""
    tensors = list(dict.fromkeys(layer.inputs[0] for layer in layers))
    interpreter = tflite.Interpreter(tflite.serialize(replace(graph, outputs=tensors)))
    by_tensor = zip(*map_in_order(interpreter.run, examples), strict=True)
    values = {}
    for tensor, codes in zip(tensors, by_tensor, strict=True):
        real_values = real_values_of(tensor)
        values[tensor] = real_values(np.reshape(codes, (len(examples), -1))).astype(float)
    return [values[layer.inputs[0]] for layer in layers]


def _refit_layer(layer: Operator, inputs: np.ndarray, in_float: LayerInFloat) -> bool:
    """Bring the layer's outputs nearer to those in float, and return whether it was changed."""
    _, kernel, bias = layer.inputs
    assert kernel.quantization is not None
    assert bias.quantization is not None
    codes, bias_codes = weights_of(layer)
    codes = codes.reshape(len(codes), -1)
    steps = np.broadcast_to(kernel.quantization.scale, len(codes))[:, np.newaxis]
    bias_steps = bias.quantization.scale

    errors = in_float.outputs - inputs @ (codes * steps).T - bias_codes * bias_steps
    change = _change_of_unpruned(inputs, errors, steps, in_float.is_pruned.reshape(codes.shape))
    if not change.any():
        return False
    codes = np.rint(codes + change).clip(-LARGEST_KERNEL_CODE, LARGEST_KERNEL_CODE)
    offsets = np.mean(in_float.outputs - inputs @ (codes * steps).T, axis=0)
    kernel.values = codes.reshape(kernel.shape).astype(np.int8)
    bias.values = np.rint(offsets / bias_steps).astype(np.int32)
    return True


def _change_of_unpruned(inputs: np.ndarray, errors: np.ndarray, steps: np.ndarray, is_pruned: np.ndarray) -> np.ndarray:
    """Fit each output to the inputs that it reads. A pruned weight must stay zero, as a budget may count on that."""
    change = np.zeros(is_pruned.shape)
    for zeros in np.unique(is_pruned, axis=0):  # Outputs with the same zeros are fitted together.
        outputs = (is_pruned == zeros).all(axis=1)
        found = _change_of_kernel(inputs[:, ~zeros], errors[:, outputs], steps[outputs])
        if found is not None:
            change[np.ix_(outputs, ~zeros)] = found
    return change


def _change_of_kernel(inputs: np.ndarray, errors: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
    """Return the small change, in rounding steps, that best predicts each example's errors from the other examples."""
    count = len(inputs)
    left, sizes, right = np.linalg.svd(inputs - inputs.mean(axis=0), full_matrices=False)
    variance = np.square(sizes).sum() / count
    if variance == 0:
        return None
    centred_errors = errors - errors.mean(axis=0)
    projected = left.T @ centred_errors

    best_change = None
    least_error = _MOST_ERROR_LEFT * np.square(errors).sum()
    for penalty in variance * _PENALTIES:
        gains = sizes / (np.square(sizes) + penalty)
        change = (projected.T * gains) @ right / steps
        # An example's residual, divided by one less its leverage, is its error in a fit that leaves it out.
        residuals = centred_errors - (left * sizes * gains) @ projected
        leverages = 1 / count + np.square(left) @ (sizes * gains)
        error = np.square(residuals / (1 - leverages[:, np.newaxis])).sum()
        if error < least_error and np.square(change).mean() <= LARGEST_REFIT_STEPS**2:
            best_change, least_error = change, error
    return best_change

"""Stretching weak channels, so that each uses all 256 levels of the int8 scale that it shares with the others.

The convolution that makes a channel multiplies it by a gain, and those that read it divide the gain out again. Pools,
ReLUs and the sums of a residual network may lie between them, since a positive gain passes through those unchanged.
"""

from dataclasses import dataclass, field

import numpy as np

from asc_keras.export.passes.operators import (
    CONV,
    DEPTHWISE,
    NO_ACTIVATION,
    RELU,
    activation_of,
    added_channels,
    constant,
    is_convolution,
    set_weights,
    values_of,
    weights_of,
)
from asc_keras.tflite import Graph, Operator, Tensor

Ranges = dict[Tensor, np.ndarray]
"""The lowest and highest value of each channel of an activation: `(2, channels)`."""

LARGEST_KERNEL_CODE = 127

_LARGEST_GAIN = 64
_PASSING_GAINS = ("ADD", "AVERAGE_POOL_2D", "CONCATENATION", "MAX_POOL_2D", "MEAN", "PAD", "RELU", "SLICE")


@dataclass
class _Path:
    """Activations whose channels must all get the same gains, and the convolutions at their ends.

    Where a shortcut is padded with channels, the narrower tensors take the first of the gains.
    """

    tensors: list[Tensor]
    makers: list[Operator] = field(default_factory=list)
    readers: list[Operator] = field(default_factory=list)


def equalize_channels(graph: Graph, in_int8: set[Operator], ranges: Ranges) -> None:
    """Change the kernels and the ranges in place, so that the graph's outputs stay the same."""
    seen: set[Tensor] = set()
    for operator in graph.operators:
        if not is_convolution(operator, CONV, DEPTHWISE) or operator.inputs[0] in seen:
            continue
        path = _path_through(graph, operator.inputs[0])
        if path is None or not in_int8.issuperset(path.makers):
            continue
        seen.update(path.tensors)
        mixing = [reader for reader in path.readers if _mixes_channels(reader)]
        if any(_is_rounded(values_of(reader.inputs[1])) for reader in mixing):  # It was trained for these levels.
            continue
        gains = _room_to_stretch(path, ranges)
        if mixing:  # A kernel's input channels share a scale, so it pays for what the activation gains.
            gains = np.sqrt(gains)
        _apply(gains, path, ranges)


def _path_through(graph: Graph, start: Tensor) -> _Path | None:
    """Return the path that a tensor is part of, or None if anything on it would notice a gain."""
    path = _Path([start])
    for tensor in path.tensors:  # The list grows as neighbours are found.
        if tensor in graph.inputs or tensor in graph.outputs or tensor.values is not None:
            return None
        for operator in graph.operators:
            is_maker = tensor in operator.outputs
            if not is_maker and tensor not in operator.inputs:
                continue
            if _passes_gains(operator):
                neighbours = dict.fromkeys(_activations_of(operator))
                path.tensors += [other for other in neighbours if other not in path.tensors]
            elif not is_convolution(operator, CONV, DEPTHWISE):
                return None
            elif not is_maker:
                path.readers.append(operator)
            elif activation_of(operator) in (NO_ACTIVATION, RELU):
                path.makers.append(operator)
            else:
                return None
    return path


def _passes_gains(operator: Operator) -> bool:
    """Return whether scaling a channel in all its inputs only scales that channel of its output."""
    if operator.kind not in _PASSING_GAINS or activation_of(operator) not in (NO_ACTIVATION, RELU):
        return False
    if added_channels(operator):
        return True
    shapes = [tensor.shape for tensor in _activations_of(operator)]
    return all(len(shape) == 4 and shape[-1] == shapes[0][-1] for shape in shapes)


def _activations_of(operator: Operator) -> list[Tensor]:
    return [tensor for tensor in (*operator.inputs, *operator.outputs) if tensor.dtype == np.float32]


def _mixes_channels(convolution: Operator) -> bool:
    """Return whether any of its outputs reads more than one channel. A padded shortcut's kernel does not."""
    kernel, _ = weights_of(convolution)
    return convolution.kind == CONV and kernel.any(axis=(1, 2)).sum(axis=1).max() > 1


def _is_rounded(kernel: np.ndarray) -> bool:
    """Return whether the kernel's values already lie on the levels of int8."""
    largest = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-12)
    codes = LARGEST_KERNEL_CODE * kernel / largest
    return bool(np.abs(codes - codes.round()).max() < 0.01)


def _room_to_stretch(path: _Path, ranges: Ranges) -> np.ndarray:
    """Return the largest gains that make no channel larger than the largest one of its tensor."""
    gains = np.full(max(tensor.shape[-1] for tensor in path.tensors), float(_LARGEST_GAIN))
    for tensor in path.tensors:
        peaks = np.abs(ranges[tensor]).max(axis=0)
        room = peaks.max() / np.maximum(peaks, 1e-12)
        gains[: len(room)] = np.minimum(gains[: len(room)], room)
    return gains.clip(min=1)


def _apply(gains: np.ndarray, path: _Path, ranges: Ranges) -> None:
    for tensor in path.tensors:
        ranges[tensor] *= gains[: tensor.shape[-1]]
    for maker in path.makers:
        kernel, bias = weights_of(maker)
        own_gains = gains[: maker.outputs[0].shape[-1]]
        kernel_gains = own_gains.reshape(-1, 1, 1, 1) if maker.kind == CONV else own_gains
        set_weights(maker, kernel * kernel_gains, bias * own_gains)
    for reader in path.readers:
        kernel = values_of(reader.inputs[1])
        reader.inputs[1] = constant(kernel * (1 / gains[: kernel.shape[-1]]))

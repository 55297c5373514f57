"""Putting the front end inside an exported file, ahead of the model."""

from typing import Any

import keras
import tensorflow as tf

from asc_keras.export.conversion import RUNTIME_VERSION, convert, latest
from asc_keras.export.passes.operators import values_of
from asc_keras.features import FrontEnd
from asc_keras.features.graph import GraphBuilder
from asc_keras.tflite import Graph, Operator, Tensor
from asc_keras.tflite.graph import FRONT_END_OPERATORS

_VERSION_OF_BUILT_OPERATORS = b"2.3.0"  # The first with BATCH_MATMUL.


def put_in_front(model: Graph, front_end: FrontEnd, samples: int) -> None:
    """Change the graph so that it takes `(1, samples)` of audio in place of features."""
    front_end.check_fits_in_file()
    builder = GraphBuilder()
    audio = Tensor((1, samples))
    frames = front_end.extract_in_graph(builder, builder.reshape(audio, samples))
    extraction = builder.graph(audio, frames)

    finishing = _finishing_graph(front_end, frames.shape)
    for operator in finishing.operators:
        operator.inputs = [frames if tensor in finishing.inputs else tensor for tensor in operator.inputs]
    finishing.operators[-1].outputs = model.inputs

    operators = [*extraction.operators, *finishing.operators]
    model.inputs = [audio]
    model.operators = [*operators, *model.operators]
    model.metadata[FRONT_END_OPERATORS] = str(len(operators)).encode()
    versions = model.metadata[RUNTIME_VERSION], finishing.metadata[RUNTIME_VERSION], _VERSION_OF_BUILT_OPERATORS
    model.metadata[RUNTIME_VERSION] = latest(*versions)


def _finishing_graph(front_end: FrontEnd, shape: tuple[int, ...]) -> Graph:
    """Return the front end's `finish` as a graph from `(frames, bands)` to the model's input."""

    def finish(frames: Any) -> Any:
        return keras.ops.expand_dims(front_end.finish(frames, keras.ops), 0)

    function = tf.function(finish, autograph=False)
    graph = convert(function.get_concrete_function(tf.TensorSpec(shape)))
    graph.rewrite(_stack_as_concatenation)
    return graph


def _stack_as_concatenation(graph: Graph, operator: Operator) -> list[Operator] | None:
    """XNNPACK cannot stack tensors. Where a stack is transposed, join its parts end to end and transpose those."""
    stack = graph.private_producer(operator) if operator.kind == "TRANSPOSE" else None
    if stack is None or stack.kind != "PACK":
        return None
    part_shape = stack.inputs[0].shape
    stacked_axes = list(range(1, len(part_shape) + 1))
    stacked_axes.insert(stack.options.axis % (len(part_shape) + 1), 0)

    builder = GraphBuilder()
    joined = builder.reshape(builder.concatenate(stack.inputs), len(stack.inputs), *part_shape)
    builder.transpose(joined, *(stacked_axes[axis] for axis in values_of(operator.inputs[1])))
    builder.operators[-1].outputs = operator.outputs
    return builder.operators

"""Pools and ReLUs in the form that XNNPACK runs fastest. An operator that it refuses splits the graph."""

from copy import copy
from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.export.passes.operators import (
    DEPTHWISE,
    RELU,
    VALID,
    activation_of,
    convolution,
    has_activation,
    strides_of,
)
from asc_keras.tflite import Graph, Operator

_MOST_VALUES_AVERAGED = 9


def relu_inside_producer(graph: Graph, relu: Operator) -> list[Operator] | None:
    """Make a ReLU the activation of the max pool before it, or of all the sums that a concatenation joins for it."""
    producer = graph.private_producer(relu) if relu.kind == "RELU" else None
    if producer is None:
        return None
    makers = [producer] if producer.kind == "MAX_POOL_2D" else _joined_sums(graph, producer)
    if not makers or any(map(has_activation, makers)):
        return None
    for maker in makers:
        maker.options = copy(maker.options)
        maker.options.fusedActivationFunction = RELU
    return [replace(producer, outputs=relu.outputs)]


def _joined_sums(graph: Graph, operator: Operator) -> list[Operator]:
    """Return the additions that make all the inputs of a concatenation, for it alone. Otherwise, return none."""
    if operator.kind != "CONCATENATION":
        return []
    parts = (graph.private_producer(operator, position) for position in range(len(operator.inputs)))
    sums = [part for part in parts if part is not None and part.kind == "ADD"]
    return sums if len(sums) == len(operator.inputs) else []


def relu_as_max_pool(graph: Graph, relu: Operator) -> list[Operator] | None:
    """Replace a ReLU by a 1x1 pool with that activation. XNNPACK has no int8 ReLU, but runs such a pool as a clamp."""
    if relu.kind != "RELU" or len(relu.inputs[0].shape) != 4:
        return None
    options = schema.Pool2DOptionsT(
        padding=VALID, strideW=1, strideH=1, filterWidth=1, filterHeight=1, fusedActivationFunction=RELU
    )
    return [Operator("MAX_POOL_2D", relu.inputs, relu.outputs, options)]


def average_pool_as_depthwise(graph: Graph, pool: Operator) -> list[Operator] | None:
    """Replace a small average pool by a depthwise convolution, because XNNPACK has no int8 average pool."""
    if pool.kind != "AVERAGE_POOL_2D" or pool.options.padding != VALID:
        return None
    height, width = pool.options.filterHeight, pool.options.filterWidth
    if height * width > _MOST_VALUES_AVERAGED:
        return None
    x, y = pool.inputs[0], pool.outputs[0]
    channels = x.shape[-1]
    kernel = np.full((1, height, width, channels), 1 / (height * width))
    bias = np.zeros(channels)
    return [convolution(DEPTHWISE, x, kernel, bias, y, strides=strides_of(pool), activation=activation_of(pool))]

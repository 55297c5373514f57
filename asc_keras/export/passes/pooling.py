"""Pools and ReLUs in the form that XNNPACK runs fastest. An operator that it refuses splits the graph."""

from copy import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.export.passes.operators import DEPTHWISE, RELU, VALID, activation_of, convolution, strides_of
from asc_keras.tflite import Graph, Operator


def relu_inside_max_pool(graph: Graph, relu: Operator) -> list[Operator] | None:
    pool = graph.feeding_only(relu) if relu.kind == "RELU" else None
    if pool is None or pool.kind != "MAX_POOL_2D" or activation_of(pool):
        return None
    options = copy(pool.options)
    options.fusedActivationFunction = RELU
    return [Operator(pool.kind, pool.inputs, relu.outputs, options)]


def relu_as_max_pool(graph: Graph, relu: Operator) -> list[Operator] | None:
    """XNNPACK has no int8 ReLU, but runs a 1x1 pool as a clamp."""
    if relu.kind != "RELU" or len(relu.inputs[0].shape) != 4:
        return None
    return [Operator("MAX_POOL_2D", relu.inputs, relu.outputs, schema.Pool2DOptionsT(VALID, 1, 1, 1, 1, RELU))]


def average_pool_as_depthwise(graph: Graph, pool: Operator) -> list[Operator] | None:
    """XNNPACK has no int8 average pool."""
    if pool.kind != "AVERAGE_POOL_2D" or pool.options.padding != VALID:
        return None
    x, y, height, width = pool.inputs[0], pool.outputs[0], pool.options.filterHeight, pool.options.filterWidth
    if height * width > 9:
        return None
    kernel, bias = np.full((1, height, width, x.shape[-1]), 1 / (height * width)), np.zeros(x.shape[-1])
    return [convolution(DEPTHWISE, x, kernel, bias, y, strides=strides_of(pool), activation=activation_of(pool))]

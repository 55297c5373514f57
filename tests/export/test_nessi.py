"""What the organisers' counter, NeSsi, asks of a file and how it counts, checked on the file's own tables."""

import math

import keras
import pytest
from ai_edge_litert import schema_py_generated as schema
from helpers import as_if_trained, noise
from keras import layers, ops

from asc_keras import models
from asc_keras.complexity import measure
from asc_keras.export import to_tflite

OPERATORS = schema.BuiltinOperator
WIDTHS = {schema.TensorType.INT8: 1, schema.TensorType.FLOAT16: 2}


def checked_bytes(path):
    """Assert NeSsi's demands, and return its size: every constant, at every operator that reads it."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    tensors = model.subgraphs[0].tensors
    assert all(tensor.name is not None for tensor in tensors)
    total = 0
    for operator in model.subgraphs[0].operators:
        assert len(operator.outputs) == 1
        assert -1 not in operator.inputs
        inputs = [tensors[index] for index in operator.inputs]
        kind = model.operatorCodes[operator.opcodeIndex].deprecatedBuiltinCode
        if kind == OPERATORS.MEAN:
            assert len(inputs[0].shape) == 4
        if kind == OPERATORS.FULLY_CONNECTED:
            assert len(tensors[operator.outputs[0]].shape) == 2
        total += sum(math.prod(tensor.shape) * WIDTHS.get(tensor.type, 4) for tensor in inputs if tensor.buffer)
    return total


def unusual_operators():
    """Means of two and three axes, both kinds of split, and dense layers without a bias and at several positions."""
    inputs = keras.Input((6, 10))
    left, right = ops.split(layers.Dense(12, use_bias=False)(inputs), 2, axis=-1)
    first, rest = ops.split(left * right, [2], axis=1)
    x = ops.mean(first, axis=1) + ops.mean(rest - ops.mean(rest, axis=-1, keepdims=True), axis=-2)
    return keras.Model(inputs, x - ops.mean(x, axis=1, keepdims=True) + ops.mean(x))


@pytest.mark.parametrize(
    ("build", "shape", "precision"),
    [
        (lambda: models.compact_cnn(filters=(8, 8)), (64, 12, 1), "int8"),
        (lambda: as_if_trained(models.trident_resnet_a((32, None, 3), filters=(32,))), (32, 8, 3), "float16"),
        (unusual_operators, (6, 10), "float32"),
        (unusual_operators, (6, 10), "int8"),
    ],
)
def test_nessi_can_read_the_file_and_the_rules_of_its_years_count_its_bytes(build, shape, precision, tmp_path):
    path = to_tflite(build(), tmp_path / "a.tflite", precision, shape, examples=noise(4, *shape)).path
    assert [measure(path, year).bytes for year in ("dcase2022", "dcase2023")] == [checked_bytes(path)] * 2

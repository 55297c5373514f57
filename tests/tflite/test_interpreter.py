import numpy as np
import pytest
from helpers import noise

from asc_keras import tflite
from asc_keras.features.graph import GraphBuilder


@pytest.mark.parametrize(
    "values",
    [
        noise(4, 5, 3),
        noise(5, 4, 3).swapaxes(0, 1),
        noise(5, 4, 3).swapaxes(0, 1).astype(float),
        noise(3, 5, 4).T,
        noise(4, 5, 6)[::-1, :, 1:4],
        noise(5, 4, 1).swapaxes(0, 1),
    ],
)
def test_an_input_may_lie_in_memory_in_any_order(values):
    builder, x = GraphBuilder(), tflite.Tensor((1, *values.shape))
    model = tflite.Interpreter(tflite.serialize(builder.graph(x, builder.elementwise("MUL", x, 2))))
    np.testing.assert_array_equal(model(values), 2 * values.astype(np.float32))

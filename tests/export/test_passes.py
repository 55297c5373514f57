from collections import Counter

import keras
import numpy as np
import pytest
from helpers import as_if_trained, noise
from keras import layers

from asc_keras import models, tflite
from asc_keras.export import passes, to_tflite
from asc_keras.export.conversion import convert
from asc_keras.export.equalization import equalize_channels
from asc_keras.layers import SubSpectralNormalization
from asc_keras.models.tracing import traced
from asc_keras.training import settle_statistics


def simplified(model, shape, for_int8=False):
    """The counts of each kind of operator, once the graph has shown that it still gives the model's outputs."""
    graph, x = convert(traced(model, shape)), noise(1, *shape) * 2 - 1
    passes.simplify(graph, for_int8=for_int8)
    outputs = tflite.Interpreter(tflite.serialize(graph)).run([x])
    for got, wanted in zip(outputs, keras.tree.flatten(model(x)), strict=True):
        np.testing.assert_allclose(got, wanted, atol=2e-4, rtol=1e-4)
    return Counter(operator.kind for operator in graph.operators), graph


def scalings(graph):
    kernels = [op.inputs[1] for op in graph.operators if op.kind == "DEPTHWISE_CONV_2D"]
    return sum(kernel.shape[1:3] == (1, 1) for kernel in kernels)


@pytest.mark.parametrize("for_int8", [False, True])
@pytest.mark.parametrize("build", [models.trident_resnet_a, models.trident_resnet_b])
def test_the_tridents_keep_their_logits_and_lose_every_inner_normalization(build, for_int8):
    model = as_if_trained(build((192, None, 3)))
    kinds, graph = simplified(keras.Model(model.input, model.get_layer("mean").output), (192, 41, 3), for_int8)
    assert kinds["MUL"] == 0
    assert scalings(graph) <= 3
    assert [op for op in graph.operators if op.kind == "CONV_2D"][-1].outputs[0].shape == (1, 1, 1, 10)


@pytest.mark.parametrize("gamma", [-0.5, 0, 1e-6])
def test_a_scale_that_cannot_move_through_a_relu_stays(gamma):
    model = as_if_trained(models.trident_resnet_a((32, None, 3), filters=(16, 32)))
    scale = model.get_layer("high_block2").first.norm.gamma
    scale.assign([gamma, *scale.numpy()[1:]])
    assert scalings(simplified(keras.Model(model.input, model.get_layer("mean").output), (32, 20, 3))[1]) == 4


@pytest.mark.parametrize(("gamma", "left"), [(0.5, 0), (-0.5, 1)])
def test_a_rising_scale_moves_back_through_a_max_pool(gamma, left):
    model = as_if_trained(models.compact_cnn(filters=(16, 16, 16)))
    model.get_layer("norm2").gamma.assign([gamma] * 16)
    assert scalings(simplified(keras.Model(model.input, model.get_layer("norm3").output), (64, 21, 1))[1]) == left


@pytest.mark.parametrize(
    ("outputs", "relus"),
    [
        (lambda a, b, joined: layers.ReLU()(joined(a + b, a + a)), 0),
        (lambda a, b, joined: layers.ReLU()(joined(a + b, b)), 1),
        (lambda a, b, joined: [layers.ReLU()(joined(total := a + b, a + a)), total], 1),
    ],
)
def test_a_relu_moves_into_the_sums_that_are_joined_for_it_alone(outputs, relus):
    x = keras.Input((4, 5, 2))
    a, b = layers.MaxPooling2D(2)(x), layers.AveragePooling2D(2)(x)
    model = keras.Model(x, outputs(a, b, lambda *parts: layers.Concatenate(axis=1)(list(parts))))
    assert simplified(model, (4, 5, 2))[0]["RELU"] == relus


def test_a_narrow_image_is_padded_by_rows():
    model = keras.Sequential([keras.Input((5, 7, 3)), layers.ZeroPadding2D(((1, 2), (3, 0))), layers.Conv2D(4, 3, 2)])
    pads = [op for op in simplified(model, (5, 7, 3), for_int8=True)[1].operators if op.kind == "PAD"]
    assert [op.outputs[0].shape for op in pads] == [(1, 8, 30)]


def test_a_weak_channel_survives_int8_ahead_of_subspectral_normalization(tmp_path):
    stack = [keras.Input((8, 9, 16)), layers.DepthwiseConv2D((3, 1), padding="same"), SubSpectralNormalization(2)]
    model, x = as_if_trained(keras.Sequential(stack)), noise(4, 8, 9, 16)
    model.layers[0].kernel.assign(noise(3, 1, 16, 1) * np.geomspace(0.02, 20, 16)[:, None])
    settle_statistics(model, [x])
    simplified(model, (8, 9, 16), for_int8=True)
    assert to_tflite(model, tmp_path / "m.tflite", "int8", examples=x).largest_difference < 0.03


@pytest.mark.parametrize(
    ("make", "moves"),
    [
        (lambda: layers.Conv2D(5, 3, padding="same"), True),
        (lambda: layers.Conv2D(5, (1, 3), padding="same"), True),
        (lambda: layers.DepthwiseConv2D((3, 1), padding="same"), True),
        (lambda: layers.SeparableConv2D(5, 3, padding="same"), True),
        (lambda: layers.Conv2D(5, 3), False),
        (lambda: layers.Conv2D(5, 5, padding="same"), False),
        (lambda: layers.Conv2D(5, 3, strides=2, padding="same"), False),
        (lambda: layers.Conv2D(5, 3, dilation_rate=2, padding="same"), False),
        (lambda: layers.Conv2D(5, 1, activation="relu"), False),
        (lambda: layers.DepthwiseConv2D(3, depth_multiplier=2, padding="same"), False),
    ],
)
def test_a_global_mean_moves_ahead_of_the_convolutions_that_allow_it(make, moves):
    model = as_if_trained(keras.Sequential([keras.Input((7, 9, 8)), make(), layers.GlobalAveragePooling2D()]))
    last = [op for op in simplified(model, (7, 9, 8))[1].operators if "CONV" in op.kind][-1]
    assert (last.outputs[0].shape[1:3] == (1, 1)) == moves


@pytest.mark.parametrize(
    "other_use",
    [
        lambda x, y: [y, x],
        lambda x, y: y + layers.Conv2D(8, 3, padding="same")(x),
        lambda x, y: y + layers.Conv2D(8, 1, activation="relu")(x),
        lambda x, y: layers.Conv2D(8, 1)(y + x + x),
        lambda x, y: layers.ReLU()(y + x),
        lambda x, y: layers.Concatenate()([y, x]),
        lambda x, y: y * x,
    ],
)
def test_a_users_own_shortcuts_keep_their_outputs(other_use):
    inputs = keras.Input((6, 6, 2))
    x = layers.Conv2D(8, 3, padding="same")(inputs)
    y = layers.Conv2D(8, 3, padding="same")(layers.ReLU()(layers.BatchNormalization()(x)))
    assert simplified(as_if_trained(keras.Model(inputs, other_use(x, y))), (6, 6, 2))[0]["CONV_2D"] >= 2


def test_a_weak_channel_survives_int8_along_a_shortcut(tmp_path):
    sizes = np.geomspace(0.05, 2, 16, dtype=np.float32)
    inputs = keras.Input((8, 8, 16))
    stem, inner, outer, last = (layers.DepthwiseConv2D(3, padding="same", use_bias=False) for _ in range(4))
    x = stem(inputs)
    x = x + outer(inner(layers.ReLU()(x)))
    model = keras.Model(inputs, last(layers.MaxPooling2D()(x)))
    for seed, (layer, gains) in enumerate([(stem, sizes), (inner, 1), (outer, 1), (last, 1 / sizes)]):
        kernel = noise(3, 3, 16, seed=seed)
        layer.kernel.assign((kernel / np.linalg.norm(kernel, axis=(0, 1)) * gains)[..., None])
    export = to_tflite(model, tmp_path / "m.tflite", "int8", examples=noise(4, 8, 8, 16))
    assert export.largest_difference < 0.03


@pytest.mark.parametrize(
    "between",
    [
        lambda x: layers.AveragePooling2D(2)(layers.ZeroPadding2D(1)(x + layers.Conv2D(8, 1, activation="relu")(x))),
        lambda x: layers.Concatenate(axis=1)([x, layers.DepthwiseConv2D(3, padding="same")(x)]),
        lambda x: layers.Concatenate()([x, layers.Conv2D(8, 1)(x)]),
        lambda x: keras.ops.pad(x, [(0, 0), (0, 0), (0, 0), (0, 4)]) + layers.Conv2D(12, 1)(x),
        lambda x: x + layers.Conv2D(1, 1)(x),
        lambda x: x + layers.Conv2D(8, 1, activation="relu6")(x),
        lambda x: layers.ReLU(6)(x + layers.Conv2D(8, 1)(x)),
        lambda x: layers.MaxPooling2D()(x) + 1,
        lambda x: x * x,
    ],
)
def test_equalizing_channels_keeps_the_outputs(between):
    inputs = keras.Input((6, 6, 2))
    model = as_if_trained(
        keras.Model(inputs, layers.Conv2D(3, 3)(between(layers.Conv2D(8, 3, padding="same")(inputs))))
    )
    graph, x = convert(traced(model, (6, 6, 2))), 10 * noise(1, 6, 6, 2)
    images = [tensor for tensor in graph.tensors() if tensor.values is None and tensor.shape]
    ranges = {tensor: np.outer([-1, 1], np.geomspace(0.1, 10, tensor.shape[-1])) for tensor in images}
    equalize_channels(graph, set(graph.operators), ranges)
    np.testing.assert_allclose(tflite.Interpreter(tflite.serialize(graph))(x), model(x)[0], atol=1e-3, rtol=1e-4)

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import as_if_trained, noise

from asc_keras import InputError, layers


def outputs_and_gradients(layer, x):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.cast(layer(x, training=True), tf.float32)
        objective = tf.reduce_sum(y * noise(*y.shape, seed=1))
    return [y, *tape.gradient(objective, [x, *layer.trainable_weights]), *layer.non_trainable_weights]


@pytest.mark.parametrize("affine", [True, False])
@pytest.mark.parametrize("shape", [(4, 5, 7, 3), (2, 3, 3, 16), (1, 1, 1, 16), (2, 3, 3, 24), (6, 10)])
def test_fused_normalization_trains_as_keras_own(shape, affine):
    pair = [
        kind(center=affine, scale=affine, momentum=0.5)
        for kind in (layers.FusedBatchNormalization, keras.layers.BatchNormalization)
    ]
    x = noise(*shape) * 3 - 5
    for layer in pair:
        layer.build(shape)
        as_if_trained(layer)
    for ours, theirs in zip(*(outputs_and_gradients(layer, x) for layer in pair), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{"depth_multiplier": 4, "strides": 2}, {"depth_multiplier": 2, "use_bias": True}],
)
def test_the_fast_depthwise_convolution_trains_as_keras_own(options):
    options = {"kernel_size": 3, "padding": "same", "use_bias": False} | options
    pair, x = (
        [kind(**options) for kind in (layers.FastDepthwiseConv2D, keras.layers.DepthwiseConv2D)],
        noise(2, 5, 6, 3),
    )
    for layer in pair:
        layer(x)
        layer.set_weights(pair[0].get_weights())
    for ours, theirs in zip(*(outputs_and_gradients(layer, x) for layer in pair), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_raw_features_are_normalized_before_they_are_rounded_to_bfloat16():
    x = noise(4, 5, 7, 3) / 20 - 18
    y = layers.FusedBatchNormalization(dtype="mixed_bfloat16")(x, training=True)
    expected = (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + 1e-3)
    np.testing.assert_allclose(tf.cast(y, tf.float32), expected, atol=0.01)


@pytest.mark.parametrize("training", [True, False])
def test_pointwise_convolution_is_a_matrix_product(training):
    layer, x = layers.PointwiseConv2D(128), noise(2, 3, 4, 5)
    np.testing.assert_allclose(layer(x, training=training), x @ layer.kernel.numpy()[0, 0], atol=1e-5)


def test_block_b_pools_after_adding_its_projected_shortcut():
    block, x = layers.ResidualBlockB(6, pool=True), noise(2, 4, 4, 3)
    y = block(x)
    total = block.unit(x).numpy() + x @ block.projection.kernel.numpy()[0, 0]
    np.testing.assert_allclose(y, total.reshape(2, 2, 2, 2, 2, 6).max(axis=(2, 4)), atol=1e-5)


def test_the_split_gives_the_reports_ranges():
    x = noise(1, 256, 2, 3)
    for part, expected in zip(layers.FrequencySplit()(x), np.split(x, [64, 128], axis=1), strict=True):
        np.testing.assert_array_equal(part, expected)
    with pytest.raises(InputError, match="100 bands"):
        layers.FrequencySplit()(x[:, :100])


EXAMPLES = [
    lambda: layers.CBAM(reduction=4, kernel_size=3),
    lambda: layers.ChannelAttention(reduction=4),
    lambda: layers.SpatialAttention(kernel_size=3),
    lambda: layers.ChannelShuffle(),
    lambda: layers.GlobalResponseNormalization(),
    lambda: layers.ResidualNormalization(shortcut=0.3),
    lambda: layers.SubSpectralNormalization(7, epsilon=0.1),
    lambda: layers.FastDepthwiseConv2D(3, (1, 2), use_bias=False),
    lambda: layers.DSCUnit(8, kernel_size=5, relu=False, affine=False, l2=0.1),
    lambda: layers.FrequencySplit([3]),
    lambda: layers.FusedBatchNormalization(epsilon=0.1),
    lambda: layers.PointwiseConv2D(8, l2=0.1),
    lambda: layers.ResidualBlockA(32, pool=True, l2=0),
    lambda: layers.ResidualBlockB(32, pool=True, affine=False),
]


def test_every_public_layer_has_an_example():
    assert sorted(type(make()).__name__ for make in EXAMPLES) == sorted(layers.__all__)


@pytest.mark.parametrize("make", EXAMPLES)
def test_a_layer_survives_json_knows_its_shape_and_ignores_its_batch_mates(make):
    layer, x = make(), noise(2, 7, 9, 16) * np.float32([1, 100])[:, None, None, None]
    y = keras.tree.flatten(layer(x))
    copy = keras.saving.deserialize_keras_object(json.loads(json.dumps(keras.saving.serialize_keras_object(layer))))
    copy(x)
    copy.set_weights(layer.get_weights())
    assert copy.get_config() == layer.get_config()
    assert [out.shape for out in keras.tree.flatten(layer(keras.KerasTensor(x.shape)))] == [tuple(e.shape) for e in y]
    np.testing.assert_allclose(keras.tree.flatten(copy(x[:1]))[0], y[0][:1], atol=1e-5)

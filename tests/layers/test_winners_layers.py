import numpy as np
import pytest
import scipy.signal
from helpers import as_if_trained, in_new_process, noise

from asc_keras import InputError, layers


def test_residual_normalization_standardizes_each_band_over_time_and_channels():
    x = noise(2, 5, 3, 4) * 3 - 7
    standard = (x - x.mean((2, 3), keepdims=True)) / np.sqrt(x.var((2, 3), keepdims=True, ddof=1) + 1e-5)
    np.testing.assert_allclose(layers.ResidualNormalization()(x), 0.1 * x + standard, atol=1e-5)


def test_subspectral_normalization_standardizes_each_range_of_each_channel():
    x = noise(3, 8, 5, 2) + np.arange(8, dtype="f")[:, None, None]
    ranges = x.reshape(3, 4, 2, 5, 2)
    expected = (ranges - ranges.mean((0, 2, 3), keepdims=True)) / ranges.std((0, 2, 3), keepdims=True)
    np.testing.assert_allclose(
        layers.SubSpectralNormalization(4)(x, training=True), expected.reshape(x.shape), atol=1e-4
    )
    with pytest.raises(InputError, match="multiple of 3"):
        layers.SubSpectralNormalization(3)(x)


def test_the_shuffle_interleaves_the_halves():
    assert layers.ChannelShuffle()(np.arange(6.0).reshape(1, 1, 1, 6)).numpy().ravel().tolist() == [0, 3, 1, 4, 2, 5]


def test_global_response_normalization_scales_by_each_channels_share_of_the_norm():
    layer, x = layers.GlobalResponseNormalization(), noise(2, 3, 4, 5)
    np.testing.assert_array_equal(layer(x), x)
    gamma, beta = as_if_trained(layer).get_weights()
    norms = np.linalg.norm(x, axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(layer(x), x + gamma * x * norms / norms.mean(-1, keepdims=True) + beta, atol=1e-5)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("strides", [(1, 2), (2, 1)])
def test_uneven_strides_are_scipys_correlation_with_positions_dropped(strides, training):
    layer, x = layers.FastDepthwiseConv2D(3, strides, use_bias=False), noise(1, 8, 9, 2)
    y = layer(x, training=training)
    for channel in range(2):
        whole = scipy.signal.correlate2d(x[0, ..., channel], layer.kernel.numpy()[..., channel, 0], "valid")
        np.testing.assert_allclose(y[0, ..., channel], whole[:: strides[0], :: strides[1]], atol=1e-5)


def test_uneven_strides_need_no_onednn():
    code = """
import keras, numpy as np
from asc_keras import layers
model = keras.Sequential([layers.FastDepthwiseConv2D(3, (1, 2), use_bias=False)])
model.compile("sgd", "mse")
x = np.ones((2, 5, 5, 4), "f")
model.train_on_batch(x, model.predict(x, verbose=0))
print(model(x).shape)
"""
    assert in_new_process(code, TF_ENABLE_ONEDNN_OPTS="0") == "(2, 3, 2, 4)"

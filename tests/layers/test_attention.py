import numpy as np
from helpers import as_if_trained, noise
from scipy.signal import correlate
from scipy.special import expit

from asc_keras import layers, models

X = noise(2, 9, 11, 32)


def channel_attention(x, squeeze, squeeze_bias, expand, expand_bias):
    def mlp(pooled):
        return np.maximum(pooled @ squeeze + squeeze_bias, 0) @ expand + expand_bias

    return x * expit(mlp(x.mean((1, 2))) + mlp(x.max((1, 2))))[:, None, None]


def spatial_attention(x, kernel):
    pools = (x.mean(-1), x.max(-1))
    logits = sum(correlate(pool, kernel[None, :, :, n, 0], "same") for n, pool in enumerate(pools))
    return x * expit(logits)[..., None]


def built(layer):
    layer.build(X.shape)
    return as_if_trained(layer)


def test_channel_attention():
    layer = built(layers.ChannelAttention())
    assert layer.get_weights()[0].shape == (32, 2)
    np.testing.assert_allclose(layer(X), channel_attention(X, *layer.get_weights()), atol=1e-5)


def test_spatial_attention():
    layer = built(layers.SpatialAttention())
    assert layer.get_weights()[0].shape == (7, 7, 2, 1)
    np.testing.assert_allclose(layer(X), spatial_attention(X, *layer.get_weights()), atol=1e-5)


def test_cbam_attends_to_channels_first():
    layer = built(layers.CBAM())
    *mlp, kernel = layer.get_weights()
    np.testing.assert_allclose(layer(X), spatial_attention(channel_attention(X, *mlp), kernel), atol=1e-5)


def test_a_trident_block_attends_before_it_adds():
    block = built(layers.ResidualBlockA(32, attention=True))
    np.testing.assert_allclose(block(X), block.attend(block.second(block.first(X))) + X, atol=1e-5)
    cbam_values = sum(2 * width * (width // 16) + width // 16 + width + 98 for width in (16, 32, 64))
    assert models.trident_resnet_a(attention=True).count_params() == 54845 + 3 * cbam_values

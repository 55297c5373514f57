"""Keras layers for spectrograms, `(batch, bands, frames, channels)`. Importing them registers them."""

from asc_keras.layers.attention import CBAM, ChannelAttention, SpatialAttention
from asc_keras.layers.channels import ChannelShuffle, GlobalResponseNormalization
from asc_keras.layers.convolution import DSCUnit, FastDepthwiseConv2D, PointwiseConv2D
from asc_keras.layers.frequency import FrequencySplit, ResidualNormalization, SubSpectralNormalization
from asc_keras.layers.normalization import FusedBatchNormalization
from asc_keras.layers.residual import ResidualBlockA, ResidualBlockB

__all__ = [
    "CBAM",
    "ChannelAttention",
    "ChannelShuffle",
    "DSCUnit",
    "FastDepthwiseConv2D",
    "FrequencySplit",
    "FusedBatchNormalization",
    "GlobalResponseNormalization",
    "PointwiseConv2D",
    "ResidualBlockA",
    "ResidualBlockB",
    "ResidualNormalization",
    "SpatialAttention",
    "SubSpectralNormalization",
]

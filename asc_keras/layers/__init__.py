"""Keras layers for spectrograms, `(batch, bands, frames, channels)`. Importing them registers them."""

from asc_keras.layers.attention import CBAM, ChannelAttention, SpatialAttention
from asc_keras.layers.convolution import DSCUnit, PointwiseConv2D
from asc_keras.layers.frequency import FrequencySplit
from asc_keras.layers.normalization import FusedBatchNormalization
from asc_keras.layers.residual import ResidualBlockA, ResidualBlockB

__all__ = [
    "CBAM",
    "ChannelAttention",
    "DSCUnit",
    "FrequencySplit",
    "FusedBatchNormalization",
    "PointwiseConv2D",
    "ResidualBlockA",
    "ResidualBlockB",
    "SpatialAttention",
]

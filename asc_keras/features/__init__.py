"""Front ends, which turn recordings into a model's input."""

from asc_keras.features.arrays import Arrays
from asc_keras.features.band_powers import BandPowers
from asc_keras.features.front_end import FRONT_ENDS, FrontEnd, front_end_from
from asc_keras.features.log_mel import LogMel, log_mel_deltas
from asc_keras.features.mel import mel_bank
from asc_keras.features.network import EmbeddingNetwork
from asc_keras.features.openl3 import OpenL3, OpenL3Files
from asc_keras.features.windows import looped, window_starts

__all__ = [
    "FRONT_ENDS",
    "Arrays",
    "BandPowers",
    "EmbeddingNetwork",
    "FrontEnd",
    "LogMel",
    "OpenL3",
    "OpenL3Files",
    "front_end_from",
    "log_mel_deltas",
    "looped",
    "mel_bank",
    "window_starts",
]

"""Reading recordings as mono float32 samples at a given rate."""

from asc_keras.audio.bandwidth import share_in_band, typical_bandwidth_hz
from asc_keras.audio.cutting import stretches
from asc_keras.audio.decoding import describe, is_recording, load, stream
from asc_keras.audio.finding import SUFFIXES, find, is_visible
from asc_keras.audio.meter import Meter, is_silent
from asc_keras.audio.mono import mono_blocks, to_mono
from asc_keras.audio.source import Encoding

__all__ = [
    "SUFFIXES",
    "Encoding",
    "Meter",
    "describe",
    "find",
    "is_recording",
    "is_silent",
    "is_visible",
    "load",
    "mono_blocks",
    "share_in_band",
    "stream",
    "stretches",
    "to_mono",
    "typical_bandwidth_hz",
]

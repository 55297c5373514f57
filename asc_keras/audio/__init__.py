"""Reading recordings as mono float32 samples at a given rate."""

from asc_keras.audio.bandwidth import power_in_band, share_in_band, typical_bandwidth_hz
from asc_keras.audio.cutting import stretches
from asc_keras.audio.decoding import describe, is_plain_mix, is_recording, load, stream
from asc_keras.audio.finding import SUFFIXES, all_files, find, is_visible, recordings_among
from asc_keras.audio.meter import Meter, is_silent
from asc_keras.audio.mono import mono_blocks, to_mono
from asc_keras.audio.raw import raw_chunks
from asc_keras.audio.source import Encoding

__all__ = [
    "SUFFIXES",
    "Encoding",
    "Meter",
    "all_files",
    "describe",
    "find",
    "is_plain_mix",
    "is_recording",
    "is_silent",
    "is_visible",
    "load",
    "mono_blocks",
    "power_in_band",
    "raw_chunks",
    "recordings_among",
    "share_in_band",
    "stream",
    "stretches",
    "to_mono",
    "typical_bandwidth_hz",
]

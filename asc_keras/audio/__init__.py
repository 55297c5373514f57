"""A file to mono float32 at a given rate."""

from asc_keras.audio.decoding import describe, load, stream
from asc_keras.audio.finding import SUFFIXES, find, is_visible
from asc_keras.audio.mono import mono_blocks, to_mono
from asc_keras.audio.source import Encoding

__all__ = ["SUFFIXES", "Encoding", "describe", "find", "is_visible", "load", "mono_blocks", "stream", "to_mono"]

"""A file to mono float32 at a given rate."""

from asc_keras.audio.decoding import load
from asc_keras.audio.finding import find, is_visible
from asc_keras.audio.mono import to_mono

__all__ = ["find", "is_visible", "load", "to_mono"]

"""Stretches of one label, made by smoothing a timeline, and the files in which other programs read them."""

from asc_keras.runtime.segments.smoothing import Segment, Smoother

__all__ = ["Segment", "Smoother"]

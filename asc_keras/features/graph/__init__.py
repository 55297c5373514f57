"""The steps of a front end as real-valued TFLite operators, for a file that takes a waveform."""

from asc_keras.features.graph.builder import GraphBuilder

__all__ = ["GraphBuilder"]

"""A run folder: its files, its record, when it may be resumed, and what it learnt from."""

from asc_keras.runs.lineage import Lineage
from asc_keras.runs.record import RunRecord
from asc_keras.runs.run import Run

__all__ = ["Lineage", "Run", "RunRecord"]

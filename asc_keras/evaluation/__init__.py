"""Metrics and reports."""

from asc_keras.evaluation.coverage import suggest_threshold
from asc_keras.evaluation.metrics import GroupScores, Scores, score
from asc_keras.evaluation.outputs import predictions_table

__all__ = ["GroupScores", "Scores", "predictions_table", "score", "suggest_threshold"]

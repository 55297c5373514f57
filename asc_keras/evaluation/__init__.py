"""Scores, files of predictions, and reports."""

from asc_keras.evaluation.coverage import suggest_threshold
from asc_keras.evaluation.metrics import GroupScores, Scores, score
from asc_keras.evaluation.outputs import as_logits, predictions_table, read_logits, read_output, write_challenge_output
from asc_keras.evaluation.window_scores import WindowScores, score_windows

__all__ = [
    "GroupScores",
    "Scores",
    "WindowScores",
    "as_logits",
    "predictions_table",
    "read_logits",
    "read_output",
    "score",
    "score_windows",
    "suggest_threshold",
    "write_challenge_output",
]

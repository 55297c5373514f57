"""One page about a run: what its figures mean in plain words, then the figures."""

from asc_keras.evaluation.report.outcome import DataUse, Outcome
from asc_keras.evaluation.report.page import Mistake, TrainedModel, report_page

__all__ = ["DataUse", "Mistake", "Outcome", "TrainedModel", "report_page"]

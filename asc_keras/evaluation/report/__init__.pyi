from .outcome import DataUse, Outcome
from .page import Mistake, TrainedModel, report_page

__all__ = ["DataUse", "Mistake", "Outcome", "TrainedModel", "report_page"]

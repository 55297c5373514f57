from .folder_export import ExportedForMicro, export_for_micro, export_for_web
from .model_benchmark import benchmark
from .model_evaluation import evaluate
from .model_export import Exported, export_model
from .model_size import size
from .saved_model import SavedModel, load_model

__all__ = [
    "Exported",
    "ExportedForMicro",
    "SavedModel",
    "benchmark",
    "evaluate",
    "export_for_micro",
    "export_for_web",
    "export_model",
    "load_model",
    "size",
]

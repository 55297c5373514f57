from .model_benchmark import benchmark
from .model_evaluation import evaluate
from .model_export import Exported, export_model
from .model_size import size
from .saved_model import SavedModel, load_model

__all__ = ["Exported", "SavedModel", "benchmark", "evaluate", "export_model", "load_model", "size"]

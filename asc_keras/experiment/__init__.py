"""Experiments: their settings, and the stages in order. TensorFlow loads only for a stage that needs it."""

from asc_keras.experiment.loading import bundled, copy_experiment, load_experiment
from asc_keras.experiment.plugins import load_plugin
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.saved_models import evaluate, export_model, load_classifier, load_model, size
from asc_keras.experiment.schema import Experiment
from asc_keras.experiment.stages import extract_features, run

__all__ = [
    "Experiment",
    "RunFolder",
    "bundled",
    "copy_experiment",
    "evaluate",
    "export_model",
    "extract_features",
    "load_classifier",
    "load_experiment",
    "load_model",
    "load_plugin",
    "run",
    "size",
]

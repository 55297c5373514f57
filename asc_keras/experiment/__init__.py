"""Experiments: their settings, and the stages in order. TensorFlow loads only for a stage that needs it."""

from asc_keras.experiment.comparing import compare, run_and_compare
from asc_keras.experiment.downloading import download
from asc_keras.experiment.embeddings import with_network
from asc_keras.experiment.exporting import export_model
from asc_keras.experiment.loading import bundled, copy_experiment, load_experiment
from asc_keras.experiment.opening import load_classifier, load_model
from asc_keras.experiment.plugins import load_plugin
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Experiment
from asc_keras.experiment.scoring import evaluate, score_output
from asc_keras.experiment.sizing import size
from asc_keras.experiment.stages import extract_features, inspect_data, run
from asc_keras.experiment.submitting import submit
from asc_keras.experiment.timing import benchmark

__all__ = [
    "Experiment",
    "RunFolder",
    "benchmark",
    "bundled",
    "compare",
    "copy_experiment",
    "download",
    "evaluate",
    "export_model",
    "extract_features",
    "inspect_data",
    "load_classifier",
    "load_experiment",
    "load_model",
    "load_plugin",
    "run",
    "run_and_compare",
    "score_output",
    "size",
    "submit",
    "with_network",
]

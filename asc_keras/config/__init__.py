"""An experiment's settings: their schema, YAML files, `extends`, and plugins."""

from asc_keras.config.loading import bundled, copy_experiment, load_experiment
from asc_keras.config.plugins import load_plugin
from asc_keras.config.schema import Choice, Experiment

__all__ = ["Choice", "Experiment", "bundled", "copy_experiment", "load_experiment", "load_plugin"]

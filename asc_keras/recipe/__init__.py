"""From an experiment's settings to what the training loop takes: batches, a model and hooks. This loads TensorFlow."""

from asc_keras.recipe.assembly import build_batches, build_recipe, choose_hardware
from asc_keras.recipe.from_yamnet import fetch_starting_weights
from asc_keras.recipe.settings_check import check_settings
from asc_keras.recipe.unlabelled import unlabelled_clips
from asc_keras.recipe.work import planned_epochs

__all__ = [
    "build_batches",
    "build_recipe",
    "check_settings",
    "choose_hardware",
    "fetch_starting_weights",
    "planned_epochs",
    "unlabelled_clips",
]

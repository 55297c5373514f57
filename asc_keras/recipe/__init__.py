"""From an experiment's settings to what the training loop takes: batches, a model and hooks. This loads TensorFlow."""

from asc_keras.recipe.assembly import build_augmentations, build_batches, build_recipe, choose_hardware

__all__ = ["build_augmentations", "build_batches", "build_recipe", "choose_hardware"]

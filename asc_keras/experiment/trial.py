"""Trying an untrained model. This loads TensorFlow."""

import re
import tempfile
from pathlib import Path

import numpy as np

from asc_keras.common.errors import InputError, error_context
from asc_keras.common.registry import is_built_in
from asc_keras.experiment.schema import Experiment
from asc_keras.experiment.sizing import measure_model
from asc_keras.export import forward_function, load_keras, save_keras
from asc_keras.export.conversion import convert
from asc_keras.export.verification import gives_probabilities
from asc_keras.models import MODELS
from asc_keras.models.tracing import traced
from asc_keras.runtime import ModelCard
from asc_keras.training import Recipe, prune


def try_model(experiment: Experiment, recipe: Recipe, card: ModelCard, crop_shape: tuple[int, ...]) -> None:
    """Refuse now a model that would fail in training, on its budget, or when it is saved or exported."""
    name, classes = experiment.model.name, len(card.labels)
    with error_context(f"model {name}, on training.crop_fraction of clip_seconds"):
        try:
            model = recipe.build()
        except ValueError as error:  # Keras wraps a layer's own message in lines of its own.
            reason = re.search(r"\x1b\[1m(.*?)\x1b\[0m", str(error), re.DOTALL)
            text = " ".join((reason[1] if reason else str(error)).split())
            hint = "; a model of fixed length needs training.crop_fraction: 1" if "None" in text else ""
            raise InputError(f"cannot be built: {text}{hint}") from None
        output = forward_function(model, crop_shape)(np.random.default_rng(0).standard_normal(crop_shape))
    if output.shape != (classes,) or not gives_probabilities(output):
        raise InputError(f"model: {name} does not give {classes} probabilities; end it with a softmax over the classes")
    if not is_built_in(MODELS[name]):
        with tempfile.TemporaryDirectory() as folder:
            save_keras(model, path := Path(folder, f"{model.name}.keras"), card)
            with error_context(f"model {name} would not survive saving and export"):
                convert(traced(load_keras(path), card.input_shape))
    if recipe.pruning:
        prune(model, recipe.pruning.sparsity)
    measure_model(model, card, experiment.rules(), experiment.export.precision).enforce(name)

"""Trying a model before it is trained, so that no training is spent on one that cannot be used."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from asc_keras.artifacts.model_ram import with_ram_once_trained
from asc_keras.artifacts.model_size import measure_keras_model
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.registry import is_built_in
from asc_keras.config import Experiment
from asc_keras.export import forward_function, load_keras, save_keras
from asc_keras.export.conversion import convert
from asc_keras.export.verification import gives_probabilities
from asc_keras.models import MODELS
from asc_keras.models.tracing import traced
from asc_keras.pipeline import TrainingBatches
from asc_keras.runtime import ModelCard
from asc_keras.training import Hardware, check_memory, prune

_BOLD_TEXT = re.compile(r"\x1b\[1m(.*?)\x1b\[0m", re.DOTALL)
_WRONG_NUMBER_OF_AXES = re.compile(r"expected (min_|max_)?ndim|must have the same length as input")


def check_model(
    settings: Experiment,
    build: Callable[[], keras.Model],
    card: ModelCard,
    batches: TrainingBatches,
    hardware: Hardware,
) -> None:
    """Refuse a model that would fail in training, on its budget, or when it is saved or exported."""
    name, classes, crop_shape = settings.model.name, len(card.labels), batches.example_shape
    crops = f"crops of (bands, frames, channels) = {crop_shape}, which are training.crop_fraction of clip_seconds"
    with error_context(f"model {name}, on {crops}"):
        model = _build_or_explain(build)
        check_memory(model, batches, hardware)
        output = forward_function(model, crop_shape)(np.random.default_rng(0).standard_normal(crop_shape))
    if isinstance(output, tuple) or np.shape(output) != (classes,) or not gives_probabilities(output):
        raise InputError(f"model: {name} does not give {classes} probabilities; end it with a softmax over the classes")

    if not is_built_in(MODELS[name]):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{model.name}.keras")
            save_keras(model, path, card)
            with error_context(f"model {name} would not survive saving and export"):
                convert(traced(_load_or_explain(path), card.input_shape))

    if settings.compression.sparsity:
        prune(model, settings.compression.sparsity)
    measured = measure_keras_model(model, card, settings.rules(), settings.export.precision)
    if measured.budget.max_ram_bytes is not None:  # This converts the model, so it is done only under a limit.
        measured = with_ram_once_trained(measured, model, card, calibrate=settings.training.calibrate)
    measured.enforce(name)


def _build_or_explain(build: Callable[[], keras.Model]) -> keras.Model:
    try:
        return build()
    except ValueError as error:
        bold = _BOLD_TEXT.search(str(error))  # Keras puts a layer's own message in bold, among lines of its own.
        reason = " ".join((bold[1] if bold else str(error)).split())
        raise InputError(f"cannot be built: {reason.rstrip('.')}; {_remedy_for(reason)}") from None


def _remedy_for(reason: str) -> str:
    if _WRONG_NUMBER_OF_AXES.search(reason):
        return "its input has those three axes, so start a model of sequences with Permute and Reshape"
    if "None" in reason:
        return "a model of fixed length needs training.crop_fraction: 1"
    return "change the model, or lengthen the crops with clip_seconds and training.crop_fraction"


def _load_or_explain(path: Path) -> keras.Model:
    """The layers are loaded already, and the file is only a trial, so the usual message would mislead."""
    try:
        return load_keras(path)
    except InputError as error:
        reason = str(error).removeprefix(f"{path}: ").rpartition(";")[0]
        remedy = "put @keras.saving.register_keras_serializable() on each layer of your own, and use no Lambda"
        raise InputError(f"it {reason}; {remedy}") from None

"""Measuring whatever `asc-keras size` is given."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from asc_keras import tflite
from asc_keras.common.errors import InputError, error_context, suggest
from asc_keras.common.files import PathLike
from asc_keras.complexity import Budget, Complexity, LayerCost, Precision, measure
from asc_keras.complexity.budgets import budget_of
from asc_keras.experiment.loading import bundled, load_experiment
from asc_keras.experiment.opening import input_shape_for, open_keras, run_of
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.features import FrontEnd, LogMel, OpenL3, front_end_from
from asc_keras.runtime.card import ENTRY, ModelCard

if TYPE_CHECKING:
    import keras


def size(
    model: PathLike,
    *,
    rules: str | Budget = "dcase2021",
    precision: Precision | None = None,
    seconds: float | None = None,
) -> Complexity:
    """Measure a saved model, or a registered one by name. An embedding network that feeds it counts too.

    A run folder stands for its `.tflite` file, unless `precision` or `seconds` asks for another, or the rules
    count normalisation and biases as they were in training.
    """
    path, as_exported, budget = Path(model), precision is None and seconds is None, budget_of(rules)
    if path.is_dir() and as_exported and run_of(path) and budget.normalization != "learnt":
        path = RunFolder(path).tflite_model
    if path.suffix == ".tflite":
        if not as_exported:
            raise InputError(f"{path}: has its precision and length fixed; leave out --precision and --seconds")
        measured = measure(path, budget)
        with error_context(path):
            entry = tflite.metadata(path.read_bytes(), ENTRY)
            return _with_card(measured, ModelCard.from_bytes(entry) if entry else None)
    if path.suffix or run_of(path):
        run = run_of(path) if path.is_dir() and as_exported else None
        planned = load_experiment(run.experiment).export.precision if run else precision
        return measure_model(*open_keras(path), budget, planned, seconds)
    network, front_end = _named(str(model))
    return replace(
        measure(network, budget, precision, input_shape_for(network, front_end, seconds, budget.seconds)),
        seconds=seconds,
    )


def measure_model(
    model: "keras.Model",
    card: ModelCard | None,
    budget: Budget,
    precision: Precision | None,
    seconds: float | None = None,
) -> Complexity:
    shape = input_shape_for(model, card.front_end if card else None, seconds, card.seconds if card else budget.seconds)
    return _with_card(replace(measure(model, budget, precision, shape), seconds=seconds), card)


def measure_embedding(front_end: OpenL3, budget: Budget) -> Complexity:
    """For one window."""
    start_tensorflow()
    from asc_keras.models import openl3_audio

    return measure(openl3_audio(front_end.input_type, weights=None), budget, "float16")


def _with_card(measured: Complexity, card: ModelCard | None) -> Complexity:
    measured = replace(measured, seconds=measured.seconds or (card.seconds if card else None))
    if card is None or not isinstance(card.front_end, OpenL3):
        return measured
    once = measure_embedding(card.front_end, measured.budget)
    return measured.plus(LayerCost("OpenL3", once.parameters, once.bytes, once.macs * measured.input_shape[1]))


def _named(name: str) -> tuple["keras.Model", FrontEnd]:
    """A registered model, and the front end of the first bundled experiment that uses it."""
    start_tensorflow()
    from asc_keras.models import MODELS

    if name not in MODELS:
        raise InputError(f"{name}: is no run folder, model file or model's name; {suggest(name, MODELS)}")
    users = [each for each in map(load_experiment, bundled()) if each.model.name == name]
    front_end = front_end_from(users[0].features.model_dump()) if users else LogMel()
    builder = MODELS.bind(name, {})
    if all(each.default is not each.empty for each in inspect.signature(builder).parameters.values()):
        return builder(), front_end
    bands, _, channels = front_end.input_shape(10)
    return builder((bands, None, channels), 10), front_end

"""`size`: measuring a saved or a registered model against a budget."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from asc_keras.artifacts.input_shape import USUAL_SECONDS, input_shape_for
from asc_keras.artifacts.model_ram import (
    file_suits_micro,
    with_ram_of_file,
    with_ram_of_keras_model,
    with_ram_of_window,
    with_ram_once_trained,
)
from asc_keras.artifacts.saved_model import SavedModel
from asc_keras.common.errors import InputError, argument, suggest
from asc_keras.common.files import PathLike
from asc_keras.complexity import Budget, Complexity, LayerCost, Precision, measure
from asc_keras.complexity.budgets import budget_of
from asc_keras.features import FrontEnd, LogMel, front_end_from
from asc_keras.runtime import ModelCard

if TYPE_CHECKING:
    import keras

_USUAL_CLASSES = 10


def size(
    model: PathLike,
    *,
    rules: str | Budget = "dcase2021",
    precision: Precision | None = None,
    seconds: float | None = None,
) -> Complexity:
    """Count a model's values, bytes, MACs and RAM. A network in its front end, such as OpenL3, counts too.

    Args:
        model: A run folder, a `.keras` or `.tflite` file, or a registered model's name. A run folder stands for its
            `.tflite` file, unless `precision` or `seconds` asks for another, or the rules count normalisation and
            biases as they were in training.
        rules: A year's name, or a budget of your own.
        precision: What a Keras model would be exported in.
        seconds: The length of a Keras model's input. If an int8 model's length is fixed, it is the length of the
            window on a microcontroller, as in `export_for_micro`.

    Returns:
        The costs by layer and in all, and whether they are within the budget. `ram_bytes`, `flash_bytes` and
        `macs_per_second` are for the model in int8 on a microcontroller, whatever its precision here.

    Example:
        >>> size("trident_resnet_a").bytes
        116626
    """
    budget = budget_of(rules)
    path = Path(model)
    if not path.suffix and not path.is_dir():
        return _measure_by_name(str(model), budget, precision, seconds)

    saved = SavedModel.open(model)
    if seconds is not None and _has_other_fixed_length(saved, seconds) and file_suits_micro(saved, seconds):
        return with_ram_of_window(_measure_saved(saved, budget, precision, seconds=None), saved, seconds)
    return _measure_saved(saved, budget, precision, seconds)


def _has_other_fixed_length(saved: SavedModel, seconds: float) -> bool:
    if saved.card is None or saved.card.seconds == seconds:
        return False
    return saved.keras_file is None or None not in saved.keras_model.inputs[0].shape[1:]


def _measure_saved(saved: SavedModel, budget: Budget, precision: Precision | None, seconds: float | None) -> Complexity:
    is_as_exported = precision is None and seconds is None
    if saved.keras_file is None and not is_as_exported:
        remedy = f"leave out {argument('precision')} and {argument('seconds')}"
        raise InputError(f"{saved.path}: has its precision and length fixed; {remedy}")
    exported_file = saved.tflite_file if is_as_exported else None
    if exported_file is not None and not exported_file.exists():  # The run missed its budget.
        exported_file = None
    needs_keras_model = saved.keras_file is not None and budget.normalization == "learnt"
    if exported_file is not None and not needs_keras_model:
        return with_ram_of_file(_with_front_end(measure(exported_file, budget), saved.card), exported_file)
    if saved.is_folder and is_as_exported and saved.run is not None:
        precision = saved.run.settings.export.precision
    measured = measure_keras_model(saved.keras_model, saved.keras_card, budget, precision, seconds)
    exported_file = exported_file or _file_of_run(saved, seconds)
    if exported_file is not None:  # This spares a conversion.
        return with_ram_of_file(measured, exported_file)
    return with_ram_of_keras_model(measured, saved.keras_model, saved.keras_card)


def measure_keras_model(
    model: "keras.Model",
    card: ModelCard | None,
    budget: Budget,
    precision: Precision | None,
    seconds: float | None = None,
) -> Complexity:
    """Return the cost of a Keras model and its front end, for `seconds` of sound or else the card's length."""
    if card is None:
        shape = input_shape_for(model, None, seconds, budget.seconds)
    else:
        shape = input_shape_for(model, card.front_end, seconds, card.seconds)
    measured = measure(model, budget, precision, shape)
    return _with_front_end(replace(measured, seconds=seconds), card)


def measure_front_end(front_end: FrontEnd, budget: Budget) -> Complexity | None:
    """Return the cost of the front end's network for one frame, or None if it has no network."""
    if front_end.network is None:
        return None
    from asc_keras.training import keeping_random_state

    with keeping_random_state():
        return measure(front_end.network.build(trained=False), budget, "float16")


def _file_of_run(saved: SavedModel, seconds: float | None) -> Path | None:
    """Return the `.tflite` file of the model's run, if it has one of this length."""
    card = saved.keras_card
    if card is None or seconds not in (None, card.seconds) or saved.run is None:
        return None
    return saved.run.tflite_model if saved.run.tflite_model.exists() else None


def _with_front_end(measured: Complexity, card: ModelCard | None) -> Complexity:
    if card is None:
        return measured
    measured = replace(measured, seconds=measured.seconds or card.seconds)
    network = card.front_end.network
    per_frame = measure_front_end(card.front_end, measured.budget)
    if network is None or per_frame is None:
        return measured
    frames = measured.input_shape[1]
    return measured.plus(LayerCost(network.name, per_frame.parameters, per_frame.bytes, per_frame.macs * frames))


def _measure_by_name(name: str, budget: Budget, precision: Precision | None, seconds: float | None) -> Complexity:
    from asc_keras.models import MODELS
    from asc_keras.training import keeping_random_state

    if name not in MODELS:
        raise InputError(f"{name}: is no run folder, model file or model's name; {suggest(name, MODELS)}")
    front_end = _usual_front_end(name)
    build = MODELS.bind(name, {})
    parameters = inspect.signature(build).parameters.values()
    needs_arguments = any(parameter.default is parameter.empty for parameter in parameters)
    bands, _, channels = front_end.input_shape(USUAL_SECONDS)
    with keeping_random_state():
        model = build((bands, None, channels), _USUAL_CLASSES) if needs_arguments else build()
    shape = input_shape_for(model, front_end, seconds, budget.seconds)
    measured = replace(measure(model, budget, precision, shape), seconds=seconds)
    card = ModelCard((), front_end, seconds or budget.seconds or USUAL_SECONDS)
    return with_ram_once_trained(measured, model, card, calibrate=False)


def _usual_front_end(model_name: str) -> FrontEnd:
    """Return the front end of the first bundled experiment that trains the model on audio, or else log-mels."""
    from asc_keras.config import bundled, load_experiment

    for experiment in map(load_experiment, bundled()):
        if experiment.model.name == model_name:
            front_end = front_end_from(experiment.features.model_dump())
            if front_end.takes_audio:  # The shape of arrays is known only from the data.
                return front_end
    return LogMel()

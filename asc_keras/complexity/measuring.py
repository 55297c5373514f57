"""Applying a budget to a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from asc_keras.common.errors import InputError, argument, suggest
from asc_keras.common.files import PathLike
from asc_keras.complexity.budgets import Budget, budget_of
from asc_keras.complexity.costs import Complexity, LayerCost
from asc_keras.complexity.tally import LayerTally, Precision, Tally, Weights

if TYPE_CHECKING:
    import keras

_DEFAULT_SECONDS = 10


def measure(
    model: "keras.Model | PathLike",
    rules: str | Budget = "dcase2021",
    precision: Precision | None = None,
    input_shape: tuple[int, ...] | None = None,
) -> Complexity:
    """Count the values, bytes and MACs of a Keras model or a `.tflite` file.

    Args:
        model: A Keras model, or the path of a `.tflite` file. A file is measured as it is, without TensorFlow.
        rules: A year's name, such as `dcase2024`, or a budget of your own.
        precision: What a Keras model would be exported in. The default is float16, unless the rules ask for another.
        input_shape: The shape of one example, without the batch. By default, sizes that the model leaves open are
            those of the default log-mels for the rules' clip, or for 10 s.

    Returns:
        The counts in total and by layer, and whether they are within the budget.

    Example:
        >>> from asc_keras import models
        >>> size = measure(models.dcase2021_baseline(), "dcase2021")
        >>> size.parameters, size.bytes, size.within_budget
        (46246, 93004, True)
    """
    budget = budget_of(rules)
    if isinstance(model, str | os.PathLike):
        from asc_keras.complexity.tflite_file import tally_file  # Reading settings needs only the budgets.

        tally = tally_file(Path(model))
    else:
        tally = _tally_keras_model(model, budget, precision, input_shape)
    costs = [_layer_cost(layer, tally, budget) for layer in tally.layers]
    return Complexity(
        budget=budget,
        precision=tally.precision,
        input_shape=tally.input_shape,
        layers=tuple(cost for cost in costs if cost.bytes or cost.parameters or cost.macs),
        uncounted=tuple(sorted(tally.uncounted)),
        file_bytes=tally.file_bytes,
    )


def _tally_keras_model(
    model: "keras.Model", budget: Budget, precision: str | None, input_shape: tuple[int, ...] | None
) -> Tally:
    from asc_keras.complexity.keras_model import tally_model
    from asc_keras.features import LogMel

    precision = precision or budget.precision or "float16"
    if precision not in get_args(Precision):
        raise InputError(f"{argument('precision')} is {precision}; {suggest(precision, get_args(Precision))}")
    default_shape = LogMel().input_shape(budget.seconds or _DEFAULT_SECONDS)
    return tally_model(model, precision, input_shape, default_shape)


def _layer_cost(layer: LayerTally, tally: Tally, budget: Budget) -> LayerCost:
    is_keras_model = tally.file_bytes is None
    stored = layer.folded if is_keras_model and budget.normalization == "folded" else layer.weights
    return LayerCost(
        name=layer.name,
        parameters=sum(weights.values for weights in layer.weights if _are_parameters(weights)),
        bytes=sum(_counted_bytes(weights, tally.precision, budget) for weights in stored),
        macs=sum(layer.macs[work] for work in budget.macs),
    )


def _are_parameters(weights: Weights) -> bool:
    return weights.role != "shape" and not weights.is_repeat


def _counted_bytes(weights: Weights, precision: str, budget: Budget) -> int:
    if not _are_parameters(weights) and not budget.counts_each_use:
        return 0
    if weights.role == "scale" and budget.normalization == "learnt":
        return weights.values * np.dtype(precision).itemsize
    if weights.role in ("scale", "statistics") and budget.normalization != "float32":
        return 0
    values = weights.values - weights.zeros if budget.zeros_are_free else weights.values
    return values * weights.bytes_per_value

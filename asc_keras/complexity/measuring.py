"""Applying a budget to a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from asc_keras.common.errors import InputError, suggest
from asc_keras.common.files import PathLike
from asc_keras.complexity.budgets import Budget, budget_of
from asc_keras.complexity.costs import Complexity, LayerCost
from asc_keras.complexity.tally import LayerTally, Precision, Tally, Weights
from asc_keras.complexity.tflite_file import tally_file
from asc_keras.features import LogMel

if TYPE_CHECKING:
    import keras


def measure(
    model: "keras.Model | PathLike",
    rules: str | Budget = "dcase2021",
    precision: Precision | None = None,
    input_shape: tuple[int, ...] | None = None,
) -> Complexity:
    """Measure a Keras model or a `.tflite` file.

    Args:
        rules: A year's name, or a budget of your own.
        precision: What a Keras model would be exported in; by default float16, unless the rules ask for another.
        input_shape: One example's, for the MACs. An open length is the rules' clip, or 10 s, in default log-mels.
    """
    budget = budget_of(rules)
    if isinstance(model, str | os.PathLike):
        tally = tally_file(Path(model))
    else:
        from asc_keras.complexity.keras_model import tally_model

        if (planned := precision or budget.precision or "float16") not in get_args(Precision):
            raise InputError(f"precision is {planned}; {suggest(planned, get_args(Precision))}")
        tally = tally_model(model, planned, input_shape, LogMel().input_shape(budget.seconds or 10))
    costs = (_cost(layer, tally, budget) for layer in tally.layers)
    return Complexity(
        budget,
        tally.precision,
        tally.input_shape,
        tuple(cost for cost in costs if cost.bytes or cost.parameters or cost.macs),
        tuple(sorted(tally.uncounted)),
        tally.file_bytes,
    )


def _cost(layer: LayerTally, tally: Tally, budget: Budget) -> LayerCost:
    def size(weights: Weights) -> int:
        if (weights.role == "shape" or weights.is_repeat) and not budget.counts_each_use:
            return 0
        if weights.role in ("scale", "statistics") and budget.normalization != "float32":
            is_counted = (budget.normalization, weights.role) == ("learnt", "scale")
            return is_counted * weights.values * np.dtype(tally.precision).itemsize
        return (weights.values - budget.zeros_are_free * weights.zeros) * weights.bytes_each

    folds = budget.normalization == "folded" and tally.file_bytes is None
    return LayerCost(
        layer.name,
        sum(each.values for each in layer.weights if each.role != "shape" and not each.is_repeat),
        sum(map(size, layer.folded if folds else layer.weights)),
        sum(layer.macs[work] for work in budget.macs),
    )

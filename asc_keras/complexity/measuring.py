"""Applying a budget to a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from asc_keras.common.errors import InputError, suggest
from asc_keras.common.files import PathLike
from asc_keras.complexity.budgets import budget_named
from asc_keras.complexity.costs import Complexity, Precision
from asc_keras.complexity.tflite_file import tally_file

if TYPE_CHECKING:
    import keras


def measure(
    model: "keras.Model | PathLike",
    rules: str = "dcase2021",
    precision: Precision = "float16",
    input_shape: tuple[int, ...] | None = None,
) -> Complexity:
    """Measure a Keras model or a `.tflite` file.

    Args:
        precision: What a Keras model would be exported in. Its batch normalisation counts as float32
            regardless, as the official calculator saw it. A file has its own precision.
        input_shape: One example's, for the MACs. An open length defaults to 423 frames, which is 10 s.
    """
    budget = budget_named(rules)
    if precision not in get_args(Precision):
        raise InputError(f"precision is {precision}; {suggest(precision, get_args(Precision))}")
    if isinstance(model, str | os.PathLike):
        tally = tally_file(Path(model))
    else:
        from asc_keras.complexity.keras_model import tally_model

        tally = tally_model(model, precision, input_shape)
    return Complexity(
        rules=rules,
        precision=tally.precision,
        input_shape=tally.input_shape,
        max_bytes=budget.max_bytes,
        layers=tuple(layer for layer in tally.layers if layer.parameters or layer.macs),
        uncounted=tuple(sorted(tally.uncounted)),
        file_bytes=tally.file_bytes,
    )

"""Keras' early stopping, under a name that an experiment can use."""

from typing import Literal

import keras
from pydantic import NonNegativeFloat, NonNegativeInt

from asc_keras.training.hooks.base import CALLBACKS


@CALLBACKS.register("early_stopping")
def early_stopping(
    *,
    monitor: Literal["val_loss", "val_accuracy", "loss", "accuracy"] = "val_loss",
    patience: NonNegativeInt = 10,
    min_delta: NonNegativeFloat = 0.0,
    start_from_epoch: NonNegativeInt = 0,
    restore_best_weights: bool = True,
) -> keras.callbacks.Callback:
    """Return a callback that ends training once a figure has stopped improving.

    Args:
        monitor: The figure. Those that begin with `val_` need validation clips.
        patience: How many times in a row the figure may fail to improve.
        min_delta: The smallest change that counts as an improvement.
        start_from_epoch: How many epochs to let pass before watching.
        restore_best_weights: Whether to ship the epoch in which the figure was best.
    """
    return keras.callbacks.EarlyStopping(
        monitor,
        min_delta=min_delta,
        patience=patience,
        mode="max" if monitor.endswith("accuracy") else "min",
        restore_best_weights=restore_best_weights,
        start_from_epoch=start_from_epoch,
    )

"""Optimisers by name: `optimizer(learning_rate, **options) -> keras.Optimizer`."""

from typing import Annotated

import keras
from pydantic import Field, NonNegativeFloat

from asc_keras.common.registry import Registry

OPTIMIZERS: Registry[keras.Optimizer] = Registry("optimizer", supplied=1)


@OPTIMIZERS.register("sgd")
def sgd(learning_rate: float, *, momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9) -> keras.Optimizer:
    """Return stochastic gradient descent with momentum."""
    return keras.optimizers.SGD(learning_rate, momentum=momentum)


@OPTIMIZERS.register("adam")
def adam(learning_rate: float) -> keras.Optimizer:
    """Return Adam, with Keras' defaults."""
    return keras.optimizers.Adam(learning_rate)


@OPTIMIZERS.register("adamw")
def adamw(learning_rate: float, *, weight_decay: NonNegativeFloat = 0.01) -> keras.Optimizer:
    """Return Adam with decoupled weight decay, which spares biases and normalisation."""
    optimizer = keras.optimizers.AdamW(learning_rate, weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer

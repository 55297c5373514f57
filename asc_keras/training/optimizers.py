"""Optimisers by name: `optimizer(learning_rate, **options) -> keras.Optimizer`."""

from typing import Annotated

import keras
from pydantic import Field

from asc_keras.common.registry import Registry

OPTIMIZERS: Registry[keras.Optimizer] = Registry("optimizer", supplied=1)


@OPTIMIZERS.register("sgd")
def sgd(learning_rate: float, *, momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9) -> keras.Optimizer:
    """Stochastic gradient descent with momentum."""
    return keras.optimizers.SGD(learning_rate, momentum=momentum)


@OPTIMIZERS.register("adam")
def adam(learning_rate: float) -> keras.Optimizer:
    """Adam, with Keras' defaults."""
    return keras.optimizers.Adam(learning_rate)

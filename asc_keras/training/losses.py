"""Losses by name: `loss(targets, probabilities, **options)`, which gives one value for each example."""

from typing import Any

import keras
from pydantic import NonNegativeFloat, PositiveFloat

from asc_keras.common.registry import Registry

LOSSES: Registry[Any] = Registry("loss", supplied=2)


@LOSSES.register("focal")
def focal(targets: Any, probabilities: Any, *, gamma: NonNegativeFloat = 2.0, alpha: PositiveFloat = 0.25) -> Any:
    """-alpha (1 - p)^gamma ln p of each class, weighted by the targets, so that mixed labels work too."""
    return keras.losses.categorical_focal_crossentropy(targets, probabilities, alpha=alpha, gamma=gamma)


@LOSSES.register("cross_entropy")
def cross_entropy(targets: Any, probabilities: Any) -> Any:
    """-ln p of each class, weighted by the targets."""
    return keras.losses.categorical_crossentropy(targets, probabilities)

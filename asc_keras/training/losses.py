"""Losses by name: `loss(targets, probabilities, **options)`, which gives one value for each example."""

from typing import Any

import keras
from pydantic import NonNegativeFloat, PositiveFloat

from asc_keras.common.registry import Registry

LOSSES: Registry[Any] = Registry("loss", supplied=2)


@LOSSES.register("focal")
def focal(targets: Any, probabilities: Any, *, gamma: NonNegativeFloat = 2.0, alpha: PositiveFloat = 0.25) -> Any:
    """Return -alpha (1 - p)^gamma ln p, summed over the classes by their targets, so that mixed labels work too.

    Args:
        targets: `(examples, classes)`; each row sums to 1.
        probabilities: The model's, `(examples, classes)`.
        gamma: How much less the examples count that the model already gets right.
        alpha: A factor on the whole loss.

    Returns:
        `(examples,)`.
    """
    return keras.losses.categorical_focal_crossentropy(targets, probabilities, alpha=alpha, gamma=gamma)


@LOSSES.register("cross_entropy")
def cross_entropy(targets: Any, probabilities: Any) -> Any:
    """Return -ln p, summed over the classes by their targets.

    Args:
        targets: `(examples, classes)`; each row sums to 1.
        probabilities: The model's, `(examples, classes)`.

    Returns:
        `(examples,)`.
    """
    return keras.losses.categorical_crossentropy(targets, probabilities)

"""What goes into the training loop, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras

from asc_keras.common.errors import InputError

Loss = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Recipe:
    """What to train, and how.

    Attributes:
        build: Returns a new model, which gives probabilities `(examples, classes)`.
        loss: Takes targets and probabilities, both `(examples, classes)`, and returns `(examples,)`.
        optimizer: Returns a new optimiser.
        learning_rate: Returns the rate at a fractional epoch, from 0 to `epochs`.
        epochs: How many to train, unless a hook stops the run earlier. With 0, the hooks alone set the weights.
        seed: Seeds the first weights and dropout. The batches have a seed of their own.
        validate_every: The number of epochs between validations, counted back from the last epoch.
        hooks: Keras callbacks and `Hook`s, which are called in this order.
        warmup_steps: The rate first rises from 0 in a straight line for so many steps, or half the run at most.
            The whole of `learning_rate` is then fitted into the steps that remain.
    """

    build: Callable[[], keras.Model]
    loss: Loss
    optimizer: Callable[[], keras.Optimizer]
    learning_rate: Callable[[float], float]
    epochs: int
    seed: int = 0
    validate_every: int = 1
    hooks: Sequence[keras.callbacks.Callback] = ()
    warmup_steps: int = 0

    def __post_init__(self) -> None:
        if self.warmup_steps and self.learning_rate(0) == 0:
            raise InputError("the schedule has a warm-up of its own; set that or training.warmup_steps to 0")

    def learning_rate_at(self, epoch: float, steps_per_epoch: int) -> float:
        """Return the rate at a fractional epoch, with the warm-up."""
        if not self.warmup_steps:
            return self.learning_rate(epoch)
        warmup_epochs = min(self.warmup_steps / steps_per_epoch, self.epochs / 2)
        if epoch < warmup_epochs:
            return self.learning_rate(0) * epoch / warmup_epochs
        progress = (epoch - warmup_epochs) / (self.epochs - warmup_epochs)
        return self.learning_rate(progress * self.epochs)


@dataclass(frozen=True)
class Trained:
    """The result of `train`.

    Attributes:
        model: The float32 model to ship, with settled statistics.
        epoch: The epoch that its weights are from, counted from 1.
    """

    model: keras.Model
    epoch: int

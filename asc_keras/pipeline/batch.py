"""A batch on its way to the model, and the augmentations that change it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.registry import Registry
from asc_keras.features import FrontEnd, LogMel


@dataclass
class Batch:
    """NumPy arrays that an augmentation changes in place.

    Attributes:
        features: Float32 `(examples, bands, frames, channels)`; but see `on_power`.
        targets: Float32 `(examples, classes)`; each row sums to 1.
        clips: Each example's row in the table of training clips.
        devices: Each example's recording device, or "".
        rngs: A generator for each example, which follows from the seed, the epoch and the clip. Drawing
            from nothing else is what lets a resumed run repeat an unbroken one.
        epoch: From 0. Batches are made ahead, and not always in order.
        soft_targets: A teacher's probabilities, shaped like `targets`, if there is one.
    """

    features: np.ndarray
    targets: np.ndarray
    clips: np.ndarray
    devices: np.ndarray
    rngs: list[np.random.Generator]
    epoch: int = 0
    soft_targets: np.ndarray | None = None
    front_end: FrontEnd | None = None

    def pairs(self, alpha: float) -> tuple[list[int], np.ndarray]:
        """For each example another, drawn at random, and its own weight in their blend, from Beta(alpha, alpha)."""
        weights, count = np.array([rng.beta(alpha, alpha) for rng in self.rngs], np.float32), len(self.rngs)
        steps = [1 + int(rng.integers(max(count - 1, 1))) for rng in self.rngs]
        return [(own + step) % count for own, step in enumerate(steps)], weights

    def blend_targets(self, partners: list[int], weights: np.ndarray) -> None:
        """Keep `weights` of each example's targets, soft ones too, and take the rest from its partner."""
        for values in (self.targets, self.soft_targets):
            if values is not None:
                values += (values[partners] - values) * (1 - weights[:, None])


Augmentation = Callable[[Batch], None]
Function = TypeVar("Function", bound=Callable[..., None])

AUGMENTATIONS: Registry[None] = Registry("augmentation", supplied=1)


def on_power(augmentation: Function) -> Function:
    """Mark an augmentation that changes the sound, not the model's input. These run before all others.

    Its `batch.features` is each mel band's power, `(examples, frames, bands)`, where a filter is a product
    and a mixture is a sum. The logarithm, scaling and deltas follow.
    """
    vars(augmentation)["on_power"] = True
    return augmentation


def by_stage(augmentations: Sequence[Augmentation], front_end: FrontEnd) -> tuple[list[Augmentation], ...]:
    """Those that are `on_power`, and the others."""
    first = [each for each in augmentations if hasattr(getattr(each, "func", each), "on_power")]
    if first and not isinstance(front_end, LogMel):
        names = abbreviate(getattr(each, "func", each).__name__ for each in first)
        raise InputError(f"only log_mel features suit {names}; set each to false under augmentations")
    return first, [each for each in augmentations if each not in first]

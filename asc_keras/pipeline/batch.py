"""A batch on its way to the model, and the augmentations that change it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.registry import Registry
from asc_keras.features import BandPowers, FrontEnd


@dataclass
class Batch:
    """NumPy arrays that an augmentation changes in place.

    Attributes:
        features: Float32 `(examples, bands, frames, channels)`. An `on_power` augmentation sees another form.
        targets: Float32 `(examples, classes)`. Each row sums to 1.
        clips: Each example's position among the training clips.
        devices: Each example's recording device, or "".
        rngs: A generator for each example, which follows from the seed, the epoch and the clip. Draw from
            nothing else, so that a resumed run repeats an unbroken one.
        epoch: Counted from 0. Batches are made ahead, and not always in order.
        soft_targets: A teacher's probabilities, shaped like `targets`, if there is a teacher.
        front_end: The front end that the features come from.
    """

    features: np.ndarray
    targets: np.ndarray
    clips: np.ndarray
    devices: np.ndarray
    rngs: list[np.random.Generator]
    epoch: int = 0
    soft_targets: np.ndarray | None = None
    front_end: FrontEnd | None = None

    @cached_property
    def band_powers(self) -> BandPowers:
        """The front end's bands and frame rate, for an `on_power` augmentation."""
        band_powers = self.front_end.band_powers if self.front_end else None
        if band_powers is None:
            raise InputError("this batch has no band powers; give it a front_end of log-mels")
        return band_powers

    def pairs(self, alpha: float) -> tuple[list[int], np.ndarray]:
        """Draw a partner for each example, to blend it with.

        Returns:
            Each partner's position in the batch, and each example's own weight in the blend, which is
            float32 `(examples,)` from Beta(alpha, alpha).
        """
        count = len(self.rngs)
        weights = np.array([rng.beta(alpha, alpha) for rng in self.rngs], np.float32)
        partners = []
        for position, rng in enumerate(self.rngs):
            distance = 1 + int(rng.integers(max(count - 1, 1)))
            partners.append((position + distance) % count)
        return partners, weights

    def blend_targets(self, partners: list[int], weights: np.ndarray) -> None:
        """Keep `weights` of each example's targets, soft ones too, and take the rest from its partner."""
        for targets in (self.targets, self.soft_targets):
            if targets is not None:
                targets[:] = blended(targets, partners, weights)


def blended(values: np.ndarray, partners: list[int], weights: np.ndarray) -> np.ndarray:
    """Return `weights` of each example's values plus the rest of its partner's. Examples are the first axis."""
    partner_weights = (1 - weights).reshape(-1, *[1] * (values.ndim - 1))
    return values + (values[partners] - values) * partner_weights


Augmentation = Callable[[Batch], None]
Function = TypeVar("Function", bound=Callable[..., None])

AUGMENTATIONS: Registry[None] = Registry("augmentation", supplied=1)


def on_power(augmentation: Function) -> Function:
    """Mark an augmentation that changes the sound, not the model's input. These run before all others.

    Its `batch.features` is each mel band's power, `(examples, frames, bands)`, where a filter is a product
    and a mixture is a sum. The logarithm, scaling and deltas follow.

    Args:
        augmentation: A function that changes a `Batch` in place.

    Returns:
        The same function.

    Example:
        >>> @on_power
        ... def hiss(batch, *, power: float = 1e-4):
        ...     batch.features += power
    """
    augmentation.on_power = True  # type: ignore[attr-defined]
    return augmentation


def by_stage(
    augmentations: Sequence[Augmentation], front_end: FrontEnd
) -> tuple[list[Augmentation], list[Augmentation]]:
    """Return the augmentations that are `on_power`, and the others. The front end must suit the former."""
    on_powers, on_inputs, names = [], [], []
    for augmentation in augmentations:
        function = augmentation.func if isinstance(augmentation, partial) else augmentation
        if hasattr(function, "on_power"):
            on_powers.append(augmentation)
            names.append(getattr(function, "__name__", type(function).__name__))
        else:
            on_inputs.append(augmentation)
    if on_powers:
        front_end.check_has_band_powers(abbreviate(names))
    return on_powers, on_inputs

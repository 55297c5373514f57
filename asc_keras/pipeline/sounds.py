"""Augmentations that stand for other sounds: later, slower, higher, or two at once."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from asc_keras.common.settings import Share
from asc_keras.pipeline.batch import AUGMENTATIONS, Batch, on_power

_QUIETEST_POWER = 0.1  # Near silence is not made loud.


@AUGMENTATIONS.register("roll")
@on_power
def roll(batch: Batch, *, max_seconds: NonNegativeFloat = 0.1) -> None:
    """Shift each example in time by whole frames. What leaves at one end comes back at the other.

    Args:
        batch: Band powers, which are changed in place.
        max_seconds: The largest shift, earlier or later.
    """
    most = round(max_seconds * batch.band_powers.sample_rate_hz / batch.band_powers.hop_samples)
    for example, rng in zip(batch.features, batch.rngs, strict=True):
        example[:] = np.roll(example, rng.integers(-most, most, endpoint=True), axis=0)


@AUGMENTATIONS.register("warp")
@on_power
def warp(batch: Batch, *, max_speed: Annotated[float, Field(ge=1)] = 1.2, max_bands: NonNegativeInt = 3) -> None:
    """Play each example faster or slower, and move it up or down in pitch.

    Args:
        batch: Band powers, which are changed in place.
        max_speed: The largest factor of speed, faster or slower.
        max_bands: The largest shift, in whole bands.
    """
    examples, frames, _ = batch.features.shape
    by_channel = batch.features.reshape(examples, frames, -1, batch.band_powers.channels)
    bands = by_channel.shape[2]
    for position, rng in enumerate(batch.rngs):
        speed = max_speed ** rng.uniform(-1, 1)
        shift = rng.integers(-max_bands, max_bands, endpoint=True)
        played = by_channel[position].take((np.arange(frames) * speed).astype(int), axis=0, mode="wrap")
        shifted = played.take(np.arange(bands) + shift, axis=1, mode="clip")
        batch.features[position] = shifted.reshape(frames, -1)


@AUGMENTATIONS.register("mix_sounds")
@on_power
def mix_sounds(batch: Batch, *, alpha: PositiveFloat = 1.0, probability: Share = 1.0) -> None:
    """Add another example's sound at equal loudness, and blend the targets by the ratio of amplitudes.

    This is between-class learning (Tokozume, Ushiku and Harada, ICLR 2018). `mixup` averages logarithms instead,
    so that one example's silence erases the other's sound.

    Args:
        batch: Band powers and targets, which are changed in place.
        alpha: An example's share of the amplitude is drawn from Beta(alpha, alpha).
        probability: The share of the examples that get a second sound.
    """
    partners, weights = batch.pairs(alpha)
    if probability < 1:
        weights[[rng.random() >= probability for rng in batch.rngs]] = 1
    loudness = batch.features.sum(axis=2).max(axis=1) + _QUIETEST_POWER
    own_gains = weights**2 / (weights**2 + (1 - weights) ** 2)
    partner_gains = (1 - own_gains) * loudness / loudness[partners]
    others = batch.features[partners] * partner_gains[:, None, None]
    batch.features *= own_gains[:, None, None]
    batch.features += others
    batch.blend_targets(partners, weights)

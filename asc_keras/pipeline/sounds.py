"""Augmentations that stand for other sounds: later, slower, higher, or two at once."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from asc_keras.features import LogMel
from asc_keras.pipeline.batch import AUGMENTATIONS, Batch, on_power


@AUGMENTATIONS.register("roll")
@on_power
def roll(batch: Batch, *, max_seconds: NonNegativeFloat = 0.1) -> None:
    """Shift each example round in time, by whole frames."""
    assert isinstance(batch.front_end, LogMel)
    most = round(max_seconds * batch.front_end.sample_rate_hz / batch.front_end.hop_samples)
    for example, rng in zip(batch.features, batch.rngs, strict=True):
        example[:] = np.roll(example, rng.integers(-most, most, endpoint=True), axis=0)


@AUGMENTATIONS.register("warp")
@on_power
def warp(batch: Batch, *, max_speed: Annotated[float, Field(ge=1)] = 1.2, max_bands: NonNegativeInt = 3) -> None:
    """Play each example up to `max_speed` times faster or slower, and move it up or down by whole bands."""
    frames, bands = map(np.arange, batch.features.shape[1:])
    for example, rng in zip(batch.features, batch.rngs, strict=True):
        speed, shift = max_speed ** rng.uniform(-1, 1), rng.integers(-max_bands, max_bands, endpoint=True)
        played = example.take((frames * speed).astype(int), axis=0, mode="wrap")
        example[:] = played.take(bands + shift, axis=1, mode="clip")


@AUGMENTATIONS.register("mix_sounds")
@on_power
def mix_sounds(batch: Batch, *, alpha: PositiveFloat = 1.0) -> None:
    """Add another example's sound at equal loudness, and blend the targets by the ratio of amplitudes.

    This is between-class learning (Tokozume, Ushiku and Harada, ICLR 2018). `mixup` averages logarithms instead,
    so that one example's silence erases the other's sound.
    """
    partners, weights = batch.pairs(alpha)
    loudness = batch.features.sum(axis=2).max(axis=1) + 0.1  # Near silence is not made loud.
    own = weights**2 / (weights**2 + (1 - weights) ** 2)
    others = batch.features[partners] * ((1 - own) * loudness / loudness[partners])[:, None, None]
    batch.features *= own[:, None, None]
    batch.features += others
    batch.blend_targets(partners, weights)

"""Augmentations by name: `augment(batch, **options)`, which changes the batch in place."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from asc_keras.common.registry import Registry
from asc_keras.pipeline.batch import Batch

AUGMENTATIONS: Registry[None] = Registry("augmentation", supplied=1)

Probability = Annotated[float, Field(ge=0, le=1)]


@AUGMENTATIONS.register("spec_augment")
def spec_augment(
    batch: Batch,
    *,
    probability: Probability = 0.3,
    max_frames: NonNegativeInt = 10,
    max_bands: NonNegativeInt = 4,
) -> None:
    """Mask one run of frames and one of bands in a share of the examples.

    The fill is each channel's mean over the example. Zero would be a loud sound in an unscaled log-mel.
    """
    for example, rng in zip(batch.features, batch.rngs, strict=True):
        if rng.random() < probability:
            fill = [channel.mean() for channel in np.moveaxis(example, -1, 0)]
            bands, frames, _ = example.shape
            example[_span(bands, max_bands, rng)] = fill
            example[:, _span(frames, max_frames, rng)] = fill


@AUGMENTATIONS.register("mixup")
def mixup(batch: Batch, *, alpha: PositiveFloat = 0.2) -> None:
    """Blend each example and its target with another of the batch, by a weight from Beta(alpha, alpha)."""
    weights = np.array([rng.beta(alpha, alpha) for rng in batch.rngs], np.float32)
    count = len(weights)
    partners = [(own + 1 + rng.integers(max(count - 1, 1))) % count for own, rng in enumerate(batch.rngs)]
    for values in (batch.features, batch.targets):
        differences = values[partners] - values
        values += (differences.T * (1 - weights)).T


def _span(size: int, longest: int, rng: np.random.Generator) -> slice:
    length = rng.integers(min(longest, size), endpoint=True)
    start = rng.integers(size - length, endpoint=True)
    return slice(start, start + length)

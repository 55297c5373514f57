"""Augmentations of the model's input, whatever its front end."""

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from asc_keras.common.settings import Share
from asc_keras.pipeline.batch import AUGMENTATIONS, Batch


@AUGMENTATIONS.register("spec_augment")
def spec_augment(
    batch: Batch,
    *,
    probability: Share = 0.3,
    max_frames: NonNegativeInt = 10,
    max_bands: NonNegativeInt = 4,
    masks: PositiveInt = 1,
) -> None:
    """Mask `masks` runs of frames and as many of bands, in a share of the examples.

    The fill is each channel's mean over the example. Zero would be a loud sound in an unscaled log-mel.
    """
    for example, rng in zip(batch.features, batch.rngs, strict=True):
        if rng.random() < probability:
            fill = [channel.mean() for channel in np.moveaxis(example, -1, 0)]
            bands, frames, _ = example.shape
            for _ in range(masks):
                example[_span(bands, max_bands, rng)] = fill
                example[:, _span(frames, max_frames, rng)] = fill


@AUGMENTATIONS.register("mixup")
def mixup(batch: Batch, *, alpha: PositiveFloat = 0.2) -> None:
    """Blend each example and its target with another of the batch, by a weight from Beta(alpha, alpha)."""
    partners, weights = batch.pairs(alpha)
    batch.features += (batch.features[partners] - batch.features) * (1 - weights[:, None, None, None])
    batch.blend_targets(partners, weights)


@AUGMENTATIONS.register("freq_mixstyle")
def freq_mixstyle(batch: Batch, *, probability: Share = 0.4, alpha: PositiveFloat = 0.3) -> None:
    """In a share of the batches, blend each band's mean and deviation with another example's. Targets stay."""
    if batch.rngs[0].random() >= probability:
        return
    partners, weights = batch.pairs(alpha)
    rows = batch.features.reshape(*batch.features.shape[:2], -1)
    means = rows.mean(axis=2, keepdims=True)
    deviations = np.sqrt(rows.var(axis=2, keepdims=True, ddof=min(1, rows.shape[2] - 1)) + 1e-6)
    new_means, new_deviations = (x + (x[partners] - x) * (1 - weights[:, None, None]) for x in (means, deviations))
    batch.features[:] = ((rows - means) * (new_deviations / deviations) + new_means).reshape(batch.features.shape)


def _span(size: int, longest: int, rng: np.random.Generator) -> slice:
    length = rng.integers(min(longest, size), endpoint=True)
    start = rng.integers(size - length, endpoint=True)
    return slice(start, start + length)

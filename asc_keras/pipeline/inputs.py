"""Augmentations of the model's input, whatever its front end."""

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from asc_keras.common.settings import Share
from asc_keras.pipeline.batch import AUGMENTATIONS, Batch, blended


@AUGMENTATIONS.register("spec_augment")
def spec_augment(
    batch: Batch,
    *,
    probability: Share = 0.3,
    max_frames: NonNegativeInt = 10,
    max_bands: NonNegativeInt = 4,
    masks: PositiveInt = 1,
) -> None:
    """Mask runs of frames and of bands in some examples.

    The fill is each channel's mean over the example. Zero would be a loud sound in an unscaled log-mel.

    Args:
        batch: The model's inputs, which are changed in place.
        probability: The share of the examples that is masked.
        max_frames, max_bands: The longest run of each.
        masks: The number of runs of each.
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
    """Blend each example and its target with another of the batch.

    Args:
        batch: The model's inputs and targets, which are changed in place.
        alpha: An example's own weight is drawn from Beta(alpha, alpha).
    """
    partners, weights = batch.pairs(alpha)
    batch.features = blended(batch.features, partners, weights)
    batch.blend_targets(partners, weights)


@AUGMENTATIONS.register("freq_mixstyle")
def freq_mixstyle(batch: Batch, *, probability: Share = 0.4, alpha: PositiveFloat = 0.3) -> None:
    """In some batches, blend each band's mean and deviation with another example's. The targets stay as they are.

    Args:
        batch: The model's inputs, which are changed in place.
        probability: The share of the batches that is changed.
        alpha: An example's own weight is drawn from Beta(alpha, alpha).
    """
    if batch.rngs[0].random() >= probability:
        return
    partners, weights = batch.pairs(alpha)
    rows = batch.features.reshape(*batch.features.shape[:2], -1)  # (examples, bands, frames * channels)
    means = rows.mean(axis=2, keepdims=True)
    variances = rows.var(axis=2, keepdims=True, ddof=1 if rows.shape[2] > 1 else 0)
    deviations = np.sqrt(variances + 1e-6)
    scales = blended(deviations, partners, weights) / deviations
    restyled = (rows - means) * scales + blended(means, partners, weights)
    batch.features[:] = restyled.reshape(batch.features.shape)


def _span(size: int, longest: int, rng: np.random.Generator) -> slice:
    length = rng.integers(min(longest, size), endpoint=True)
    start = rng.integers(size - length, endpoint=True)
    return slice(start, start + length)

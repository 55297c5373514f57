"""Augmentations that stand for other recording devices. Each is a gain for every band."""

from functools import cache
from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from asc_keras import audio
from asc_keras.common.errors import InputError
from asc_keras.common.settings import Share
from asc_keras.features import FrontEnd
from asc_keras.pipeline.batch import AUGMENTATIONS, Batch, on_power

_RIPPLES = np.arange(1, 7)
_LONGEST_RESPONSE_SECONDS = 30


@AUGMENTATIONS.register("gain")
@on_power
def gain(batch: Batch, *, max_decibels: NonNegativeFloat = 6.0, ripple_decibels: NonNegativeFloat = 0.0) -> None:
    """Make each example louder or softer, and with `ripple_decibels`, colour it by a smooth random curve.

    Args:
        batch: Band powers, which are changed in place.
        max_decibels: The largest change of level, up or down.
        ripple_decibels: The curve is a sum of six cosines over the bands. The k-th has this deviation over k.
    """
    channels = batch.band_powers.channels
    positions = np.linspace(0, 1, batch.features.shape[2] // channels).repeat(channels)
    cosines = np.cos(np.pi * np.outer(_RIPPLES, positions)) / _RIPPLES[:, None]
    levels = np.array([rng.uniform(-max_decibels, max_decibels, 1) for rng in batch.rngs])
    ripples = np.array([rng.normal(0, ripple_decibels, len(_RIPPLES)) for rng in batch.rngs])
    decibels = levels + ripples @ cosines  # (examples, bands)
    batch.features *= (10 ** (decibels / 10)).astype(np.float32)[:, None]


@AUGMENTATIONS.register("bandwidth")
@on_power
def bandwidth(
    batch: Batch,
    *,
    probability: Share = 0.3,
    max_low_cut_hz: NonNegativeFloat = 400.0,
    min_high_cut_hz: PositiveFloat = 4000.0,
) -> None:
    """Cut the lows and the highs of some examples, as Butterworth filters of up to the fourth order do.

    Args:
        batch: Band powers, which are changed in place.
        probability: The share of the examples that is filtered.
        max_low_cut_hz: The high-pass filter's cutoff lies between 0 and this.
        min_high_cut_hz: The low-pass filter's cutoff lies between this and half the sample rate.
    """
    centres_hz = batch.band_powers.centres_hz
    top_hz = batch.band_powers.sample_rate_hz / 2
    for example, rng in zip(batch.features, batch.rngs, strict=True):
        if rng.random() < probability:
            low_hz = rng.uniform(0, max_low_cut_hz)
            high_hz = min_high_cut_hz * max(top_hz / min_high_cut_hz, 1) ** rng.random()
            low_order, high_order = rng.integers(1, 4, 2, endpoint=True)
            low_loss = 1 + (low_hz / centres_hz) ** (2 * low_order)
            high_loss = 1 + (centres_hz / high_hz) ** (2 * high_order)
            example /= (low_loss * high_loss).astype(np.float32)


@AUGMENTATIONS.register("impulse_responses")
@on_power
def impulse_responses(
    batch: Batch, *, folder: str, probability: Share = 0.6, devices: tuple[str, ...] | None = None
) -> None:
    """Pass some examples through one of a folder's impulse responses.

    A response acts as its gain in each band, so it colours the sound but adds no reverberation.

    Args:
        batch: Band powers, which are changed in place.
        folder: Holds the responses as sound files.
        probability: The share of the examples that is filtered.
        devices: If given, only examples from these recording devices are filtered.
    """
    gains = _band_gains(folder, batch.front_end)
    for example, device, rng in zip(batch.features, batch.devices, batch.rngs, strict=True):
        if rng.random() < probability and (devices is None or device in devices):
            example *= gains[rng.integers(len(gains))]


@cache
def _band_gains(folder: str, front_end: FrontEnd) -> list[np.ndarray]:
    band_powers = front_end.band_powers
    assert band_powers is not None
    files = audio.find(Path(folder)) if Path(folder).is_dir() else []
    if not files:
        raise InputError(f"{folder}: holds no recordings; give a folder of impulse responses")
    gains = []
    for file in files:
        response = audio.load(file, band_powers.sample_rate_hz)
        if len(response) > _LONGEST_RESPONSE_SECONDS * band_powers.sample_rate_hz or not response.any():
            raise InputError(f"{file}: is silent, or too long for an impulse response; move it to another folder")
        gains.append(band_powers.gains_of(response))
    return gains

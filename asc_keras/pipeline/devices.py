"""Augmentations that stand for other recording devices. Each is a gain for every band."""

from functools import cache
from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from asc_keras import audio
from asc_keras.common.errors import InputError
from asc_keras.common.settings import Share
from asc_keras.features import LogMel
from asc_keras.pipeline.batch import AUGMENTATIONS, Batch, on_power

_RIPPLES = np.arange(1, 7)
_LONGEST_RESPONSE_SECONDS = 30


@AUGMENTATIONS.register("gain")
@on_power
def gain(batch: Batch, *, max_decibels: NonNegativeFloat = 6.0, ripple_decibels: NonNegativeFloat = 0.0) -> None:
    """Make each example louder or softer, and with `ripple_decibels`, colour it by a smooth random curve.

    The curve is a sum of six cosines over the bands. The k-th has a deviation of `ripple_decibels` / k.
    """
    cosines = np.cos(np.pi * np.outer(_RIPPLES, np.linspace(0, 1, batch.features.shape[2]))) / _RIPPLES[:, None]
    levels = np.array([rng.uniform(-max_decibels, max_decibels, 1) for rng in batch.rngs])
    ripples = np.array([rng.normal(0, ripple_decibels, len(_RIPPLES)) for rng in batch.rngs])
    batch.features *= (10 ** ((levels + ripples @ cosines) / 10)).astype(np.float32)[:, None]


@AUGMENTATIONS.register("bandwidth")
@on_power
def bandwidth(
    batch: Batch,
    *,
    probability: Share = 0.3,
    max_low_cut_hz: NonNegativeFloat = 400.0,
    min_high_cut_hz: PositiveFloat = 4000.0,
) -> None:
    """Cut the lows and the highs of a share of the examples, as Butterworth filters of up to the fourth order."""
    assert isinstance(batch.front_end, LogMel)
    hz, top_hz = _centres_hz(batch.front_end), batch.front_end.sample_rate_hz / 2
    for example, rng in zip(batch.features, batch.rngs, strict=True):
        if rng.random() < probability:
            low_hz = rng.uniform(0, max_low_cut_hz)
            high_hz = min_high_cut_hz * max(top_hz / min_high_cut_hz, 1) ** rng.random()
            low_order, high_order = rng.integers(1, 4, 2, endpoint=True)
            example /= ((1 + (low_hz / hz) ** (2 * low_order)) * (1 + (hz / high_hz) ** (2 * high_order))).astype("f")


@AUGMENTATIONS.register("impulse_responses")
@on_power
def impulse_responses(
    batch: Batch, *, folder: str, probability: Share = 0.6, devices: tuple[str, ...] | None = None
) -> None:
    """Pass a share of the examples, or of those from `devices`, through one of a folder's impulse responses.

    A response acts as its gain in each band, so it colours the sound but adds no reverberation.
    """
    gains = _band_gains(folder, batch.front_end)
    for example, device, rng in zip(batch.features, batch.devices, batch.rngs, strict=True):
        if rng.random() < probability and (devices is None or device in devices):
            example *= gains[rng.integers(len(gains))]


@cache
def _centres_hz(front_end: LogMel) -> np.ndarray:
    return _band_means(front_end, np.fft.rfftfreq(front_end.fft_samples, 1 / front_end.sample_rate_hz)).clip(min=1)


@cache
def _band_gains(folder: str, front_end: LogMel) -> list[np.ndarray]:
    if not (files := Path(folder).is_dir() and audio.find(Path(folder))):
        raise InputError(f"{folder}: holds no recordings; give a folder of impulse responses")
    gains, rate, size = [], front_end.sample_rate_hz, front_end.fft_samples
    for file in files:
        response = audio.load(file, rate)
        if len(response) > _LONGEST_RESPONSE_SECONDS * rate or not response.any():
            raise InputError(f"{file}: is silent, or too long for an impulse response; take it out of the folder")
        # What a frame's window makes of the response: its autocorrelation, tapered by the window's.
        lags = _autocorrelation(response, size) * _autocorrelation(front_end.taper(), size)
        power = 2 * np.fft.rfft(lags).real - lags[0]
        gains.append(_band_means(front_end, power.clip(min=0) / np.square(front_end.taper()).sum()))
    return gains


def _autocorrelation(samples: np.ndarray, lags: int) -> np.ndarray:
    size = 2 * max(len(samples), lags)
    return np.fft.irfft(np.abs(np.fft.rfft(samples.astype(float), size)) ** 2)[:lags]


def _band_means(front_end: LogMel, by_bin: np.ndarray) -> np.ndarray:
    bank = front_end.bank()
    return (bank @ by_bin / bank.sum(axis=1).clip(min=1e-12)).astype(np.float32)

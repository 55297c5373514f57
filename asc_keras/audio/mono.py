"""One channel, at the rate that a front end asks for."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asc_keras.audio.meter import Meter
from asc_keras.common.errors import InputError

RATES_HZ = range(1000, 1_000_001)
_HIGHEST_PEAK = 256  # Float recorders may pass 1, but not by this: it is integers that were never scaled.


def to_mono(samples: ArrayLike, from_rate: int, to_rate: int) -> np.ndarray:
    """Average the channels and resample (soxr, high quality) to float32 `(samples,)`. The level stays.

    Args:
        samples: Floats in [-1, 1], `(samples,)` or `(samples, channels)`.
    """
    first, *rest = mono_blocks([samples], from_rate, to_rate)
    return np.concatenate([first, *rest]) if rest else first


def mono_blocks(
    blocks: Iterable[ArrayLike], from_rate: int, to_rate: int, *, meter: Meter | None = None
) -> Iterator[np.ndarray]:
    """`to_mono` for a recording that comes in pieces."""
    if not RATES_HZ.start <= from_rate < RATES_HZ.stop:
        raise InputError(f"the sample rate is {from_rate} Hz; use {RATES_HZ.start:,} to {RATES_HZ[-1]:,} Hz")
    mixed: Iterator[np.ndarray] = (_mixed(audio) for audio in map(np.asarray, blocks) if audio.size)
    if meter:
        mixed = _metered(mixed, from_rate, meter)
    is_empty = True
    for block in mixed if from_rate == to_rate else _resampled(mixed, from_rate, to_rate):
        if block.size:
            is_empty = False
            yield block
    if is_empty:
        raise InputError("holds no samples; remove it")


def _mixed(audio: np.ndarray) -> np.ndarray:
    if audio.dtype.kind != "f":
        raise InputError(f"the audio is {audio.dtype}; scale it to floats between -1 and 1")
    if audio.ndim not in (1, 2) or (audio.ndim == 2 and audio.shape[1] > max(len(audio), 64)):
        raise InputError(f"the audio has shape {audio.shape}; use (samples,) or (samples, channels)")
    first, *others = audio.astype(np.float32, copy=False).reshape(len(audio), -1).T
    mono = sum(others, first) / (1 + len(others)) if others else first  # Faster than a mean over axis 1.
    if not np.isfinite(peak := np.maximum(mono.max(), -mono.min())):
        raise InputError("holds samples that are not finite; export it again or remove it")
    if peak > _HIGHEST_PEAK:
        raise InputError(f"holds samples of up to {peak:.3g}; scale it to floats between -1 and 1")
    return mono


def _metered(blocks: Iterator[np.ndarray], sample_rate: int, meter: Meter) -> Iterator[np.ndarray]:
    for block in blocks:
        meter.add(block, sample_rate)
        yield block


def _resampled(blocks: Iterator[np.ndarray], from_rate: int, to_rate: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(from_rate, to_rate, 1, quality="HQ")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)

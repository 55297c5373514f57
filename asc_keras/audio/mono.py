"""One channel, at the rate that a front end asks for."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asc_keras.audio.meter import Meter
from asc_keras.audio.source import BLOCK_FRAMES
from asc_keras.common.errors import InputError
from asc_keras.common.memory import keep_small_blocks
from asc_keras.common.parallel import stop_if_cancelled

RATES_HZ = range(1000, 1_000_001)

# Float recorders may pass 1, but not by this much: such samples are integers that were never scaled.
_HIGHEST_PEAK = 256
_HIGHEST_RMS_OF_ARRAYS = 8

# Channels cancel if their mean has less than this share of the power that unrelated channels would give it.
_CANCELLING_SHARE = 0.1
# Power is compared over about this long, so that a moment out of phase changes nothing, however small the blocks.
_POWER_MEMORY_SECONDS = 5


def to_mono(samples: ArrayLike, from_rate: int, to_rate: int) -> np.ndarray:
    """Average the channels and resample (soxr, high quality). The level stays as it is.

    Where the channels cancel each other, one of them is used in place of their mean.

    Args:
        samples: Floats between -1 and 1, `(samples,)` or `(samples, channels)`.
        from_rate: Their sample rate, in Hz.
        to_rate: The sample rate of the result, in Hz.

    Returns:
        Float32 `(samples,)`.

    Raises:
        InputError: If the samples are empty, not finite, of another shape, or integers that were never scaled.

    Example:
        >>> to_mono(np.zeros((48000, 2)), 48000, 16000).shape
        (16000,)
    """
    return joined(mono_blocks([samples], from_rate, to_rate))


def mono_blocks(
    blocks: Iterable[ArrayLike], from_rate: int, to_rate: int, *, meter: Meter | None = None
) -> Iterator[np.ndarray]:
    """Do what `to_mono` does for a recording that comes in pieces, and yield float32 `(samples,)` blocks.

    A `meter` is shown the mono samples before they are resampled.
    """
    return converted(_checked_arrays(blocks), from_rate, to_rate, meter)


def converted(blocks: Iterable[np.ndarray], from_rate: int, to_rate: int, meter: Meter | None) -> Iterator[np.ndarray]:
    """Turn float32 `(frames, channels)` blocks into mono blocks at another rate."""
    if not RATES_HZ.start <= from_rate < RATES_HZ.stop:
        raise InputError(f"the sample rate is {from_rate} Hz; use {RATES_HZ.start:,} to {RATES_HZ[-1]:,} Hz")
    keep_small_blocks()
    mono = _mixed(blocks, from_rate, meter)
    if from_rate != to_rate:
        mono = _resampled(mono, from_rate, to_rate)
    is_empty = True
    for block in mono:
        if block.size:
            is_empty = False
            yield block
    if is_empty:
        raise InputError("holds no samples; remove it")


def joined(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Concatenate blocks, without copying a single one."""
    first, *rest = blocks
    return np.concatenate([first, *rest]) if rest else first


class Mixer:
    """Mixes one recording's blocks to mono: the mean of the channels, or one channel while they cancel.

    Attributes:
        channel: The channel that is used while they cancel, or None if they never have.
    """

    def __init__(self, sample_rate: int) -> None:
        self.channel: int | None = None
        self._sample_rate = sample_rate
        self._energy_of_mean = 0.0
        self._energy_if_unrelated = 0.0

    def mix(self, block: np.ndarray) -> np.ndarray:
        """Turn the next float32 `(frames, channels)` into `(frames,)`."""
        channels = block.shape[1]
        if channels == 1:
            return block[:, 0]
        with np.errstate(over="ignore", invalid="ignore"):  # The caller names samples that are not finite.
            mean = block[:, 0] + block[:, 1]  # Faster than a mean over axis 1.
            for channel in range(2, channels):
                mean += block[:, channel]
            mean /= channels

        remembered = math.exp(-len(block) / self._sample_rate / _POWER_MEMORY_SECONDS)
        self._energy_of_mean = remembered * self._energy_of_mean + _energy(mean)
        self._energy_if_unrelated = remembered * self._energy_if_unrelated + _energy(block) / channels**2
        if self._energy_of_mean < _CANCELLING_SHARE * self._energy_if_unrelated:
            return np.ascontiguousarray(block[:, self._channel_with_sound(block)])
        return mean

    def _channel_with_sound(self, block: np.ndarray) -> int:
        """Choose the first channel that is about as loud as the loudest, and keep to it."""
        if self.channel is None or self.channel >= block.shape[1]:
            energies = np.array([_energy(channel) for channel in block.T])
            self.channel = int(np.argmax(energies >= energies.max() / 2))
        return self.channel


def _energy(samples: np.ndarray) -> float:
    return float(np.vdot(samples, samples))


def _checked_arrays(arrays: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Yield a caller's arrays as a decoder would: float32 `(frames, channels)`, in blocks of bounded length."""
    is_empty = True
    for samples in map(np.asarray, arrays):
        if not samples.size:
            continue
        is_empty = False
        if samples.dtype.kind != "f":
            raise InputError(f"the audio is {samples.dtype}; scale it to floats between -1 and 1")
        has_channels_first = samples.ndim == 2 and samples.shape[1] > max(len(samples), 64)
        if samples.ndim not in (1, 2) or has_channels_first:
            raise InputError(f"the audio has shape {samples.shape}; use (samples,) or (samples, channels)")
        frames = samples.reshape(len(samples), -1)
        for start in range(0, len(frames), BLOCK_FRAMES):
            block = frames[start : start + BLOCK_FRAMES].astype(np.float32, copy=False)
            power = _energy(block) / block.size
            if not math.isfinite(power) and not np.isfinite(block).all():
                raise InputError("the audio holds samples that are not finite; check the code that makes them")
            if power > _HIGHEST_RMS_OF_ARRAYS**2:
                raise _not_scaled(np.abs(block).max())
            yield block
    if is_empty:
        raise InputError("the audio holds no samples; check the code or the microphone that gives them")


def _mixed(blocks: Iterable[np.ndarray], sample_rate: int, meter: Meter | None) -> Iterator[np.ndarray]:
    mixer = Mixer(sample_rate)
    for block in blocks:
        stop_if_cancelled()
        mono = mixer.mix(block)
        peak = max(mono.item(mono.argmax()), -mono.item(mono.argmin()))  # On small blocks, this beats `max`.
        if not math.isfinite(peak):
            raise InputError("holds samples that are not finite; export it again or remove it")
        if peak > _HIGHEST_PEAK or (peak > 1 and np.array_equal(block, np.round(block))):
            raise _not_scaled(peak)
        if meter:
            meter.add(mono, sample_rate)
        yield mono


def _not_scaled(peak: float) -> InputError:
    return InputError(
        f"holds samples of up to {peak:.5g}; scale it to floats between -1 and 1 (divide 16-bit values by 32768)"
    )


def _resampled(blocks: Iterator[np.ndarray], from_rate: int, to_rate: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(from_rate, to_rate, 1, quality="HQ")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)

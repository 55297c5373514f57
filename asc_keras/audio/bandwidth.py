"""Which frequencies recordings hold."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from asc_keras.audio.decoding import describe, stream
from asc_keras.audio.meter import Meter
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike

_FILES_MEASURED = 15
_SECONDS_MEASURED = 60
_FRAME_SECONDS = 0.1


def typical_bandwidth_hz(paths: Iterable[PathLike]) -> float | None:
    """Return the median bandwidth in Hz of up to 15 of these recordings, evenly spread over them.

    A recording's bandwidth is where a codec or an earlier sample rate cut it off, or else half its sample rate.
    The result is None if no file that was tried holds readable sound.

    Example:
        >>> typical_bandwidth_hz(["street.wav"])
        8000.0
    """
    distinct = list(dict.fromkeys(map(Path, paths)))
    step = max(math.ceil(len(distinct) / _FILES_MEASURED), 1)
    measured = [_bandwidth_hz(path) for path in distinct[::step]]
    bandwidths = sorted(hz for hz in measured if hz is not None)
    if not bandwidths:
        return None
    return float(round(bandwidths[len(bandwidths) // 2]))


def share_in_band(path: PathLike, low_hz: float, high_hz: float) -> float:
    """Return the share, from 0 to 1, of a recording's power that lies between two frequencies.

    It is measured at the file's own sample rate, on its first minute of sound. A constant offset does not count as
    power. Silence gives 1, since none of it lies outside the band.

    Raises:
        InputError: If the file cannot be read.

    Example:
        >>> share_in_band("street.wav", 3000, 5000) > 0.99
        True
    """
    inside, total = _powers(path, low_hz, high_hz)
    return inside / total if total > 0 else 1.0


def power_in_band(path: PathLike, low_hz: float, high_hz: float) -> float:
    """Return the mean square of a recording's sound between two frequencies. It is measured as in `share_in_band`.

    A sine wave at full scale has 0.5.
    """
    inside, _ = _powers(path, low_hz, high_hz)
    return inside


def _powers(path: PathLike, low_hz: float, high_hz: float) -> tuple[float, float]:
    """Return the mean square of the sound between two frequencies, and of all the sound."""
    sample_rate = describe(path).sample_rate
    inside = total = seconds = 0.0
    for block in stream(path, sample_rate, max_hours=math.inf):
        length = min(round(_FRAME_SECONDS * sample_rate), len(block))
        frames = block[: len(block) - len(block) % length].reshape(-1, length)
        frames = frames - frames.mean(axis=1, keepdims=True)
        window = np.hanning(length + 2)[1:-1]  # Without its zeros, so that even one sample has some weight.
        energy = np.square(np.abs(np.fft.rfft(frames * window))).sum(axis=0)
        energy *= 2 / (sample_rate * np.square(window).sum())  # It now sums to the mean square times the seconds.
        frequencies = np.fft.rfftfreq(length, 1 / sample_rate)
        inside += energy[(frequencies >= low_hz) & (frequencies <= high_hz)].sum()
        total += energy.sum()
        if total > 0:
            seconds += len(block) / sample_rate
        if seconds >= _SECONDS_MEASURED:
            break
    if total == 0:
        return 0.0, 0.0
    return float(inside / seconds), float(total / seconds)


def _bandwidth_hz(path: Path) -> float | None:
    meter = Meter()
    try:
        for _ in stream(path, describe(path).sample_rate, max_hours=math.inf, meter=meter):
            if meter.has_heard_enough:
                break
    except InputError:  # Whoever needs the file's sound will name it.
        return None
    return meter.bandwidth_hz

"""The fingerprint of a recording: where the peaks of its spectrogram lie.

Peaks stay in place when the gain, the sample rate or the codec changes. Whether a point is a peak depends only
on the second around it, so a cut has the same peaks as that part of its source.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# A change to any of these numbers makes stored fingerprints useless, both in the cache and in runs.
SAMPLE_RATE = 8000
FRAMES_PER_SECOND = 62.5
_WINDOW_SAMPLES = 512
_HOP_SAMPLES = 128
_LOWEST_BIN = 4  # 63 Hz
_HIGHEST_BIN = 230  # 3,594 Hz, which a copy at 8 kHz still has.
_PEAK_FRAMES = 3  # A peak is the highest point within this many frames and bins to either side.
_PEAK_BINS = 4
_RANK_FRAMES = 16  # Only the strongest peaks within this many frames to either side are kept.
_MOST_STRONGER_PEAKS = 24
_LEAST_RISE = 2.0  # A peak has this many times the power of a frame nearby. A steady tone does not.
_DEEPEST_PEAK = 1e-6  # 60 dB under the loudest sound nearby lie rounding errors and the noise of codecs.
_FOREGROUND_RATIO = 100.0  # 20 dB
_SILENT_POWER = 1e-12

_CONTEXT_FRAMES = _RANK_FRAMES + 2 * _PEAK_FRAMES
_FRAMES_AT_ONCE = 1024
_WINDOW = np.hanning(_WINDOW_SAMPLES + 1)[:-1].astype(np.float32)

# `foreground` is the bin of a much louder sound at the same moment, or 0. It tells two different sounds over
# the same background from one sound.
PEAK = np.dtype([("frame", "<i4"), ("bin", "u1"), ("foreground", "u1")])


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """The peaks of a clip, as `PEAK` records in order of frame and bin, and whether its whole file is silent."""

    peaks: np.ndarray
    is_silent: bool = False

    def between(self, start: float, end: float) -> "Fingerprint":
        """Return the fingerprint of a stretch, given in seconds. NaN stands for the file's own start or end."""
        first_frame = 0 if np.isnan(start) else round(start * FRAMES_PER_SECOND)
        last_frame = np.inf if np.isnan(end) else (end - _WINDOW_SAMPLES / SAMPLE_RATE) * FRAMES_PER_SECOND
        peaks = peaks_between(self.peaks, first_frame, last_frame).copy()
        peaks["frame"] -= first_frame
        return Fingerprint(peaks, self.is_silent)


def fingerprint(blocks: Iterable[np.ndarray]) -> Fingerprint:
    """Return the fingerprint of mono float32 audio at `SAMPLE_RATE`, which comes in blocks of any length."""
    found = [np.empty(0, PEAK)]
    is_silent = True
    for first_frame, samples, is_last in _overlapping_pieces(blocks):
        power = _spectrogram(samples)
        is_silent = is_silent and power.max() <= _SILENT_POWER
        peaks = _peaks(power)
        if first_frame > 0:
            peaks = peaks[peaks["frame"] >= _CONTEXT_FRAMES]
        if not is_last:
            peaks = peaks[peaks["frame"] < len(power) - _CONTEXT_FRAMES]
        peaks["frame"] += first_frame
        found.append(peaks)
    return Fingerprint(np.concatenate(found), bool(is_silent))


def peaks_between(peaks: np.ndarray, first_frame: float, last_frame: float) -> np.ndarray:
    """Return a view of the `PEAK` records in a range of frames, both ends included."""
    frames = peaks["frame"]  # np.searchsorted would first copy these, which for a long recording are millions.
    return peaks[bisect_left(frames, first_frame) : bisect_right(frames, last_frame)]


def _overlapping_pieces(blocks: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray, bool]]:
    """Yield each piece's first frame, its samples and whether it is the last. Pieces share their context."""
    piece_samples = (_FRAMES_AT_ONCE - 1) * _HOP_SAMPLES + _WINDOW_SAMPLES
    step_frames = _FRAMES_AT_ONCE - 2 * _CONTEXT_FRAMES
    first_frame = 0
    pending = np.empty(0, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) >= piece_samples:
            yield first_frame, pending[:piece_samples], False
            first_frame += step_frames
            pending = pending[step_frames * _HOP_SAMPLES :]
    yield first_frame, np.pad(pending, (0, max(_WINDOW_SAMPLES - len(pending), 0))), True


def _spectrogram(samples: np.ndarray) -> np.ndarray:
    """Return the power as `(frames, bins)`."""
    import scipy.fft  # It is slow to import, and `compare` never needs it.

    frames = sliding_window_view(samples, _WINDOW_SAMPLES)[::_HOP_SAMPLES]
    return np.square(np.abs(scipy.fft.rfft(frames * _WINDOW)))


def _peaks(power: np.ndarray) -> np.ndarray:
    power = power[:, : _HIGHEST_BIN + 1].copy()
    power[:, : _LOWEST_BIN - 1] = 0
    highest_nearby = _sliding_maximum(_sliding_maximum(power, _PEAK_FRAMES).T, _PEAK_BINS).T
    loudest_in_frame = power.max(axis=1)
    floor = np.maximum(_DEEPEST_PEAK * _sliding_maximum(loudest_in_frame, _RANK_FRAMES), _SILENT_POWER)
    frames, bins = np.nonzero((power == highest_nearby) & (power > floor[:, None]))
    heights = power[frames, bins]

    frames_nearby = np.clip(frames[:, None] + np.arange(-2 * _PEAK_FRAMES, 2 * _PEAK_FRAMES + 1), 0, len(power) - 1)
    rises = heights > _LEAST_RISE * power[frames_nearby, bins[:, None]].min(axis=1)
    is_usable = rises & (bins >= _LOWEST_BIN) & (bins < _HIGHEST_BIN)
    frames, bins, heights = frames[is_usable], bins[is_usable], heights[is_usable]

    peaks = np.empty(len(frames), PEAK)
    peaks["frame"] = frames
    peaks["bin"] = bins
    is_background = loudest_in_frame[frames] > _FOREGROUND_RATIO * heights
    peaks["foreground"] = np.where(is_background, power.argmax(axis=1)[frames], 0)
    return peaks[_stronger_neighbours(frames, heights) <= _MOST_STRONGER_PEAKS]


def _sliding_maximum(values: np.ndarray, reach: int) -> np.ndarray:
    """Return the maximum within `reach` rows of each row, several times faster than scipy.ndimage does."""
    edge = np.zeros((reach, *values.shape[1:]), values.dtype)
    maxima = np.concatenate([edge, values, edge])
    width = 1
    while width < 2 * reach + 1:
        step = min(width, 2 * reach + 1 - width)
        maxima = np.maximum(maxima[:-step], maxima[step:])
        width += step
    return maxima


def _stronger_neighbours(frames: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Count, for each peak, the higher ones within `_RANK_FRAMES`."""
    starts = np.searchsorted(frames, frames - _RANK_FRAMES)
    ends = np.searchsorted(frames, frames + _RANK_FRAMES, side="right")
    neighbours = starts[:, None] + np.arange((ends - starts).max(initial=0))  # (peaks, most neighbours)
    is_stronger = heights.take(neighbours, mode="clip") > heights[:, None]
    return np.count_nonzero(is_stronger & (neighbours < ends[:, None]), axis=1)

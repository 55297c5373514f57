"""The clip-length rule: a short recording is looped, and a long one is covered by windows."""

import math
from typing import Protocol

import numpy as np


class Frames(Protocol):
    """A recording's `(frames, bands)`: an array, or a stored clip that reads only the span asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> np.ndarray: ...


def looped(frames: Frames, start: int, length: int) -> np.ndarray:
    """Take frames, going round to the first after the last. Padding with silence would add a scene of its own.

    Args:
        frames: A recording's `(frames, bands)`.
        start: The first frame to take.
        length: How many frames to take.

    Returns:
        An array `(length, bands)`.

    Example:
        >>> looped(np.arange(3), start=1, length=5).tolist()
        [1, 2, 0, 1, 2]
    """
    total = len(frames)
    if start + length <= total:
        return frames[start : start + length]
    if start < total and length <= total:  # This avoids reading all of a long recording.
        return np.concatenate([frames[start:], frames[: start + length - total]])
    return frames[:].take(np.arange(start, start + length), axis=0, mode="wrap")


def window_starts(total: int, length: int) -> list[int]:
    """Spread the fewest windows that cover a recording evenly over it.

    Args:
        total: The number of frames in the recording.
        length: The number of frames in a window.

    Returns:
        The first frame of each window.

    Example:
        >>> window_starts(total=25, length=10)
        [0, 8, 15]
    """
    count = math.ceil(total / length)
    last_start = max(total - length, 0)
    return np.linspace(0, last_start, count).round().astype(int).tolist()


def frames_from(frames: np.ndarray, start: int, length: int) -> np.ndarray:
    """Return up to `length` frames from `start` on, or the last frame if rounding has put `start` after it."""
    start = min(start, len(frames) - 1)
    return frames[start : start + length]

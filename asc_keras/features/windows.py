"""The clip-length rule: loop what is short, cover what is long."""

import math
from typing import Protocol

import numpy as np


class Frames(Protocol):
    """A recording along time: an array, or a stored clip that reads only the span asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> np.ndarray: ...


def looped(frames: Frames, start: int, length: int) -> np.ndarray:
    """`length` frames from `start` on, going round again at the end. Silence would be a scene of its own."""
    if start + length <= len(frames):
        return frames[start : start + length]
    if start < len(frames) >= length:  # Without reading all of a long recording.
        return np.concatenate([frames[start:], frames[: start + length - len(frames)]])
    return frames[:].take(np.arange(start, start + length), axis=0, mode="wrap")


def window_starts(total: int, length: int) -> list[int]:
    """Where the fewest windows of `length` begin that cover `total` frames, evenly spread."""
    count = math.ceil(total / length)
    return np.linspace(0, max(total - length, 0), count).round().astype(int).tolist()

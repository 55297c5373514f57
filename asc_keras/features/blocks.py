"""Framing a recording that comes in blocks, with the same result as if it had come whole."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np


def emphasized(blocks: Iterable[np.ndarray], factor: float) -> Iterator[np.ndarray]:
    """Yield x[n + 1] - factor x[n], which is one sample shorter than the recording."""
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held[-1:], block])
        yield held[1:] - factor * held[:-1]


def padded(blocks: Iterable[np.ndarray], margin: int, mode: Literal["reflect", "constant"]) -> Iterator[np.ndarray]:
    """Yield the recording with `margin` samples added at both ends, as `np.pad` adds them."""
    reflected_samples = margin + 1
    held = np.empty(0, np.float32)
    margin_before = margin
    for block in blocks:
        # The first block must be long enough to reflect the start, and enough must be kept to reflect the end.
        if len(held) > 2 * reflected_samples:
            yield _with_margins(held[:-reflected_samples], margin_before, 0, mode)
            held = held[-reflected_samples:]
            margin_before = 0
        held = _appended(held, block)
    yield _with_margins(held, margin_before, margin, mode)


def framed(blocks: Iterable[np.ndarray], length: int, hop: int, *, with_rest: bool = False) -> Iterator[np.ndarray]:
    """Yield runs of frames, each run `(frames, length)`.

    Args:
        blocks: The recording's samples.
        length: The number of samples in a frame.
        hop: The number of samples from one frame to the next.
        with_rest: Add a last, shorter frame if samples would otherwise be left over. After a gap it may be empty.
    """
    held = np.empty(0, np.float32)
    gap = 0  # The samples to skip before the next frame, where the hop is longer than a frame.
    has_rest = False
    for block in blocks:
        if len(block) > 0:
            has_rest = True
        held = _appended(held, block[gap:])
        gap = max(gap - len(block), 0)
        if len(held) >= length:
            frames = _overlapping_frames(held, length, hop)
            yield frames
            next_start = len(frames) * hop
            last_end = next_start - hop + length
            has_rest = len(held) > last_end
            gap = max(next_start - len(held), 0)
            held = held[next_start:]
    if with_rest and has_rest:
        yield held[None]


def joined(runs: Iterable[np.ndarray], bands: int) -> np.ndarray:
    """Join runs of frames into float32 `(frames, bands)`. Unlike `np.concatenate`, this never holds them twice."""
    buffer = bytearray()
    for run in runs:
        buffer += np.ascontiguousarray(run, np.float32).data
    return np.frombuffer(buffer, np.float32).reshape(-1, bands)


def _overlapping_frames(samples: np.ndarray, length: int, hop: int) -> np.ndarray:
    """Do what `sliding_window_view` does, without its overhead, which counts on a live stream."""
    memory = np.ascontiguousarray(samples).data.toreadonly()
    shape = ((len(samples) - length) // hop + 1, length)
    return np.ndarray(shape, samples.dtype, memory, strides=(hop * samples.itemsize, samples.itemsize))


def _with_margins(samples: np.ndarray, before: int, after: int, mode: Literal["reflect", "constant"]) -> np.ndarray:
    """Do what `np.pad` does. Its own overhead is a tenth of the work on a live stream, so a plain case avoids it."""
    if mode != "reflect" or len(samples) <= max(before, after):
        return np.pad(samples, (before, after), mode)
    return np.concatenate([samples[before:0:-1], samples, samples[-2 : -2 - after : -1]])


def _appended(held: np.ndarray, block: np.ndarray) -> np.ndarray:
    return np.concatenate([held, block]) if len(held) else block

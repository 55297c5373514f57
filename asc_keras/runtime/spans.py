"""Cutting a recording into the windows of a timeline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from asc_keras.audio.mono import joined
from asc_keras.common.errors import InputError, argument
from asc_keras.runtime.spool import Spool

SHORTEST_SECONDS = 0.01
_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Span:
    """One window's samples, and the position of the first of them in the recording."""

    start: int
    samples: Spool


def window_and_hop(window: float, hop: float | None, sample_rate: int) -> tuple[int, int]:
    """Check a window and a hop in seconds, and return them in samples. Without a hop, the windows adjoin."""
    if hop is None:
        hop = window
    for name, seconds in (("window", window), ("hop", hop)):
        if not SHORTEST_SECONDS <= seconds <= _LONGEST_SECONDS:
            raise InputError(f"{argument(name)} is {seconds:g}; use {SHORTEST_SECONDS} to {_LONGEST_SECONDS} seconds")
    return round(window * sample_rate), round(hop * sample_rate)


def spans(blocks: Iterable[np.ndarray], length: int, hop: int) -> Iterator[Span]:
    """Yield a window of `length` samples every `hop` samples, each as soon as it is full.

    Where samples are left over, a last window ends with the recording. It is shorter than the others only if the
    recording is, or if the hop leaves gaps.
    """
    start = 0
    previous, current = Spool(), Spool()
    samples_to_skip = 0
    has_new_samples = False
    for block in blocks:
        while len(block) > samples_to_skip:
            piece_end = samples_to_skip + length - len(current)
            current.append(block[samples_to_skip:piece_end])
            block = block[piece_end:]
            samples_to_skip = 0
            has_new_samples = True
            if len(current) == length:
                yield Span(start, current)
                start += hop
                previous, current = current, Spool(current.blocks(hop))
                samples_to_skip = max(hop - length, 0)
                has_new_samples = False
        samples_to_skip -= len(block)

    if not has_new_samples:
        return
    if hop > length or not len(previous):
        yield Span(start, current)
    else:
        missing = length - len(current)
        yield Span(start - missing, Spool(chain(previous.blocks(hop - missing, hop), current.blocks())))


def pieces(blocks: Iterable[np.ndarray], first_length: int, length: int) -> Iterator[np.ndarray]:
    """Cut the samples into a first piece, pieces of `length`, and any rest. Each comes as soon as it is full."""
    parts: list[np.ndarray] = []
    missing = first_length
    for block in blocks:
        while len(block) >= missing:
            yield joined([*parts, block[:missing]])
            block = block[missing:]
            parts = []
            missing = length
        if len(block):
            parts.append(block)
            missing -= len(block)
    if parts:
        yield joined(parts)


def span_bounds(total: int, length: int, hop: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each window that `spans` would cut from a recording of `total` samples."""
    for start in range(0, total, hop):
        end = min(start + length, total)
        if hop <= length:
            yield max(end - length, 0), end
        else:
            yield start, end
        if end == total:
            return

"""Cutting a recording into the windows of a timeline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asc_keras.common.errors import InputError
from asc_keras.features.blocks import framed

_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.01, 3600


@dataclass(frozen=True)
class Span:
    start: int
    samples: np.ndarray


def spans(blocks: Iterable[np.ndarray], rate: int, window_seconds: float, hop_seconds: float | None) -> Iterator[Span]:
    """A window every hop. Where audio is left over, a last window ends with the recording."""
    hop_seconds = window_seconds if hop_seconds is None else hop_seconds
    for name, seconds in (("window", window_seconds), ("hop", hop_seconds)):
        if not _SHORTEST_SECONDS <= seconds <= _LONGEST_SECONDS:
            raise InputError(f"--{name} is {seconds:g}; use {_SHORTEST_SECONDS} to {_LONGEST_SECONDS} seconds")
    return _spans(blocks, round(window_seconds * rate), round(hop_seconds * rate))


def _spans(blocks: Iterable[np.ndarray], length: int, hop: int) -> Iterator[Span]:
    start, previous = 0, np.empty(0, np.float32)
    for run in framed(blocks, length, hop, with_rest=True):
        for window in run:
            borrowed = min(length - len(window), hop, len(previous)) if hop <= length else 0
            if len(window) or borrowed:
                yield Span(start - borrowed, np.concatenate([previous[hop - borrowed : hop], window]))
            start, previous = start + hop, window

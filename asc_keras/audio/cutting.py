"""Cutting stretches out of a recording while it is decoded once."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from asc_keras.audio.decoding import MAX_HOURS, stream
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike

# A label's end is often rounded, or dragged a little past the end of the recording.
_ALLOWED_OVERRUN_SECONDS = 1.0


def stretches(
    path: PathLike, sample_rate: int, spans: Iterable[tuple[float, float]]
) -> Iterator[tuple[int, np.ndarray]]:
    """Decode a recording once, and yield each stretch of it as soon as it is complete.

    Only unfinished stretches are held in memory, so the recording may be of any length.

    Args:
        path: The recording.
        sample_rate: The rate of the result, in Hz.
        spans: `(start, end)` in seconds, in any order. They may overlap. NaN stands for the recording's own start or
            end. An end up to 1 s past the recording's is taken to mean its end.

    Yields:
        The position of a span in `spans`, and its float32 `(samples,)`. They are the same samples as in `load`.

    Raises:
        InputError: If the file cannot be read, or a span is empty or lies outside the recording.

    Example:
        >>> [(index, len(samples)) for index, samples in stretches("street.wav", 16000, [(0, 0.25), (0.5, 1)])]
        [(0, 4000), (1, 8000)]
    """
    bounds = [_in_samples(path, start, end, sample_rate) for start, end in spans]
    if not bounds:
        return
    waiting = deque(sorted(range(len(bounds)), key=bounds.__getitem__))
    unfinished: dict[int, list[np.ndarray]] = {}
    runs_to_the_end = any(last == math.inf for _, last in bounds)

    block_end = 0
    for block in stream(path, sample_rate, max_hours=MAX_HOURS if runs_to_the_end else math.inf):
        block_start, block_end = block_end, block_end + len(block)
        while waiting and bounds[waiting[0]][0] < block_end:
            unfinished[waiting.popleft()] = []
        for index in list(unfinished):
            first, last = bounds[index]
            piece = slice(max(first - block_start, 0), int(min(last, block_end)) - block_start)
            unfinished[index].append(block[piece])
            if last <= block_end:
                yield index, np.concatenate(unfinished.pop(index))
        if not waiting and not unfinished:
            return

    latest_end = block_end + _ALLOWED_OVERRUN_SECONDS * sample_rate
    for index in [*unfinished, *waiting]:
        first, last = bounds[index]
        if first >= block_end or latest_end < last < math.inf:
            raise InputError(
                f"{path}: is {block_end / sample_rate:g} s long, but has a stretch from {first / sample_rate:g} "
                f"to {last / sample_rate:g} s; give times in seconds from the start of the file"
            )
        yield index, np.concatenate(unfinished.pop(index))


def _in_samples(path: PathLike, start: float, end: float, sample_rate: int) -> tuple[int, float]:
    """Return a span's first sample and the one after its last, which is infinite for the recording's end."""
    if math.isnan(start):
        start = 0
    if math.isnan(end):
        end = math.inf
    if not 0 <= start < end:
        raise InputError(f"{path}: has a stretch from {start:g} to {end:g} s; start at 0 or later, and before the end")
    first = round(start * sample_rate)
    if end == math.inf:
        return first, math.inf
    if end - start > MAX_HOURS * 3600:
        raise InputError(f"{path}: has a stretch of over {MAX_HOURS} hours; give times in seconds")
    return first, max(round(end * sample_rate), first + 1)

"""Finding the silences in a recording, so that no window of its segments reaches into one."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

import numpy as np

from asc_keras.audio.meter import SILENT_RANGE

_STEP_SECONDS = 0.01  # Silence is judged in steps of this length.


class Stretch:
    """A gap, or the sound between two gaps.

    Attributes:
        is_gap: Which of the two it is.
        start: Where it starts, in samples.
        end: Where those of its samples end that `blocks` has yielded so far.
    """

    def __init__(self, is_gap: bool, start: int, runs: Iterator[tuple[bool, np.ndarray]]) -> None:
        self.is_gap = is_gap
        self.start = start
        self.end = start
        self._runs = runs

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield its samples as they arrive."""
        for _, samples in self._runs:
            self.end += len(samples)
            yield samples


def split_at_gaps(blocks: Iterable[np.ndarray], sample_rate: int, shortest_gap: int) -> Iterator[Stretch]:
    """Yield a recording's stretches. Each must be read to its end before the next is taken.

    Args:
        blocks: Its mono samples.
        sample_rate: Their rate, in Hz.
        shortest_gap: A silence of fewer samples counts as part of the sound around it.
    """
    step = max(round(_STEP_SECONDS * sample_rate), 2)
    runs = _bridging_short_silences(_runs(blocks, step), shortest_gap)
    position = 0
    for is_gap, group in groupby(runs, key=lambda run: run[0]):
        stretch = Stretch(is_gap, position, group)
        yield stretch
        position = stretch.end


def _runs(blocks: Iterable[np.ndarray], step: int) -> Iterator[tuple[bool, np.ndarray]]:
    """Yield all the samples, in runs that are silent in every step or in none, each with whether it is silent."""
    rest = np.empty(0, np.float32)
    for block in blocks:
        samples = np.concatenate([rest, block])
        step_count = len(samples) // step
        rest = samples[step_count * step :]
        if step_count == 0:
            continue
        steps = samples[: step_count * step].reshape(step_count, step)
        is_silent = np.ptp(steps, axis=1) <= SILENT_RANGE
        changes = np.flatnonzero(is_silent[1:] != is_silent[:-1]) + 1
        for first, stop in pairwise([0, *changes, step_count]):
            yield bool(is_silent[first]), steps[first:stop].ravel()
    if len(rest):
        yield bool(np.ptp(rest) <= SILENT_RANGE), rest


def _bridging_short_silences(
    runs: Iterable[tuple[bool, np.ndarray]], shortest_gap: int
) -> Iterator[tuple[bool, np.ndarray]]:
    """Yield the runs with whether each lies in a gap. A silence waits here until that is known."""
    waiting = []
    silent_samples = 0
    for is_silent, samples in runs:
        waiting.append(samples)
        silent_samples = silent_samples + len(samples) if is_silent else 0
        is_gap = silent_samples >= shortest_gap
        if is_gap or not is_silent:
            for run in waiting:
                yield is_gap, run
            waiting = []
    for run in waiting:
        yield False, run

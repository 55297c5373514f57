"""Recognising clips that were recorded or amplified too loud, so that their peaks are cut off."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from asc_keras import audio
from asc_keras.common.parallel import map_on_all_cores, results_or_raise

_LEAST_PEAK = 0.1  # Far quieter sound has so few levels that its peaks are flat anyway.
_TOP = 0.99  # As shares of the peak.
_NEAR_TOP = 0.9
_LEAST_FLAT_SHARE = 0.001


def are_clipped(clips: pd.DataFrame) -> np.ndarray:
    """Return a bool for each row of a table of clips. Each file is decoded once, at its own sample rate."""
    spans = clips[["start", "end"]].to_numpy().tolist()
    rows_by_file = clips.groupby("filename").indices
    jobs = [(str(filename), [spans[row] for row in rows]) for filename, rows in rows_by_file.items()]
    results = results_or_raise(map_on_all_cores("measuring peaks", _check_recording, jobs, "processes"))
    clipped = np.zeros(len(clips), bool)
    for rows, of_file in zip(rows_by_file.values(), results, strict=True):
        clipped[rows] = of_file
    return clipped


def is_clipped(blocks: Iterable[np.ndarray]) -> bool:
    """Return whether samples pile up in flat runs at their peak, also if that was later made quieter.

    A loud wave that is whole, even a sine at full scale, has more samples just below its peak than at it.

    Example:
        >>> wave = np.sin(np.arange(16000) / 20)
        >>> is_clipped([wave]), is_clipped([0.5 * np.clip(2 * wave, -1, 1)])
        (False, True)
    """
    total = flat = 0
    for block in blocks:
        total += len(block)
        levels = np.abs(block)
        peak = min(levels.max(), 1.0)  # A lossy codec overshoots full scale where the sound was clipped.
        if peak < _LEAST_PEAK:
            continue
        is_top = levels >= _TOP * peak
        top = np.count_nonzero(is_top)
        just_below = np.count_nonzero(levels >= _NEAR_TOP * peak) - top
        if top > just_below:
            sides = np.sign(block) * is_top
            flat += np.count_nonzero(np.abs(sides[:-2] + sides[1:-1] + sides[2:]) == 3)
    return bool(flat > _LEAST_FLAT_SHARE * total)


def _check_recording(job: tuple[str, list[tuple[float, float]]]) -> list[bool]:
    filename, spans = job
    sample_rate = audio.describe(filename).sample_rate
    first_start, _ = spans[0]
    if len(spans) == 1 and math.isnan(first_start):  # A whole file may be long, so it is never held at once.
        return [is_clipped(audio.stream(filename, sample_rate))]
    found = {index: is_clipped([samples]) for index, samples in audio.stretches(filename, sample_rate, spans)}
    return [found[index] for index in range(len(spans))]

"""Recognising clips that were recorded or amplified too loud, so that their peaks are cut off."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from asc_keras import audio
from asc_keras.common.parallel import map_on_all_cores, results_or_raise

_FULL_SCALE = 0.9999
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
    """Return whether over 0.1% of the samples lie in flat peaks, at full scale or after being made quieter.

    Example:
        >>> wave = np.sin(np.arange(16000) / 10)
        >>> is_clipped([wave]), is_clipped([0.5 * np.clip(2 * wave, -1, 1)])
        (False, True)
    """
    total = flat = 0
    for block in blocks:
        total += len(block)
        ceiling = _ceiling(block)
        for is_at_peak in (block >= ceiling, block <= -ceiling):
            are_three_in_a_row = is_at_peak[:-2] & is_at_peak[1:-1] & is_at_peak[2:]
            flat += int(np.count_nonzero(are_three_in_a_row))
    return flat > _LEAST_FLAT_SHARE * total


def _ceiling(samples: np.ndarray) -> float:
    """Return the level at which samples pile up, or full scale if they do not.

    A loud wave that is whole, even a sine, has more samples just below its peak than at it.
    """
    levels = np.abs(samples)
    peak = min(float(levels.max()), 1.0)  # A lossy codec overshoots full scale where the sound was clipped.
    at_top = np.count_nonzero(levels >= _TOP * peak)
    just_below = np.count_nonzero(levels >= _NEAR_TOP * peak) - at_top
    if peak >= _LEAST_PEAK and at_top > just_below:
        return _TOP * peak
    return _FULL_SCALE


def _check_recording(job: tuple[str, list[tuple[float, float]]]) -> list[bool]:
    filename, spans = job
    sample_rate = audio.describe(filename).sample_rate
    first_start, _ = spans[0]
    if len(spans) == 1 and math.isnan(first_start):  # A whole file may be long, so it is never held at once.
        return [is_clipped(audio.stream(filename, sample_rate))]
    found = {index: is_clipped([samples]) for index, samples in audio.stretches(filename, sample_rate, spans)}
    return [found[index] for index in range(len(spans))]

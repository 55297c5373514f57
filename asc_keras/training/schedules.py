"""Schedules by name: `schedule(epoch, epochs, learning_rate, **options)`, the rate at a fractional epoch.

In each, `epoch` runs from 0 to `epochs`, the length of the run, and `learning_rate` is the highest rate.
"""

import math

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from asc_keras.common.registry import Registry
from asc_keras.common.settings import Share

SCHEDULES: Registry[float] = Registry("schedule", supplied=3)


@SCHEDULES.register("constant")
def constant(epoch: float, epochs: int, learning_rate: float) -> float:
    """Return `learning_rate` at every `epoch`, whatever the number of `epochs`."""
    return learning_rate


@SCHEDULES.register("cosine")
def cosine(epoch: float, epochs: int, learning_rate: float, *, warmup_epochs: NonNegativeFloat = 0.0) -> float:
    """Return the rate on a straight rise, which is followed by half a cosine down to zero.

    Args:
        epoch: From 0 to `epochs`, with its fraction.
        epochs: The length of the run.
        learning_rate: The highest rate.
        warmup_epochs: The length of the rise, which takes half the run at most.

    Example:
        >>> [round(cosine(epoch, 10, 0.1, warmup_epochs=2), 3) for epoch in (0, 1, 2, 6, 10)]
        [0.0, 0.05, 0.1, 0.05, 0.0]
    """
    warmup = min(warmup_epochs, epochs / 2)
    if epoch < warmup:
        return learning_rate * epoch / warmup
    return learning_rate * _half_cosine((epoch - warmup) / (epochs - warmup))


@SCHEDULES.register("cosine_restarts")
def cosine_restarts(
    epoch: float,
    epochs: int,
    learning_rate: float,
    *,
    min_learning_rate: NonNegativeFloat = 1e-5,
    first_cycle_epochs: PositiveInt = 2,
    restart_factor: PositiveFloat = 0.9,
) -> float:
    """Return the rate in cosine cycles that double in length.

    The defaults restart at epochs 2, 6, 14, 30, 62 and 126. The last cycle ends with the run, and is never
    shorter than the one before it: a late restart would only undo what was learnt.

    Args:
        epoch: From 0 to `epochs`, with its fraction.
        epochs: The length of the run.
        learning_rate: The rate at which the first cycle starts.
        min_learning_rate: The rate at which it ends.
        first_cycle_epochs: Its length.
        restart_factor: Each restart multiplies both rates by this.
    """
    start = 0
    length = first_cycle_epochs
    scale = 1.0
    while start + 2 * length <= epochs and epoch >= start + length:
        start += length
        length *= 2
        scale *= restart_factor
    is_last_cycle = start + 2 * length > epochs
    if is_last_cycle:
        length = epochs - start
    lowest = min(min_learning_rate, learning_rate)
    return scale * (lowest + (learning_rate - lowest) * _half_cosine((epoch - start) / length))


@SCHEDULES.register("trapezoid")
def trapezoid(
    epoch: float,
    epochs: int,
    learning_rate: float,
    *,
    rise: Share = 14 / 150,
    hold: Share = 36 / 150,
    fall: Share = 84 / 150,
    final_factor: Share = 0.005,
) -> float:
    """Return the rate on a bell-shaped rise, a hold and a straight fall.

    Args:
        epoch: From 0 to `epochs`, with its fraction.
        epochs: The length of the run.
        learning_rate: The rate that is held.
        rise, hold, fall: The share of the run that each takes.
        final_factor: The share of `learning_rate` at which the fall ends, and the rate then stays.
    """
    progress = epoch / epochs
    if progress < rise:
        return learning_rate * math.exp(-5 * (1 - progress / rise) ** 2)
    return learning_rate * float(np.interp(progress, [rise + hold, rise + hold + fall], [1, final_factor]))


def _half_cosine(progress: float) -> float:
    """Fall from 1 to 0 as `progress` goes from 0 to 1."""
    return (1 + math.cos(math.pi * progress)) / 2

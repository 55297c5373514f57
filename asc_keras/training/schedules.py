"""Schedules by name: `schedule(epoch, epochs, learning_rate, **options)`, the rate at a fractional epoch."""

import math

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from asc_keras.common.registry import Registry
from asc_keras.common.settings import Share

SCHEDULES: Registry[float] = Registry("schedule", supplied=3)


@SCHEDULES.register("constant")
def constant(epoch: float, epochs: int, learning_rate: float) -> float:
    """The same rate throughout."""
    return learning_rate


@SCHEDULES.register("cosine")
def cosine(epoch: float, epochs: int, learning_rate: float, *, warmup_epochs: NonNegativeFloat = 0.0) -> float:
    """A straight rise over `warmup_epochs` (half the run at most), then half a cosine down to zero."""
    warmup = min(warmup_epochs, epochs / 2)
    if epoch < warmup:
        return learning_rate * epoch / warmup
    return learning_rate * _falling((epoch - warmup) / (epochs - warmup))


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
    """Cosine cycles that double in length. Each restart multiplies both bounds by `restart_factor`.

    The defaults restart at epochs 2, 6, 14, 30, 62 and 126. The last cycle ends with the run, and is never
    shorter than the one before it: a late restart would only undo what was learnt.
    """
    start, length, scale = 0, first_cycle_epochs, 1.0
    while start + 2 * length <= epochs:
        if epoch < start + length:
            break
        start, length, scale = start + length, 2 * length, scale * restart_factor
    else:
        length = epochs - start
    lowest = min(min_learning_rate, learning_rate)
    return scale * (lowest + (learning_rate - lowest) * _falling((epoch - start) / length))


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
    """A bell-shaped rise, a hold and a straight fall to `final_factor`, each for a share of the run."""
    progress = epoch / epochs
    if progress < rise:
        return learning_rate * math.exp(-5 * (1 - progress / rise) ** 2)
    return learning_rate * float(np.interp(progress, [rise + hold, rise + hold + fall], [1, final_factor]))


def _falling(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2

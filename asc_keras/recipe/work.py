"""How many epochs a run trains for, when its settings leave that to the data."""

import math

from asc_keras.config.schema import Training
from asc_keras.pipeline import TrainingBatches

_EFFORTS = {"quick": 0.1, "normal": 1.0, "thorough": 4.0}
_MOST_EXTENSION = 3


def planned_epochs(settings: Training, batches: TrainingBatches) -> int:
    """Return `training.epochs` if it is set, and otherwise the number that suits the amount of training audio.

    Past `work.up_to_minutes`, eight times the audio gets half the epochs, and so four times the work.
    Little audio gets more epochs, as far as `work.least_minutes` asks for them.
    """
    if settings.epochs is not None:
        return settings.epochs
    minutes = batches.examples_per_epoch * batches.clips.clip_seconds / 60
    work = settings.work
    scaled_epochs = work.epochs * min(work.up_to_minutes / minutes, 1) ** (1 / 3)
    least_epochs = min(work.least_minutes / minutes, _MOST_EXTENSION * work.epochs)
    epochs = math.ceil(max(scaled_epochs, least_epochs) * _EFFORTS[settings.effort])
    return 2 if epochs == 1 and settings.calibrate else epochs  # Calibration has two cycles.

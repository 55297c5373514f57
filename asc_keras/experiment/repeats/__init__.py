"""Several runs under one summary: folds, seeds and sweeps. Start reading at `run_repeats` and `run_sweep`."""

from asc_keras.experiment.repeats.folds_and_seeds import run_repeats
from asc_keras.experiment.repeats.plans import Repeats
from asc_keras.experiment.repeats.sweeps import run_sweep

__all__ = ["Repeats", "run_repeats", "run_sweep"]

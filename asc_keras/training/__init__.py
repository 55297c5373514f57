"""Losses, optimisers, schedules, compression and the training loop."""

from asc_keras.training.distillation import Distillation
from asc_keras.training.hardware import Hardware
from asc_keras.training.learner import Recipe
from asc_keras.training.loop import Trained, assist, train
from asc_keras.training.losses import LOSSES, cross_entropy, focal
from asc_keras.training.normalization import SettleStatistics, settle_statistics
from asc_keras.training.optimizers import OPTIMIZERS
from asc_keras.training.pruning import MagnitudePruning, prune
from asc_keras.training.quantization import QuantizationAware, round_kernels
from asc_keras.training.schedules import SCHEDULES, constant, cosine, cosine_restarts, trapezoid

__all__ = [
    "LOSSES",
    "OPTIMIZERS",
    "SCHEDULES",
    "Distillation",
    "Hardware",
    "MagnitudePruning",
    "QuantizationAware",
    "Recipe",
    "SettleStatistics",
    "Trained",
    "assist",
    "constant",
    "cosine",
    "cosine_restarts",
    "cross_entropy",
    "focal",
    "prune",
    "round_kernels",
    "settle_statistics",
    "train",
    "trapezoid",
]

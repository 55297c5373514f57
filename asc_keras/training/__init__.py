"""The training loop with its hooks, and the losses, optimisers and schedules that it uses."""

from asc_keras.training.calibration.hook import Calibration
from asc_keras.training.checkpoint import read_history
from asc_keras.training.hardware import Hardware
from asc_keras.training.hooks.announcement import TimeAnnouncement
from asc_keras.training.hooks.base import CALLBACKS, Hook
from asc_keras.training.hooks.distillation import Distillation
from asc_keras.training.hooks.early_stopping import early_stopping
from asc_keras.training.hooks.hook_list import check_callbacks
from asc_keras.training.hooks.pruning import MagnitudePruning, prune
from asc_keras.training.hooks.quantization import QuantizationAware, QuantizationAwareTraining, round_kernels
from asc_keras.training.hooks.tensorboard import TensorBoardLog
from asc_keras.training.loop import assist, train
from asc_keras.training.losses import LOSSES, cross_entropy, focal
from asc_keras.training.memory import check_memory
from asc_keras.training.muon import muon
from asc_keras.training.normalization import SettleStatistics, settle_statistics
from asc_keras.training.optimizers import OPTIMIZERS
from asc_keras.training.random_state import keeping_random_state
from asc_keras.training.recipe import Recipe, Trained
from asc_keras.training.schedules import SCHEDULES, constant, cosine, cosine_restarts, trapezoid
from asc_keras.training.transfer.student import TaughtByYamnet
from asc_keras.training.transfer.whole import FittedYamnetHead

__all__ = [
    "CALLBACKS",
    "LOSSES",
    "OPTIMIZERS",
    "SCHEDULES",
    "Calibration",
    "Distillation",
    "FittedYamnetHead",
    "Hardware",
    "Hook",
    "MagnitudePruning",
    "QuantizationAware",
    "QuantizationAwareTraining",
    "Recipe",
    "SettleStatistics",
    "TaughtByYamnet",
    "TensorBoardLog",
    "TimeAnnouncement",
    "Trained",
    "assist",
    "check_callbacks",
    "check_memory",
    "constant",
    "cosine",
    "cosine_restarts",
    "cross_entropy",
    "early_stopping",
    "focal",
    "keeping_random_state",
    "muon",
    "prune",
    "read_history",
    "round_kernels",
    "settle_statistics",
    "train",
    "trapezoid",
]

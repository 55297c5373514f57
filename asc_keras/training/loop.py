"""The training loop. Keras' own `fit` fails on several hosts, and cannot resume exactly."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import pandas as pd

from asc_keras.common.errors import error_context
from asc_keras.common.messages import logger
from asc_keras.common.progress import progress_bar
from asc_keras.common.tables import write_table
from asc_keras.evaluation import Scores
from asc_keras.pipeline import TrainingBatches
from asc_keras.training.checkpoint import Checkpoint
from asc_keras.training.hardware import Hardware, dtype_policy
from asc_keras.training.learner import Learner, Recipe
from asc_keras.training.normalization import StatisticsSettler
from asc_keras.training.quantization import round_kernels
from asc_keras.training.tensorboard import log_epoch

CHECKPOINT, HISTORY = "checkpoint.npz", "history.csv"


@dataclass(frozen=True)
class Trained:
    """A float32 model with settled statistics, and the epoch that its weights are from."""

    model: keras.Model
    epoch: int


def train(
    recipe: Recipe,
    batches: TrainingBatches,
    folder: Path,
    hardware: Hardware,
    validator: Callable[[keras.Model], Callable[[], Scores]] | None = None,
) -> Trained:
    """Train, or go on from the checkpoint in `folder`, which also gets `history.csv`. Other hosts call `assist`.

    Args:
        validator: Given a model, returns a function that scores its present weights. With one, the epoch
            with the lowest macro log loss ships; without, the last.

    Raises:
        CheckFailed: If the loss stops being finite. The last good checkpoint stays.
    """
    checkpoint = folder / CHECKPOINT
    with error_context(checkpoint):
        state = Checkpoint.from_bytes(hardware.from_chief(checkpoint.read_bytes() if checkpoint.exists() else b""))
    if done := len(state.history):
        logger.info(f"resuming after epoch {done}")
    learner = Learner(recipe, batches, hardware, state)
    copy = _SettledCopy(recipe, batches)
    validate = validator and validator(copy.model)
    steps = batches.steps_per_epoch
    with (
        hardware.tuned(),
        progress_bar("training", total=recipe.epochs * steps, initial=done * steps, unit="step") as progress,
    ):
        for epoch in range(done, recipe.epochs):
            row = learner.run_epoch(epoch, progress.update)
            state.history.append(row)
            is_pruned = not recipe.pruning or recipe.pruning.step > recipe.pruning.end_step
            if validate and is_pruned and (recipe.epochs - 1 - epoch) % recipe.validate_every == 0:
                copy.follow(learner.model)
                scores = validate()
                row |= {"validation_loss": scores["macro_log_loss"], "validation_accuracy": scores["accuracy"]}
                if _best_epoch(state) == epoch + 1:
                    state.best_weights = copy.model.get_weights()
            state.variables = [variable.numpy() for variable in learner.variables]
            state.save(checkpoint)
            write_table(folder / HISTORY, pd.DataFrame(state.history))
            if recipe.tensorboard:
                log_epoch(folder / "tensorboard", row)
            progress.set_postfix(epoch=epoch + 1, loss=row["loss"], accuracy=row["accuracy"], refresh=False)
        if validate:
            copy.model.set_weights(state.best_weights)
        else:
            copy.follow(learner.model)
    write_table(folder / HISTORY, pd.DataFrame(state.history))  # In case a kill fell between the two writes.
    return Trained(copy.model, _best_epoch(state) if validate else recipe.epochs)


def assist(recipe: Recipe, batches: TrainingBatches, hardware: Hardware) -> None:
    """Take this host's share of the chief's `train`, and write nothing."""
    state = Checkpoint.from_bytes(hardware.from_chief(b""))
    learner = Learner(recipe, batches, hardware, state)
    with hardware.tuned():
        for epoch in range(len(state.history), recipe.epochs):
            learner.run_epoch(epoch)


def _best_epoch(state: Checkpoint) -> int:
    return int(min(state.history, key=lambda row: row.get("validation_loss", math.inf))["epoch"])


class _SettledCopy:
    """The model as it is tested and shipped. Being a copy, it leaves training as it would have been."""

    def __init__(self, recipe: Recipe, batches: TrainingBatches) -> None:
        with dtype_policy("float32"):
            self.model = recipe.build()
        self._settle = StatisticsSettler(self.model)
        self._batches = batches
        self._is_quantization_aware = recipe.quantization_aware

    def follow(self, learner: keras.Model) -> None:
        for own, learnt in zip(self.model.variables, learner.variables, strict=True):  # Dropout's seeds too.
            own.assign(learnt.numpy())
        if self._is_quantization_aware:  # Its statistics were frozen, and the weights rely on them.
            round_kernels(self.model)
            return
        self._settle(self._batches.plain_features())

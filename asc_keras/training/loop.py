"""The training loop. Keras' own `fit` fails on several hosts, and cannot resume exactly."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.common.progress import bar, note
from asc_keras.common.tables import write_table
from asc_keras.evaluation import Scores
from asc_keras.pipeline import TrainingBatches
from asc_keras.training.checkpoint import Checkpoint
from asc_keras.training.hardware import Hardware, dtype_policy
from asc_keras.training.normalization import StatisticsSettler
from asc_keras.training.step import Loss, training_step
from asc_keras.training.tensorboard import log_epoch

CHECKPOINT, HISTORY = "checkpoint.npz", "history.csv"

_SETTLING_EXAMPLES = 1024


@dataclass(frozen=True)
class Recipe:
    """What to train, and how.

    Attributes:
        build: Makes the model afresh.
        learning_rate: The rate at a fractional epoch.
        validate_every: Counted back from the last epoch.
    """

    build: Callable[[], keras.Model]
    loss: Loss
    optimizer: Callable[[], keras.Optimizer]
    learning_rate: Callable[[float], float]
    epochs: int
    seed: int = 0
    validate_every: int = 1
    tensorboard: bool = False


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
    """Train, or go on from the checkpoint in `folder`, which also gets `history.csv`.

    Args:
        validator: Given a model, returns a function that scores its present weights. With one, the epoch
            with the lowest macro log loss ships; without, the last.

    Raises:
        CheckFailed: If the loss stops being finite. The last good checkpoint stays.
    """
    learner = _Learner(recipe, batches, hardware)
    copy = _SettledCopy(recipe, batches)
    validate = validator and validator(copy.model)
    state = learner.resume(folder / CHECKPOINT)
    done, steps = len(state.history), batches.steps_per_epoch
    with (
        hardware.tuned(),
        bar("training", total=recipe.epochs * steps, initial=done * steps, unit="step") as progress,
    ):
        for epoch in range(done, recipe.epochs):
            row = learner.run_epoch(epoch, progress.update)
            if validate and (recipe.epochs - 1 - epoch) % recipe.validate_every == 0:
                copy.follow(learner.model)
                scores = validate()
                row |= {
                    "validation_loss": scores["macro_log_loss"],
                    "validation_accuracy": scores["accuracy"],
                }
            state.history.append(row)
            if "validation_loss" in row and _best_epoch(state) == epoch + 1:
                state.best_weights = copy.model.get_weights()
            state.variables = [variable.numpy() for variable in learner.variables]
            state.save(folder / CHECKPOINT)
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


def _best_epoch(state: Checkpoint) -> int:
    return int(min(state.history, key=lambda row: row.get("validation_loss", math.inf))["epoch"])


class _Learner:
    """The model in training, with its optimiser and its place in the batches."""

    def __init__(self, recipe: Recipe, batches: TrainingBatches, hardware: Hardware) -> None:
        self._recipe, self._batches, self._strategy = recipe, batches, hardware.strategy
        keras.utils.set_random_seed(recipe.seed)
        with hardware.building():
            self.model = recipe.build()
            optimizer = recipe.optimizer()
            optimizer.build(self.model.trainable_weights)
        self.variables = [*self.model.variables, *optimizer.variables]
        self._step = training_step(self.model, optimizer, recipe.loss, hardware.strategy)

    def resume(self, path: Path) -> Checkpoint:
        state = Checkpoint()
        if path.exists():
            state = Checkpoint.load(path)
            if [each.shape for each in state.variables] != [tuple(each.shape) for each in self.variables]:
                raise InputError(f"{path}: belongs to another model; choose another --out")
            for variable, value in zip(self.variables, state.variables, strict=True):
                variable.assign(value)
            note(f"resuming after epoch {len(state.history)}")
        dataset = self._batches.dataset(len(state.history), details=True)
        self._iterator = iter(self._strategy.experimental_distribute_dataset(dataset))
        return state

    def run_epoch(self, epoch: int, after_step: Callable[[], object]) -> dict[str, float]:
        started = time.perf_counter()
        steps = self._batches.steps_per_epoch
        rates = [self._recipe.learning_rate(epoch + step / steps) for step in range(steps)]
        totals = np.zeros(2)
        for rate in rates:
            totals += self._step(self._iterator, tf.constant(rate, tf.float32)).numpy()
            after_step()
            if not math.isfinite(totals[0]):
                break
        if not (math.isfinite(totals[0]) and all(np.isfinite(each).all() for each in self.model.get_weights())):
            raise CheckFailed(f"training diverged in epoch {epoch + 1}; lower training.learning_rate")
        loss, accuracy = (totals / self._batches.examples_per_epoch).tolist()
        seconds = round(time.perf_counter() - started, 3)
        return {
            "epoch": epoch + 1,
            "learning_rate": rates[0],
            "loss": loss,
            "accuracy": accuracy,
            "seconds": seconds,
        }


class _SettledCopy:
    """The model as it is tested and shipped. Being a copy, it leaves training as it would have been."""

    def __init__(self, recipe: Recipe, batches: TrainingBatches) -> None:
        with dtype_policy("float32"):
            self.model = recipe.build()
        self._settle = StatisticsSettler(self.model)
        self._batches = batches

    def follow(self, learner: keras.Model) -> None:
        for own, learnt in zip(self.model.variables, learner.variables, strict=True):  # Dropout's seeds too.
            own.assign(learnt.numpy())
        share = min(_SETTLING_EXAMPLES / self._batches.examples_per_epoch, 1)
        steps = range(math.ceil(share * self._batches.steps_per_epoch))
        self._settle(self._batches.batch(step, augment=False).features for step in steps)

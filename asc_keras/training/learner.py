"""A model in training."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.pipeline import TrainingBatches
from asc_keras.training.checkpoint import Checkpoint
from asc_keras.training.distillation import Distillation
from asc_keras.training.hardware import Hardware
from asc_keras.training.pruning import MagnitudePruning
from asc_keras.training.quantization import QuantizationAware
from asc_keras.training.step import Loss, training_step


@dataclass(frozen=True)
class Recipe:
    """What to train, and how.

    Attributes:
        build: Makes the model afresh.
        learning_rate: The rate at a fractional epoch.
        validate_every: Counted back from the last epoch.
        distillation: Needs batches with `soft_targets`.
        quantization_aware: Needs `build` to give a trained model.
    """

    build: Callable[[], keras.Model]
    loss: Loss
    optimizer: Callable[[], keras.Optimizer]
    learning_rate: Callable[[float], float]
    epochs: int
    seed: int = 0
    validate_every: int = 1
    tensorboard: bool = False
    distillation: Distillation | None = None
    pruning: MagnitudePruning | None = None
    quantization_aware: bool = False


class Learner:
    """The model with its optimiser and its place in the batches, as a checkpoint left them."""

    def __init__(self, recipe: Recipe, batches: TrainingBatches, hardware: Hardware, state: Checkpoint) -> None:
        if batches.examples_per_epoch // batches.steps_per_epoch < hardware.replicas:
            raise InputError(f"training.batch_size leaves one of {hardware.replicas} devices no example; raise it")
        self._recipe, self._batches, self._hardware = recipe, batches, hardware
        keras.utils.set_random_seed(recipe.seed)
        with hardware.building():
            self.model = recipe.build()
            trained = QuantizationAware(self.model) if recipe.quantization_aware else self.model
            optimizer = recipe.optimizer()
            optimizer.build(self.model.trainable_weights)
        self.variables = [*trained.variables, *optimizer.variables]
        if state.variables:
            if [each.shape for each in state.variables] != [tuple(each.shape) for each in self.variables]:
                raise InputError("the run's checkpoint belongs to another model; choose another --out")
            for variable, value in zip(self.variables, state.variables, strict=True):
                variable.assign(value)
        self._step = training_step(trained, optimizer, recipe.loss, recipe.distillation, hardware)
        if recipe.pruning:
            recipe.pruning.set_model(self.model)
            recipe.pruning.on_train_begin()
            recipe.pruning.step = len(state.history) * batches.steps_per_epoch
        self._iterator = iter(
            hardware.strategy.distribute_datasets_from_function(lambda host: self._shares(host, len(state.history)))
        )

    def run_epoch(self, epoch: int, after_step: Callable[[], object] = lambda: None) -> dict[str, float]:
        """Train for the next epoch, whose number from 0 is `epoch`, and give its row of the history."""
        started, steps = time.perf_counter(), self._batches.steps_per_epoch
        rates = [self._recipe.learning_rate(epoch + step / steps) for step in range(steps)]
        totals = np.zeros(2)
        for step, rate in enumerate(rates):
            totals += self._one_step(rate)
            if self._recipe.pruning:
                self._recipe.pruning.on_train_batch_end(step)
            after_step()
            if not math.isfinite(totals[0]):
                break
        if not (math.isfinite(totals[0]) and all(np.isfinite(each).all() for each in self.model.get_weights())):
            raise CheckFailed(f"training diverged in epoch {epoch + 1}; lower training.learning_rate")
        loss, accuracy = (totals / self._batches.examples_per_epoch).tolist()
        seconds = round(time.perf_counter() - started, 3)
        return {"epoch": epoch + 1, "learning_rate": rates[0], "loss": loss, "accuracy": accuracy, "seconds": seconds}

    def _one_step(self, rate: float) -> np.ndarray:
        try:
            with self._hardware.watching_hosts():
                return self._step(self._iterator, tf.constant(rate, tf.float32)).numpy()
        except tf.errors.ResourceExhaustedError:
            raise CheckFailed(f"{self._hardware.device} ran out of memory; lower training.batch_size") from None
        except tf.errors.OpError:
            if isinstance(failure := self._batches.failure, Exception):  # tf.data passes on only its text.
                raise failure from None
            raise

    def _shares(self, host: tf.distribute.InputContext, first_epoch: int) -> tf.data.Dataset:
        here = host.num_replicas_in_sync // host.num_input_pipelines
        mine = range(host.input_pipeline_id * here, (host.input_pipeline_id + 1) * here)
        return self._batches.dataset(first_epoch, details=True, replicas=mine, of=host.num_replicas_in_sync)

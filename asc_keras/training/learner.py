"""A model in training, as every host holds it."""

import math
import time
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.pipeline import TrainingBatches
from asc_keras.training.checkpoint import Checkpoint, Row
from asc_keras.training.hardware import Hardware
from asc_keras.training.hooks.hook_list import HookList
from asc_keras.training.recipe import Recipe
from asc_keras.training.step import training_step


class Learner:
    """The model with its optimiser, its hooks and its place in the batches, as a checkpoint left them.

    Attributes:
        model: The model that the recipe builds, on the hardware and in its precision.
        hooks: The recipe's hooks that run on this host.
        variables: Everything that training changes, in the order of `Checkpoint.variables`.
    """

    def __init__(self, recipe: Recipe, batches: TrainingBatches, hardware: Hardware, state: Checkpoint) -> None:
        if batches.examples_per_epoch // batches.steps_per_epoch < hardware.replicas:
            raise InputError(f"training.batch_size leaves one of {hardware.replicas} devices no example; raise it")
        self._recipe = recipe
        self._batches = batches
        self._hardware = hardware
        self._first_epoch = len(state.history)
        self.hooks = HookList(
            recipe.hooks,
            is_chief=hardware.is_chief,
            epochs=recipe.epochs,
            steps_per_epoch=batches.steps_per_epoch,
            initial_epoch=self._first_epoch,
        )
        keras.utils.set_random_seed(recipe.seed)
        for hook in self.hooks.hooks:
            hook.prepare(batches)

        keras.utils.set_random_seed(recipe.seed)  # The first weights do not depend on what the hooks drew.
        with hardware.building():
            self.model = recipe.build()
            wrapped_model = self.model
            for hook in self.hooks.hooks:
                wrapped_model = hook.wrap_model(wrapped_model)
            optimizer = recipe.optimizer()
            optimizer.build(wrapped_model.trainable_weights)
        self.model.optimizer = optimizer  # Callbacks look for it there.
        self.variables = [*wrapped_model.variables, *optimizer.variables]
        if state.variables:
            self._restore(state.variables)
        self._step = training_step(wrapped_model, optimizer, recipe.loss, self.hooks.hooks, hardware)

    def begin_training(self, state: Checkpoint) -> None:
        """Start the batches and the callbacks, once the model has the weights that training goes on from."""
        self._iterator = iter(self._hardware.strategy.distribute_datasets_from_function(self._dataset_of_host))
        self.hooks.begin_training(self.model, state)

    def has_finished(self, state: Checkpoint) -> bool:
        """Return whether the last epoch is over, or a callback has asked to stop and the model can ship."""
        epochs_done = len(state.history)
        if epochs_done >= self._recipe.epochs:
            return True
        return state.stop_requested and self.hooks.can_ship(epochs_done)

    def run_epoch(self, epoch: int, after_step: Callable[[], object] = lambda: None) -> Row:
        """Train for the next epoch, whose number from 0 is `epoch`, and return its row of the history."""
        started = time.perf_counter()
        steps = self._batches.steps_per_epoch
        rates = [self._recipe.learning_rate_at(epoch + step / steps, steps) for step in range(steps)]
        diverged = CheckFailed(f"training diverged in epoch {epoch + 1}; lower training.learning_rate")
        sums = np.zeros(3)
        self.hooks.call("on_epoch_begin", epoch, {})
        for step, rate in enumerate(rates):
            self.hooks.call("on_train_batch_begin", step, {})
            sums += self._run_step(rate)
            total_loss, right_answers, examples = sums.tolist()
            if not math.isfinite(total_loss):
                raise diverged
            means = {"loss": total_loss / examples, "accuracy": right_answers / examples}
            self.hooks.call("on_train_batch_end", step, dict(means))
            after_step()
        if not all(np.isfinite(weights).all() for weights in self.model.get_weights()):
            raise diverged
        seconds = round(time.perf_counter() - started, 3)
        return {"epoch": epoch + 1, "learning_rate": rates[0], **means, "seconds": seconds}

    def _restore(self, values: list[np.ndarray]) -> None:
        if [value.shape for value in values] != [tuple(variable.shape) for variable in self.variables]:
            raise InputError("the run's checkpoint belongs to another model; train into another folder")
        for variable, value in zip(self.variables, values, strict=True):
            variable.assign(value)

    def _run_step(self, rate: float) -> np.ndarray:
        try:
            with self._hardware.watching_hosts():
                return self._step(self._iterator, tf.constant(rate, tf.float32)).numpy()
        except tf.errors.ResourceExhaustedError:
            raise CheckFailed(f"{self._hardware.device} ran out of memory; lower training.batch_size") from None
        except tf.errors.OpError:
            failure = self._batches.failure
            if isinstance(failure, Exception):  # tf.data passes on only its text.
                raise failure from None
            raise

    def _dataset_of_host(self, host: tf.distribute.InputContext) -> tf.data.Dataset:
        """Return the batches' shares for the replicas on one host."""
        replicas_per_host = host.num_replicas_in_sync // host.num_input_pipelines
        first_replica = host.input_pipeline_id * replicas_per_host
        replicas = range(first_replica, first_replica + replicas_per_host)
        dataset = self._batches.dataset(
            self._first_epoch, details=True, replicas=replicas, of=host.num_replicas_in_sync
        )
        for hook in self.hooks.hooks:
            hook.params.update(replicas=replicas, replica_count=host.num_replicas_in_sync)
            dataset = hook.transform_batches(dataset)
        return dataset

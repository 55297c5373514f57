"""One update of the weights, on any number of replicas."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from asc_keras.common.errors import InputError
from asc_keras.training.hardware import Hardware
from asc_keras.training.hooks.base import Hook
from asc_keras.training.recipe import Loss


def training_step(
    model: keras.Model, optimizer: keras.Optimizer, loss: Loss, hooks: Sequence[Hook], hardware: Hardware
) -> Callable[[Any, tf.Tensor], tf.Tensor]:
    """Return a function that takes an iterator of batches and a learning rate, and trains on the next batch.

    That function returns three sums over the whole batch: of the losses, the right answers and the examples.
    """

    def compute_gradients(batch: dict[str, tf.Tensor], batch_size: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor]:
        with tf.GradientTape() as tape:
            outputs = _named_outputs(model(batch["features"], training=True))
            losses = loss(batch["targets"], outputs["probabilities"])
            if losses.shape.rank != 1:
                raise InputError(f"training.loss gives the shape {losses.shape}; give one value for each example")
            for hook in hooks:
                losses = hook.adjust_losses(losses, batch, outputs)
            total_loss = tf.reduce_sum(losses)
            penalty = sum(tf.cast(regularization, tf.float32) for regularization in model.losses)
            objective = total_loss / batch_size + penalty / hardware.replicas
        is_right = tf.argmax(outputs["probabilities"], axis=1) == tf.argmax(batch["targets"], axis=1)
        right_answers = tf.reduce_sum(tf.cast(is_right, tf.float32))
        sums = tf.stack([total_loss, right_answers, _count_examples(batch)])
        return tape.gradient(objective, model.trainable_weights), sums

    if hardware.compiled:
        compute_gradients = tf.function(compute_gradients, jit_compile=True, autograph=False)

    def step_on_replica(batch: dict[str, tf.Tensor]) -> tf.Tensor:
        numeric = {name: values for name, values in batch.items() if not _is_text(values)}  # XLA takes no text.
        batch_size = tf.distribute.get_replica_context().all_reduce("SUM", _count_examples(batch))
        gradients, sums = compute_gradients(numeric, batch_size)
        optimizer.apply(gradients, model.trainable_weights)
        return sums

    @tf.function(autograph=False)
    def step(iterator: Any, learning_rate: tf.Tensor) -> tf.Tensor:
        optimizer.learning_rate.assign(learning_rate)
        sums_by_replica = hardware.strategy.run(step_on_replica, args=(next(iterator),))
        return hardware.strategy.reduce("SUM", sums_by_replica, axis=None)

    return step


def _named_outputs(outputs: Any) -> dict[str, tf.Tensor]:
    if not isinstance(outputs, Mapping):
        outputs = {"probabilities": outputs}
    return {name: tf.cast(values, tf.float32) for name, values in outputs.items()}


def _is_text(values: Any) -> bool:
    """A hook may also have put a tuple of tensors into the batch, for a model with several inputs."""
    return isinstance(values, tf.Tensor) and values.dtype == tf.string


def _count_examples(batch: Mapping[str, tf.Tensor]) -> tf.Tensor:
    return tf.cast(tf.shape(batch["targets"])[0], tf.float32)

"""One update of the weights, on however many replicas."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from asc_keras.common.errors import InputError
from asc_keras.training.distillation import Distillation
from asc_keras.training.hardware import Hardware

Loss = Callable[[Any, Any], Any]


def training_step(
    model: keras.Model, optimizer: keras.Optimizer, loss: Loss, distillation: Distillation | None, hardware: Hardware
) -> Callable[[Any, tf.Tensor], tf.Tensor]:
    """A function of an iterator and a learning rate, giving the batch's summed loss and right answers."""

    def gradients(
        features: tf.Tensor, targets: tf.Tensor, soft_targets: tf.Tensor | None, examples: tf.Tensor
    ) -> tuple[list[tf.Tensor], tf.Tensor]:
        with tf.GradientTape() as tape:
            probabilities = tf.cast(model(features, training=True), tf.float32)
            losses = loss(targets, probabilities)
            if losses.shape.rank != 1:
                raise InputError(f"training.loss gives the shape {losses.shape}; give one value for each example")
            if distillation:
                losses = distillation.losses(losses, soft_targets, probabilities)
            total = tf.reduce_sum(losses)
            penalty = sum(tf.cast(each, tf.float32) for each in model.losses)
            objective = total / examples + penalty / hardware.replicas
        right = tf.cast(tf.argmax(probabilities, axis=1) == tf.argmax(targets, axis=1), tf.float32)
        return tape.gradient(objective, model.trainable_weights), tf.stack([total, tf.reduce_sum(right)])

    compute = tf.function(gradients, jit_compile=True, autograph=False) if hardware.compiled else gradients

    def on_replica(batch: dict[str, tf.Tensor]) -> tf.Tensor:
        mine = tf.cast(tf.shape(batch["targets"])[0], tf.float32)
        examples = tf.distribute.get_replica_context().all_reduce("SUM", mine)
        changes, totals = compute(batch["features"], batch["targets"], batch.get("soft_targets"), examples)
        optimizer.apply(changes, model.trainable_weights)
        return totals

    @tf.function(autograph=False)
    def step(iterator: Any, learning_rate: tf.Tensor) -> tf.Tensor:
        optimizer.learning_rate.assign(learning_rate)
        return hardware.strategy.reduce("SUM", hardware.strategy.run(on_replica, args=(next(iterator),)), axis=None)

    return step

"""One update of the weights, on however many replicas."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from asc_keras.common.errors import InputError

Loss = Callable[[Any, Any], Any]


def training_step(
    model: keras.Model, optimizer: keras.Optimizer, loss: Loss, strategy: tf.distribute.Strategy
) -> Callable[[Any, tf.Tensor], tf.Tensor]:
    """A function of an iterator and a learning rate, giving the batch's summed loss and right answers."""

    def on_replica(batch: dict[str, tf.Tensor]) -> tf.Tensor:
        targets = batch["targets"]
        examples = tf.distribute.get_replica_context().all_reduce("SUM", tf.cast(tf.shape(targets)[0], tf.float32))
        with tf.GradientTape() as tape:
            probabilities = tf.cast(model(batch["features"], training=True), tf.float32)
            losses = loss(targets, probabilities)
            if losses.shape.rank != 1:
                raise InputError(f"training.loss gives the shape {losses.shape}; give one value for each example")
            total = tf.reduce_sum(losses)
            penalty = sum(tf.cast(each, tf.float32) for each in model.losses)
            objective = total / examples + penalty / strategy.num_replicas_in_sync
        optimizer.apply(tape.gradient(objective, model.trainable_weights), model.trainable_weights)
        right = tf.argmax(probabilities, axis=1) == tf.argmax(targets, axis=1)
        return tf.stack([total, tf.reduce_sum(tf.cast(right, tf.float32))])

    @tf.function(autograph=False)
    def step(iterator: Any, learning_rate: tf.Tensor) -> tf.Tensor:
        optimizer.learning_rate.assign(learning_rate)
        return strategy.reduce("SUM", strategy.run(on_replica, args=(next(iterator),)), axis=None)

    return step

"""Taking batch normalisation's statistics afresh."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.models.tracing import all_layers


class StatisticsSettler:
    """`settle_statistics` for one model, traced once however often it is called."""

    def __init__(self, model: keras.Model) -> None:
        self._layers = [
            layer
            for layer in all_layers(model)
            if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
        ]

        @tf.function(autograph=False)
        def batch_statistics(features: tf.Tensor) -> list[tf.Tensor]:
            model(features, training=True)
            return [tf.stack([layer.moving_mean.value, layer.moving_variance.value]) for layer in self._layers]

        self._traced = cache(lambda shape: batch_statistics.get_concrete_function(tf.TensorSpec((None, *shape))))

    def __call__(self, batches: Iterable[np.ndarray]) -> None:
        if not self._layers:
            return
        momenta = [layer.momentum for layer in self._layers]
        for layer in self._layers:
            layer.momentum = 0.0  # The moving statistics are then the last batch's own.
        try:
            sizes, statistics = zip(
                *((len(x), self._traced(x.shape[1:])(tf.constant(x, tf.float32))) for x in batches), strict=True
            )
        finally:
            for layer, momentum in zip(self._layers, momenta, strict=True):
                layer.momentum = momentum
        for layer, by_batch in zip(self._layers, zip(*statistics, strict=True), strict=True):
            means, variances = np.asarray(by_batch, np.float64).swapaxes(0, 1)
            mean = np.average(means, axis=0, weights=sizes)
            layer.moving_mean.assign(mean)
            layer.moving_variance.assign(np.average(variances + (means - mean) ** 2, axis=0, weights=sizes))


def settle_statistics(model: keras.Model, batches: Iterable[np.ndarray]) -> None:
    """Set each batch normalisation's mean and variance to those over `batches` of training features.

    The moving averages trail the weights by a hundred steps or so. After a short run they are so far off
    that a model which has learnt its task tests near chance.
    """
    StatisticsSettler(model)(batches)


class SettleStatistics(keras.callbacks.Callback):
    """`settle_statistics` within `fit`: before each validation, and at the end.

    Args:
        batches: Gives batches of training features each time it is called, as `TrainingBatches.plain_features` does.
    """

    def __init__(self, batches: Callable[[], Iterable[np.ndarray]]) -> None:
        super().__init__()
        self._batches = batches

    def on_train_begin(self, logs: Any = None) -> None:
        self._settle = StatisticsSettler(self.model)

    def on_test_begin(self, logs: Any = None) -> None:
        self._settle(self._batches())

    def on_train_end(self, logs: Any = None) -> None:
        self._settle(self._batches())

"""Taking batch normalisation's statistics afresh."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.models.tracing import all_layers


class StatisticsSettler:
    """Does `settle_statistics` for one model, which it traces only once however often it is called."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self._layers = [
            layer
            for layer in all_layers(model)
            if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
        ]

        @tf.function(autograph=False)
        def batch_statistics(features: tf.Tensor) -> list[tf.Tensor]:
            model(features, training=True)
            return [tf.stack([layer.moving_mean.value, layer.moving_variance.value]) for layer in self._layers]

        @cache
        def traced_for(example_shape: tuple[int, ...]) -> Any:
            return batch_statistics.get_concrete_function(tf.TensorSpec((None, *example_shape)))

        self._traced_for = traced_for

    def __call__(self, batches: Iterable[np.ndarray]) -> None:
        if not self._layers:
            return
        batch_sizes = []
        statistics_by_batch = []
        with self._without_momentum():
            for features in batches:
                batch_statistics = self._traced_for(features.shape[1:])
                statistics_by_batch.append(batch_statistics(tf.constant(features, tf.float32)))
                batch_sizes.append(len(features))
        for position, layer in enumerate(self._layers):
            of_layer = np.asarray([statistics[position] for statistics in statistics_by_batch], np.float64)
            means, variances = of_layer[:, 0], of_layer[:, 1]  # Each is (batches, channels).
            mean = np.average(means, axis=0, weights=batch_sizes)
            variance = np.average(variances + (means - mean) ** 2, axis=0, weights=batch_sizes)
            layer.moving_mean.assign(mean)
            layer.moving_variance.assign(variance)

    @contextmanager
    def _without_momentum(self) -> Iterator[None]:
        """Make the moving statistics those of the last batch alone."""
        momenta = [layer.momentum for layer in self._layers]
        for layer in self._layers:
            layer.momentum = 0.0
        try:
            yield
        finally:
            for layer, momentum in zip(self._layers, momenta, strict=True):
                layer.momentum = momentum


def settle_statistics(model: keras.Model, batches: Iterable[np.ndarray]) -> None:
    """Set each batch normalisation's mean and variance to those over `batches` of training features.

    The moving averages trail the weights by a hundred steps or so. After a short run they are so far off
    that a model which has learnt its task tests near chance.

    Args:
        model: It is changed in place. Layers that are not trainable keep their statistics.
        batches: Arrays of `(examples, bands, frames, channels)`, without augmentation.
    """
    StatisticsSettler(model)(batches)


class SettleStatistics(keras.callbacks.Callback):
    """A callback for Keras' `fit` that calls `settle_statistics` before each validation, and at the end.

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

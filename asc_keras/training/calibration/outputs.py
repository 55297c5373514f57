"""Giving a trained model its temperature and its second output, the familiarity."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from asc_keras.common.errors import InputError

CLASS_MEANS_LAYER = "class_means"

_BATCH_SIZE = 8


def head_of(model: keras.Model) -> keras.layers.Dense:
    """Return the dense softmax layer with which the model ends.

    Raises:
        InputError: If it ends otherwise.
    """
    head = model.layers[-1]
    is_dense_softmax = isinstance(head, keras.layers.Dense) and head.activation is keras.activations.softmax
    if not is_dense_softmax or not head.use_bias or not getattr(model, "inputs", None):
        raise InputError(f'{model.name} does not end in Dense(classes, "softmax"), so it cannot be calibrated')
    return head


class PooledFeatures:
    """Computes what a model's head receives, with whatever weights the model has at the time."""

    def __init__(self, model: keras.Model) -> None:
        body = keras.Model(model.inputs[0], head_of(model).input)
        signature = [tf.TensorSpec(model.inputs[0].shape)]
        self._forward = tf.function(lambda x: body(x, training=False), input_signature=signature, autograph=False)

    def __call__(self, examples: Iterable[np.ndarray]) -> np.ndarray:
        """Return `(examples, features)`."""
        remaining = iter(examples)
        pooled = []
        while batch := list(itertools.islice(remaining, _BATCH_SIZE)):
            pooled.append(self._forward(np.array(batch, np.float32)).numpy())
        return np.concatenate(pooled)


@dataclass(frozen=True)
class ClassMeans:
    """Where the training classes lie among the pooled features.

    Attributes:
        centre: The mean of the classes, `(features,)`.
        directions: A unit vector from there to each class, `(features, classes)`.
    """

    centre: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, pooled: np.ndarray, classes: np.ndarray) -> Self:
        """Measure the classes, given the pooled features `(examples, features)` of some clips of each."""
        members = [classes == number for number in np.unique(classes)]
        centre = np.mean([pooled[rows].mean(axis=0) for rows in members], axis=0)
        unit_vectors = ops.convert_to_numpy(ops.normalize(pooled - centre))
        means = np.array([unit_vectors[rows].mean(axis=0) for rows in members])
        return cls(centre, ops.convert_to_numpy(ops.normalize(means)).T)


def calibrated_outputs(
    pooled: Any, head: keras.layers.Dense, temperature: float, class_means: ClassMeans | None
) -> list[Any]:
    """Return the probabilities `(examples, classes)` and the familiarity `(examples, 1)`.

    Args:
        pooled: What the head receives, as an array or as a model's symbolic tensor.
        head: The trained head. It is left as it is.
        temperature: The logits are divided by it.
        class_means: The familiarity is how far the largest logit lies above their mean, times the cosine to the
            nearest of these. With None it is the first factor alone, which takes no further weights.
    """
    kernel, bias = head.get_weights()
    logits = _dense(pooled, "logits", kernel / temperature, bias / temperature)
    probabilities = keras.layers.Softmax(dtype="float32", name="probabilities")(logits)
    familiarity = ops.max(logits, axis=1, keepdims=True) - ops.mean(logits, axis=1, keepdims=True)
    if class_means is not None:
        unit_vectors = ops.normalize(ops.subtract(pooled, class_means.centre))
        cosines = _dense(unit_vectors, CLASS_MEANS_LAYER, class_means.directions)
        familiarity = familiarity * ops.max(cosines, axis=1, keepdims=True)
    return [probabilities, keras.layers.Identity(dtype="float32", name="familiarity")(familiarity)]


def trained_weights(model: keras.Model) -> list[np.ndarray]:
    """Return a saved model's weights without those that calibration added, as its builder would have them."""
    added = {id(weight) for layer in model.layers if layer.name == CLASS_MEANS_LAYER for weight in layer.weights}
    return [weight.numpy() for weight in model.weights if id(weight) not in added]


def _dense(x: Any, name: str, kernel: np.ndarray, *bias: np.ndarray) -> Any:
    layer = keras.layers.Dense(kernel.shape[1], use_bias=bool(bias), dtype="float32", name=name)
    layer.build(x.shape)
    layer.set_weights([kernel, *bias])
    return layer(x)

"""Magnitude pruning (Zhu and Gupta, 2017)."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.common.errors import InputError
from asc_keras.models.tracing import all_layers


class MagnitudePruning(keras.callbacks.Callback):
    """Zero each kernel's smallest values while a model trains. The model stays an ordinary one.

    Depthwise kernels, biases and normalisation are left alone. A zero stays a zero, also in a model that comes pruned.

    Args:
        sparsity: The share of zeros in each kernel from `end_step` on. It rises from 0 at `begin_step`, as a cubic.
        every_steps: Between choices of what to prune.
    """

    def __init__(self, sparsity: float, *, begin_step: int = 0, end_step: int, every_steps: int = 100) -> None:
        super().__init__()
        if not (0 <= sparsity < 1 and 0 <= begin_step <= end_step and every_steps > 0):
            raise InputError("pruning needs 0 <= sparsity < 1, 0 <= begin_step <= end_step and every_steps > 0")
        self.sparsity, self.begin_step, self.end_step, self.every_steps = sparsity, begin_step, end_step, every_steps
        self.step = 0

    def sparsity_at(self, step: int) -> float:
        left = 0 if step >= self.end_step else min((self.end_step - step) / max(self.end_step - self.begin_step, 1), 1)
        return self.sparsity * (1 - left**3)

    def on_train_begin(self, logs: Any = None) -> None:
        self._kernels = _kernels(self.model)
        # The masks follow from the weights, so a checkpoint needs none. A kernel may start as all zeros.
        self._masks = [(values != 0) | (not values.any()) for values in (each.numpy() for each in self._kernels)]

        @tf.function(autograph=False)
        def apply(masks: list[tf.Tensor]) -> None:
            for kernel, mask in zip(self._kernels, masks, strict=True):
                kernel.assign(tf.where(mask, kernel.value, 0))

        self._apply = apply

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        is_due = (self.step - self.begin_step) % self.every_steps == 0 or self.step == self.end_step
        if is_due and self.begin_step <= self.step <= self.end_step:
            for kernel, mask in zip(self._kernels, self._masks, strict=True):
                mask &= magnitude_mask(kernel.numpy() * mask, self.sparsity_at(self.step))
        self._apply(self._masks)
        self.step += 1


def prune(model: keras.Model, sparsity: float) -> None:
    """Prune at once, as `MagnitudePruning` does by the end."""
    for kernel in _kernels(model):
        kernel.assign(np.where(magnitude_mask(kernel.numpy(), sparsity), kernel.numpy(), 0))


def magnitude_mask(values: np.ndarray, sparsity: float) -> np.ndarray:
    """True for the values to keep: the largest, at least one, and any that tie with the last."""
    kept, sizes = max(round(values.size * (1 - sparsity)), 1), np.abs(values)
    return sizes >= np.partition(sizes.ravel(), -kept)[-kept]


def _kernels(model: keras.Model) -> list[keras.Variable]:
    kinds = (keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Dense)
    layers = [each for each in all_layers(model) if each.trainable]
    return [
        *(each.kernel for each in layers if isinstance(each, kinds)),
        *(each.pointwise_kernel for each in layers if isinstance(each, keras.layers.SeparableConv2D)),
    ]

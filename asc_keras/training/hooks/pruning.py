"""Magnitude pruning (Zhu and Gupta, 2017)."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.common.errors import InputError
from asc_keras.models.tracing import all_layers
from asc_keras.training.hooks.base import Hook


class MagnitudePruning(Hook):
    """Zero each kernel's smallest values while a model trains, in our loop or in Keras' `fit`.

    The model stays an ordinary one. Depthwise kernels, biases and normalisation are left alone. A zero stays
    a zero, also in a model that was pruned before.

    Args:
        sparsity: The share of zeros in each kernel from `end_step` on. It rises along a cubic curve.
        begin_step: The step, counted from 0, at which the sparsity starts to rise from 0.
        end_step: The step at which it reaches `sparsity`.
        every_steps: The number of steps between choices of what to prune.

    Example:
        >>> MagnitudePruning(0.5, begin_step=100, end_step=300).sparsity_at(200)
        0.4375
    """

    def __init__(self, sparsity: float, *, begin_step: int = 0, end_step: int, every_steps: int = 100) -> None:
        super().__init__()
        if not (0 <= sparsity < 1 and 0 <= begin_step <= end_step and every_steps > 0):
            raise InputError("pruning needs 0 <= sparsity < 1, 0 <= begin_step <= end_step and every_steps > 0")
        self.sparsity = sparsity
        self.begin_step = begin_step
        self.end_step = end_step
        self.every_steps = every_steps
        self.step = 0

    def sparsity_at(self, step: int) -> float:
        """Return the share of zeros that the schedule asks for at a step."""
        if step >= self.end_step:
            return self.sparsity
        if step <= self.begin_step:
            return 0.0
        share_left = (self.end_step - step) / (self.end_step - self.begin_step)
        return self.sparsity * (1 - share_left**3)

    def can_ship(self, steps: int) -> bool:
        return steps > self.end_step

    def on_train_begin(self, logs: Any = None) -> None:
        self.step = (self.params or {}).get("initial_step", self.step)  # Keras' `fit` does not give it.
        self._kernels = _prunable_kernels(self.model)
        self._masks = [_unpruned(kernel.numpy()) for kernel in self._kernels]

        @tf.function(autograph=False)
        def apply_masks(masks: list[tf.Tensor]) -> None:
            for kernel, mask in zip(self._kernels, masks, strict=True):
                kernel.assign(tf.where(mask, kernel.value, 0))

        self._apply_masks = apply_masks

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        is_due = (self.step - self.begin_step) % self.every_steps == 0 or self.step == self.end_step
        if is_due and self.begin_step <= self.step <= self.end_step:
            for kernel, mask in zip(self._kernels, self._masks, strict=True):
                mask &= magnitude_mask(kernel.numpy() * mask, self.sparsity_at(self.step))
        self._apply_masks(self._masks)
        self.step += 1


def prune(model: keras.Model, sparsity: float) -> None:
    """Zero the smallest values of a model's kernels at once, as `MagnitudePruning` does by its last step.

    Args:
        model: It is changed in place.
        sparsity: The share of zeros in each kernel, from 0 to below 1.
    """
    for kernel in _prunable_kernels(model):
        values = kernel.numpy()
        kernel.assign(np.where(magnitude_mask(values, sparsity), values, 0))


def magnitude_mask(values: np.ndarray, sparsity: float) -> np.ndarray:
    """Return True for the values to keep: the largest, at least one, and any that tie with the smallest of those."""
    count_to_keep = max(round(values.size * (1 - sparsity)), 1)
    magnitudes = np.abs(values)
    smallest_kept = np.partition(magnitudes.ravel(), -count_to_keep)[-count_to_keep]
    return magnitudes >= smallest_kept


def _unpruned(values: np.ndarray) -> np.ndarray:
    """Return a kernel's mask. It follows from the weights, so a checkpoint need not hold it."""
    if not values.any():  # The kernel was initialised with zeros, not pruned.
        return np.ones(values.shape, bool)
    return values != 0


def _prunable_kernels(model: keras.Model) -> list[keras.Variable]:
    kernels = []
    for layer in all_layers(model):
        if not layer.trainable:
            continue
        if isinstance(layer, keras.layers.Conv1D | keras.layers.Conv2D | keras.layers.Dense):
            kernels.append(layer.kernel)
        elif isinstance(layer, keras.layers.SeparableConv2D):
            kernels.append(layer.pointwise_kernel)
    return kernels

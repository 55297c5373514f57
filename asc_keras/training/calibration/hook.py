"""Calibrating on training clips that the model has not heard yet."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import ops

from asc_keras.common.messages import logger
from asc_keras.overlap import groups_of
from asc_keras.pipeline import TrainingBatches
from asc_keras.pipeline.plain_windows import PlainWindows
from asc_keras.probing.temperature import fit_sharpening, fit_temperature
from asc_keras.runtime import ModelCard
from asc_keras.training.calibration.outputs import ClassMeans, PooledFeatures, calibrated_outputs, head_of
from asc_keras.training.hardware import dtype_policy
from asc_keras.training.hooks.base import Hook, adjust_for_shipping
from asc_keras.training.normalization import StatisticsSettler

_HELD_SHARE = 0.2  # Of each class.
_MOST_HELD_CLIPS = 600  # More would cost accuracy and tell the temperature no better.
_FIRST_CYCLE_SHARE = 0.65  # Of the epochs.
_SECOND_CYCLE_RATE = 0.5  # As a share of the first cycle's.
_UNFAMILIAR_SHARE = 0.1  # So many of the held-back clips lie under the threshold.
_WINDOWS_FOR_A_CLASS_MEAN = 16


class Calibration(Hook):
    """Make the confidence match the accuracy, and add the familiarity as the model's second output.

    Training runs in two cycles. The first holds back a fifth of the training clips, in whole groups. They then set
    the temperature, the sharpening and the threshold of familiarity. The second cycle trains on all clips, so none is
    given up. Give the recipe the rate that `in_two_cycles` returns.

    Args:
        build: Returns a new model, as the recipe's `build` does. It must end in `Dense(classes, "softmax")`.
        batches: The training batches. This makes them hold the clips back.
        epochs: Those of the whole run. With fewer than two, nothing is held back and the temperature stays 1.
        is_new: Bool `(clips,)`, true for the clips that the starting weights have not learnt from. By default all are.
        max_added_values: The most values that the class means may add to the model, or None for any number.
        other_hooks: The recipe's other hooks. The model is measured as their `adjust_copy` would ship it.

    Attributes:
        temperature: The number by which the logits are divided. It suits single windows.
        sharpening: As in `ModelCard`. It is None until it has been measured.
        familiarity_threshold: Nine in ten held-back windows lie above it. It is None until it has been measured.
    """

    replay_on_resume = True

    def __init__(
        self,
        build: Callable[[], keras.Model],
        batches: TrainingBatches,
        epochs: int,
        *,
        is_new: np.ndarray | None = None,
        max_added_values: int | None = None,
        other_hooks: Sequence[Hook] = (),
    ) -> None:
        super().__init__()
        self.temperature = 1.0
        self.sharpening: float | None = None
        self.familiarity_threshold: float | None = None
        self._build = build
        self._batches = batches
        self._epochs = epochs
        self._max_added_values = max_added_values
        self._other_hooks = other_hooks
        self._is_held = _choose_held_clips(batches.classes, groups_of(batches.clips.table), is_new)
        self._first_cycle_epochs = 0
        if epochs >= 2 and self._is_held.any():
            self._first_cycle_epochs = round(_FIRST_CYCLE_SHARE * epochs)
            batches.hold_back(self._is_held, self._first_cycle_epochs)
        elif epochs > 0:
            logger.warning(
                "calibration needs two epochs, and classes with two recordings that are new to the model; without "
                "them its confidence may be off, and its familiarity threshold too high"
            )

    def in_two_cycles(self, schedule: Callable[[float, int], float]) -> Callable[[float], float]:
        """Return the rate at a fractional epoch, given `schedule(epoch, epochs)`, which each cycle runs through."""
        first = self._first_cycle_epochs

        def rate(epoch: float) -> float:
            if not first:
                return schedule(epoch, self._epochs)
            if epoch < first:
                return schedule(epoch, first)
            return _SECOND_CYCLE_RATE * schedule(epoch - first, self._epochs - first)

        return rate

    def can_ship(self, steps: int) -> bool:
        return steps > self._first_cycle_epochs * self._batches.steps_per_epoch

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if epoch + 1 != self._first_cycle_epochs:
            return
        if "temperature" not in logs:  # A resumed run finds these figures in its history.
            logs.update(self._measure(self._copy_as_shipped()))
        self.temperature = logs["temperature"]
        self.sharpening = logs["sharpening"]
        self.familiarity_threshold = logs["familiarity_threshold"]

    def finish_model(self, model: keras.Model, batches: TrainingBatches) -> keras.Model:
        pool = PooledFeatures(model)
        head = head_of(model)
        if self.familiarity_threshold is None:  # There was no first cycle, so only the class means lack the clips.
            self.familiarity_threshold = self._threshold(head, pool, pool(self._held_windows()), temperature=1.0)
        outputs = calibrated_outputs(head.input, head, self.temperature, self._class_means(head, pool))
        return keras.Model(model.inputs[0], outputs, name=model.name)

    def finish_card(self, card: ModelCard) -> ModelCard:
        sharpening = card.sharpening if self.sharpening is None else self.sharpening
        return replace(card, familiarity_threshold=self.familiarity_threshold, sharpening=sharpening)

    def _copy_as_shipped(self) -> keras.Model:
        with dtype_policy("float32"):
            copy = self._build()
        copy.set_weights(self.model.get_weights())
        adjust_for_shipping(StatisticsSettler(copy), self._other_hooks, self._batches)
        return copy

    def _held_windows(self) -> PlainWindows:
        return PlainWindows(self._batches, _MOST_HELD_CLIPS, self._is_held if self._is_held.any() else None)

    def _measure(self, model: keras.Model) -> dict[str, float]:
        """Return what the held-back clips tell, by the names of the history's columns."""
        head, pool, held = head_of(model), PooledFeatures(model), self._held_windows()
        pooled = pool(held)
        kernel, bias = head.get_weights()
        logits = pooled @ kernel + bias
        temperature = fit_temperature(logits, held.classes)
        return {
            "temperature": temperature,
            "sharpening": fit_sharpening(logits / temperature, held.classes, held.clips),
            "familiarity_threshold": self._threshold(head, pool, pooled, temperature),
        }

    def _threshold(
        self, head: keras.layers.Dense, pool: PooledFeatures, pooled: np.ndarray, temperature: float
    ) -> float:
        """Return the threshold of familiarity, given what `pool` gave for the held-back windows."""
        class_means = self._class_means(head, pool, ~self._is_held)
        _, familiarity = calibrated_outputs(pooled, head, temperature, class_means)
        # This method leaves the wanted share of new clips under the threshold, also when there are few to go by.
        threshold = np.quantile(ops.convert_to_numpy(familiarity), _UNFAMILIAR_SHARE, method="weibull")
        return round(float(threshold), 4)

    def _class_means(
        self, head: keras.layers.Dense, pool: PooledFeatures, mask: np.ndarray | None = None
    ) -> ClassMeans | None:
        features, classes = head.kernel.shape
        if self._max_added_values is not None and features * classes > self._max_added_values:
            return None
        windows = PlainWindows(self._batches, _WINDOWS_FOR_A_CLASS_MEAN * classes, mask)
        return ClassMeans.of(pool(windows), windows.classes)


def _choose_held_clips(classes: np.ndarray, groups: np.ndarray, is_new: np.ndarray | None) -> np.ndarray:
    """Return which clips to hold back: whole groups, near a fifth of each class, and never more than half of one."""
    class_sizes = np.bincount(classes)
    wanted = class_sizes * min(_HELD_SHARE, _MOST_HELD_CLIPS / len(classes))
    held_counts = np.zeros_like(class_sizes)
    is_held = np.zeros(len(classes), bool)
    rows_by_group = list(pd.Series(groups).groupby(groups).indices.values())
    for position in np.random.default_rng(0).permutation(len(rows_by_group)):
        rows = rows_by_group[position]
        counts = held_counts + np.bincount(classes[rows], minlength=len(class_sizes))
        is_nearer = np.square(counts - wanted).sum() < np.square(held_counts - wanted).sum()
        is_first_of_its_classes = not held_counts[classes[rows]].any()
        is_allowed = (counts <= class_sizes / 2).all() and (is_new is None or is_new[rows].all())
        if is_allowed and (is_nearer or is_first_of_its_classes):
            held_counts = counts
            is_held[rows] = True
    return is_held

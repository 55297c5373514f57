"""A recipe's hooks and Keras callbacks together, as the loop calls them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import keras
from keras.callbacks import Callback, CSVLogger, EarlyStopping, History, ModelCheckpoint

from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger
from asc_keras.training.checkpoint import KERAS_NAMES, Checkpoint, Row
from asc_keras.training.hooks.base import Hook

_UNSUITABLE_CALLBACKS = {
    keras.callbacks.LearningRateScheduler: "the schedule sets the rate at every step; use training.schedule",
    keras.callbacks.ReduceLROnPlateau: "the schedule sets the rate at every step; use training.schedule",
    keras.callbacks.BackupAndRestore: "a run resumes from its own checkpoint; leave the callback out",
}


class HookList:
    """The callbacks that run on this host, in the recipe's order.

    Attributes:
        callbacks: All of them.
        hooks: Those that are a `Hook`, and so have our further methods.
    """

    def __init__(
        self, callbacks: Sequence[Callback], *, is_chief: bool, epochs: int, steps_per_epoch: int, initial_epoch: int
    ) -> None:
        self.callbacks = [callback for callback in callbacks if is_chief or getattr(callback, "on_every_host", False)]
        self.hooks = [callback for callback in self.callbacks if isinstance(callback, Hook)]
        self._steps_per_epoch = steps_per_epoch
        params = {
            "verbose": 0,
            "epochs": epochs,
            "steps": steps_per_epoch,
            "initial_epoch": initial_epoch,
            "initial_step": initial_epoch * steps_per_epoch,
        }
        for callback in self.callbacks:
            callback.set_params(params)

    def call(self, method: str, *arguments: Any) -> None:
        """Call one of Keras' callback methods on every callback."""
        for callback in self.callbacks:
            getattr(callback, method)(*arguments)

    def can_ship(self, epochs: int) -> bool:
        """Return whether every hook would let the model ship after so many epochs."""
        return all(hook.can_ship(epochs * self._steps_per_epoch) for hook in self.hooks)

    def begin_training(self, model: keras.Model, state: Checkpoint) -> None:
        """Start the callbacks, and bring those that remember earlier epochs to where the checkpoint left them."""
        for callback in self.callbacks:
            # Keras learns which way a figure improves from a compiled model's metrics, and ours is not compiled.
            if _monitored(callback) in ("accuracy", "val_accuracy") and getattr(callback, "mode", None) == "auto":
                callback.mode = "max"
            callback.set_model(model)
            callback.on_train_begin({})
            if state.history:
                self._catch_up(callback, state)
        model.stop_training = state.stop_requested

    def end_epoch(self, row: Row) -> None:
        """Give the callbacks an epoch's row of the history, and add to the row any figures that they log."""
        logs = _as_logs(row)
        given_names = set(logs)
        for callback in self.callbacks:
            self._end_epoch_of(callback, int(row["epoch"]), logs)
        for name, value in logs.items():
            if name not in given_names and isinstance(value, Real):
                row.setdefault(name, float(value))

    def end_training(self, history: Sequence[Row]) -> None:
        """Tell the callbacks that training is over. Early stopping may then put back an earlier epoch's weights."""
        self.call("on_train_end", _as_logs(history[-1]) if history else {})

    def weights_to_restore(self) -> dict[int, list[Any]]:
        """Return the weights that early stopping would put back, by the number of their epoch, counted from 1."""
        return {
            callback.best_epoch + 1: callback.best_weights
            for callback in self.callbacks
            if isinstance(callback, EarlyStopping) and callback.best_weights is not None
        }

    def _end_epoch_of(self, callback: Callback, epoch_number: int, logs: dict[str, float]) -> None:
        """A callback that watches a figure is shown only the epochs that have the figure and could ship."""
        if monitored := _monitored(callback):
            lacks_validation = monitored in KERAS_NAMES.values() and monitored not in logs
            if lacks_validation or not self.can_ship(epoch_number):
                return
        callback.on_epoch_end(epoch_number - 1, logs)

    def _catch_up(self, callback: Callback, state: Checkpoint) -> None:
        if _wants_replay(callback):
            for row in state.history:
                self._end_epoch_of(callback, int(row["epoch"]), _as_logs(row))
        if isinstance(callback, EarlyStopping) and callback.best_weights is not None:
            _give_back_best_weights(callback, state)
        if isinstance(callback, ModelCheckpoint):  # Replaying would overwrite its files with the present weights.
            _give_back_best_value(callback, [row for row in state.history if self.can_ship(int(row["epoch"]))])


def check_callbacks(callbacks: Sequence[Callback], *, has_validation: bool) -> None:
    """Refuse a callback that the loop cannot serve, rather than let it do nothing.

    Args:
        callbacks: Keras callbacks and hooks.
        has_validation: Whether the run has validation clips.

    Raises:
        InputError: If one is no callback, sets the learning rate, or watches a validation that there is not.
    """
    for callback in callbacks:
        name = type(callback).__name__
        if not isinstance(callback, Callback):
            raise InputError(f"a callback is a {name}; give an instance of keras.callbacks.Callback")
        for kind, remedy in _UNSUITABLE_CALLBACKS.items():
            if isinstance(callback, kind):
                raise InputError(f"{name} would have no effect, since {remedy}")
        if _monitored(callback) in KERAS_NAMES.values() and not has_validation:
            raise InputError(
                f"{name} monitors {callback.monitor}, but the run has no validation clips; "
                "set split.validation_fraction, or monitor loss"
            )


def _as_logs(row: Mapping[str, float]) -> dict[str, float]:
    return {KERAS_NAMES.get(name, name): value for name, value in row.items() if name != "epoch"}


def _monitored(callback: Callback) -> str | None:
    """Return the name of the figure by which a callback decides, if it has one."""
    if isinstance(callback, ModelCheckpoint) and not callback.save_best_only:
        return None
    return getattr(callback, "monitor", None)


def _wants_replay(callback: Callback) -> bool:
    if isinstance(callback, CSVLogger):
        return not callback.append  # It has just emptied its file.
    return isinstance(callback, EarlyStopping | History) or getattr(callback, "replay_on_resume", False)


def _give_back_best_weights(callback: EarlyStopping, state: Checkpoint) -> None:
    """During the replay, the callback took the present weights for those of its best epoch."""
    best_epoch = callback.best_epoch + 1
    if best_epoch in state.weights_to_restore:
        callback.best_weights = state.weights_to_restore[best_epoch]
    elif best_epoch != len(state.history):
        logger.warning(
            f"early stopping was not attached in epoch {best_epoch}, its best so far; "
            f"the weights of epoch {len(state.history)} take their place"
        )
        callback.best_epoch = len(state.history) - 1


def _give_back_best_value(callback: ModelCheckpoint, history: Sequence[Row]) -> None:
    values = [logs[callback.monitor] for logs in map(_as_logs, history) if callback.monitor in logs]
    if callback.best is not None:
        values.append(callback.best)
    if values:
        callback.best = max(values) if callback.mode == "max" else min(values)

"""The training loop. Keras' own `fit` fails on several hosts, and cannot resume exactly."""

from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.common.progress import progress_bar
from asc_keras.common.tables import write_table
from asc_keras.evaluation import Scores
from asc_keras.pipeline import TrainingBatches
from asc_keras.training.checkpoint import CHECKPOINT_FILE, Checkpoint, Row
from asc_keras.training.hardware import Hardware, dtype_policy
from asc_keras.training.hooks.base import adjust_for_shipping
from asc_keras.training.hooks.hook_list import check_callbacks
from asc_keras.training.learner import Learner
from asc_keras.training.normalization import StatisticsSettler
from asc_keras.training.random_state import keeping_random_state
from asc_keras.training.recipe import Recipe, Trained

HISTORY_FILE = "history.csv"

Validator = Callable[[keras.Model], Callable[[], Scores]]


def train(
    recipe: Recipe, batches: TrainingBatches, folder: PathLike, hardware: Hardware, validator: Validator | None = None
) -> Trained:
    """Train a model, or go on from the checkpoint in `folder`. The caller's random state is left as it was.

    Args:
        recipe: The model, loss, optimiser, schedule and hooks.
        batches: The training batches.
        folder: It gets `checkpoint.npz` and `history.csv` after each epoch.
        hardware: Where to train. With several hosts, the chief calls this and the others call `assist`.
        validator: Takes a model, and returns a function that scores the weights which that model then has.

    Returns:
        The model to ship. It has the weights that a callback put back at the end, if one did. Otherwise it has
        those of the epoch with the lowest macro log loss, or without a validator, those of the last epoch.

    Raises:
        InputError: If a callback cannot work, or the checkpoint cannot be used.
        CheckFailed: If the loss stops being finite. The last good checkpoint stays.

    Example:
        >>> from asc_keras import datasets, features, training
        >>> front_end = features.LogMel(sample_rate_hz=16000, bands=32, deltas=False)
        >>> batches = TrainingBatches(datasets.load("recordings"), front_end, clip_seconds=1)
        >>> def build():
        ...     layers = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(3, "softmax")]
        ...     return keras.Sequential([keras.Input((32, None, 1)), *layers])
        >>> recipe = Recipe(build, training.cross_entropy, keras.optimizers.Adam, lambda epoch: 0.01, epochs=2)
        >>> train(recipe, batches, "two-epochs", Hardware.choose()).epoch
        2
    """
    check_callbacks(recipe.hooks, has_validation=validator is not None)
    with keeping_random_state():
        return _Chief(recipe, batches, Path(folder), hardware, validator).train()


def assist(recipe: Recipe, batches: TrainingBatches, hardware: Hardware) -> None:
    """Take this host's share of the chief's `train`, and write nothing.

    Args:
        recipe: The same as the chief's. Only the hooks that are `on_every_host` run here.
        batches: The same as the chief's.
        hardware: This host's, from `Hardware.choose` under `TF_CONFIG`.
    """
    with keeping_random_state():
        state = Checkpoint.from_bytes(hardware.from_chief(b""))
        learner = Learner(recipe, batches, hardware, state)
        if not state.history:
            learner.model.set_weights(Checkpoint.from_bytes(hardware.from_chief(b"")).variables)
        learner.begin_training(state)
        with hardware.tuned():
            while not learner.has_finished(state):
                state.history.append(learner.run_epoch(len(state.history)))
                learner.hooks.end_epoch(state.history[-1])
                state.stop_requested = hardware.from_chief(b"") == b"stop"
        learner.hooks.end_training(state.history)


class _Chief:
    """The host that also validates, writes the checkpoint and decides when to stop.

    It keeps a float32 copy of the model, which is what gets validated and shipped. Changing that copy leaves
    training as it would have been. Each `from_chief` here is answered by one in `assist`.
    """

    def __init__(
        self, recipe: Recipe, batches: TrainingBatches, folder: Path, hardware: Hardware, validator: Validator | None
    ) -> None:
        self._recipe = recipe
        self._batches = batches
        self._folder = folder
        self._hardware = hardware
        self._state = Checkpoint.load(folder / CHECKPOINT_FILE)
        hardware.from_chief(self._state.to_bytes())
        self._learner = Learner(recipe, batches, hardware, self._state)
        self._hooks = self._learner.hooks
        with dtype_policy("float32"):
            self._copy = recipe.build()
        self._settler = StatisticsSettler(self._copy)
        self._score_copy = validator(self._copy) if validator else None

    def train(self) -> Trained:
        if self._state.history:
            logger.info(f"resuming after epoch {len(self._state.history)}")
        else:
            self._initialize_weights()
        self._learner.begin_training(self._state)
        with self._hardware.tuned():
            self._run_epochs()
            epoch = self._choose_weights()
        self._write_history()  # Even if no epoch was left to train, since the file may have been edited or lost.
        model = self._copy
        for hook in self._hooks.hooks:
            model = hook.finish_model(model, self._batches)
        return Trained(model, epoch)

    def _initialize_weights(self) -> None:
        self._copy.set_weights(self._learner.model.get_weights())
        for hook in self._hooks.hooks:
            hook.initialize_weights(self._copy, self._batches)
        weights = self._copy.get_weights()
        self._hardware.from_chief(Checkpoint(variables=weights).to_bytes())
        self._learner.model.set_weights(weights)

    def _run_epochs(self) -> None:
        history = self._state.history
        epochs = self._recipe.epochs
        steps = self._batches.steps_per_epoch
        with progress_bar("training", total=epochs * steps, initial=len(history) * steps, unit="step") as progress:
            while not self._learner.has_finished(self._state):
                row = self._learner.run_epoch(len(history), progress.update)
                history.append(row)
                self._validate_if_due(row)
                self._hooks.end_epoch(row)
                self._save_checkpoint()
                self._hardware.from_chief(b"stop" if self._state.stop_requested else b"go on")
                progress.set_postfix(epoch=len(history), loss=row["loss"], accuracy=row["accuracy"], refresh=False)
        if len(history) < epochs:
            logger.info(f"stopped early, after epoch {len(history)} of {epochs}")

    def _validate_if_due(self, row: Row) -> None:
        epoch = len(self._state.history)
        is_due = (self._recipe.epochs - epoch) % self._recipe.validate_every == 0
        if self._score_copy is None or not is_due or not self._hooks.can_ship(epoch):
            return
        self._update_copy()
        scores = self._score_copy()
        row["validation_loss"] = scores["macro_log_loss"]
        row["validation_accuracy"] = scores["accuracy"]
        if self._state.best_epoch == epoch:
            self._state.best_weights = self._copy.get_weights()

    def _save_checkpoint(self) -> None:
        self._state.variables = [variable.numpy() for variable in self._learner.variables]
        self._state.weights_to_restore = self._hooks.weights_to_restore()
        self._state.stop_requested = bool(self._learner.model.stop_training)
        self._state.save(self._folder / CHECKPOINT_FILE)
        self._write_history()

    def _write_history(self) -> None:
        write_table(self._folder / HISTORY_FILE, self._state.history_table())

    def _choose_weights(self) -> int:
        """End training, put the weights to ship into the copy, and return the number of their epoch."""
        last_epoch = len(self._state.history)
        last_weights = self._learner.model.get_weights()
        self._hooks.end_training(self._state.history)
        final_weights = self._learner.model.get_weights()

        for epoch, weights in self._hooks.weights_to_restore().items():
            if _are_equal(weights, final_weights):
                return self._ship_epoch(epoch)
        if not _are_equal(last_weights, final_weights):  # A user's own callback has set them.
            self._update_copy()
            return last_epoch
        return self._ship_epoch(self._state.best_epoch or last_epoch)

    def _ship_epoch(self, epoch: int) -> int:
        if epoch == self._state.best_epoch:
            self._copy.set_weights(self._state.best_weights)
        else:
            self._update_copy()
        return epoch

    def _update_copy(self) -> None:
        """Give the copy the learner's present weights, as they would ship."""
        # Variables include dropout's seeds, which weights do not.
        for own, learnt in zip(self._copy.variables, self._learner.model.variables, strict=True):
            own.assign(learnt.numpy())
        adjust_for_shipping(self._settler, self._hooks.hooks, self._batches)


def _are_equal(weights: list[np.ndarray], other_weights: list[np.ndarray]) -> bool:
    return all(np.array_equal(one, other) for one, other in zip(weights, other_weights, strict=True))

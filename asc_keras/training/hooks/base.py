"""The points at which a hook can change training, and callbacks by name: `callback(**options) -> Callback`."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from asc_keras.common.registry import Registry
from asc_keras.pipeline import TrainingBatches
from asc_keras.runtime import ModelCard
from asc_keras.training.normalization import StatisticsSettler

CALLBACKS: Registry[keras.callbacks.Callback] = Registry("callback")


class Hook(keras.callbacks.Callback):
    """A Keras callback that can also change the batches, the loss and the model. Override what you need.

    The methods below are listed in the order in which the loop calls them. Keras' own `on_train_begin`,
    `on_epoch_*`, `on_train_batch_*` and `on_train_end` are called as in `fit`. Besides Keras' `epochs` and `steps`,
    `self.params` holds `initial_epoch` and `initial_step`, which are above 0 when a run resumes.

    Attributes:
        on_every_host: Whether the hook runs on all hosts, as one that changes training must. If not, it runs on
            the chief alone, as plain Keras callbacks do.
        freezes_statistics: Whether the weights rely on batch normalisation's statistics as they are. If so,
            the statistics are not settled before the model is validated or shipped.

    Example:
        >>> class DoubleLoss(Hook):
        ...     def adjust_losses(self, losses, batch, outputs):
        ...         return 2 * losses
        >>> DoubleLoss().adjust_losses(1.5, {}, {})
        3.0
    """

    on_every_host = True
    freezes_statistics = False

    def prepare(self, batches: TrainingBatches) -> None:
        """Get ready before the model is built. This is also called when a run resumes."""

    def wrap_model(self, model: keras.Model) -> keras.Model:
        """Return the model that each step calls, which must share the weights of `model`.

        Its own further weights are trained and kept in the checkpoint, but never shipped. It gives either the
        probabilities, or a dictionary of them under `"probabilities"` and of other outputs for `adjust_losses`.
        """
        return model

    def initialize_weights(self, model: keras.Model, batches: TrainingBatches) -> None:
        """Set the weights from which training starts, in a float32 copy of the newly built model.

        This is called on the chief, which sends the weights to the other hosts, and not when a run resumes.
        """

    def transform_batches(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        """Return the endless dataset of augmented batches, with whatever the hook adds to them.

        An element is one device's share of one step, from `initial_step` on. It is a dictionary of `features`
        `(examples, bands, frames, channels)`, `targets` `(examples, classes)`, `clips` and `devices`.
        By now `self.params` also holds `replicas`, the numbers of this host's devices, out of `replica_count`.
        """
        return dataset

    def adjust_losses(self, losses: Any, batch: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
        """Return each example's loss, `(examples,)`. This is traced into the step, so use tensor operations.

        Args:
            losses: `(examples,)`, from the recipe's loss and the hooks before this one.
            batch: The numeric tensors of the batch.
            outputs: Float32 `probabilities`, `(examples, classes)`, and any other outputs of `wrap_model`.
        """
        return losses

    def can_ship(self, steps: int) -> bool:
        """Return whether the model may be shipped after so many steps. Until then it is not validated or stopped."""
        return True

    def adjust_copy(self, model: keras.Model) -> None:
        """Change the weights of the float32 copy, each time that it is about to be validated or shipped."""

    def finish_model(self, model: keras.Model, batches: TrainingBatches) -> keras.Model:
        """Return the model to ship, given the float32 model of the chosen epoch. This is called on the chief."""
        return model

    def finish_card(self, card: ModelCard) -> ModelCard:
        """Return what the shipped model says about itself, with whatever the hook has measured. `run` calls this."""
        return card


def adjust_for_shipping(settler: StatisticsSettler, hooks: Sequence[Hook], batches: TrainingBatches) -> None:
    """Let the hooks adjust the settler's model, which is a float32 copy, and then settle its statistics if they may."""
    for hook in hooks:
        hook.adjust_copy(settler.model)
    if not any(hook.freezes_statistics for hook in hooks):
        settler(batches.plain_features())

"""The hook of the `pretrained` experiment."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from asc_keras.common.messages import logger
from asc_keras.models import yamnet
from asc_keras.models.band_statistics import band_statistics
from asc_keras.pipeline import TrainingBatches
from asc_keras.pipeline.plain_windows import PlainWindows
from asc_keras.probing.heads import Standardizer, fit_head, ridge_kernel, ridge_layer
from asc_keras.probing.listener import CODE_OF_ZERO, CODE_STEP, decoded
from asc_keras.training.transfer.base import YamnetHook
from asc_keras.training.transfer.lessons import EMBEDDING_SIZE, Lessons
from asc_keras.training.transfer.narrowing import narrowed_weights
from asc_keras.training.transfer.teacher import Teacher, listen_to
from asc_keras.weights import yamnet_layers

_MOST_SECONDS = 10_000  # Of plain audio for the teacher's head and the student's first weights.
_MOST_WINDOWS = 4000
_COLUMNS_FOR_NARROWING = 3000
_LEAST_TRUST = 0.1  # Less is not worth running the upper layers for.
_EMBEDDING_WEIGHT = 8.0
_FITTED_HEAD_SHARE = 0.4
_BATCH_SIZE = 32
_LESSONS_AHEAD = 8  # New lessons are slow and repeated ones quick, and this evens them out.


class TaughtByYamnet(YamnetHook):
    """Start `models.small_yamnet` from YAMNet's layers, and let all of YAMNet teach it on each augmented batch.

    The student learns the teacher's answer and its embedding. Both count in proportion to `trust`.

    Attributes:
        trust: On held-out groups of the training clips, the teacher is compared with a head on the lower layers
            alone. The trust is 0 if the teacher is no better, and 1 if it halves the log loss.
    """

    teaches = True
    trust = 1.0

    def prepare(self, batches: TrainingBatches) -> None:
        self._batches = batches
        self._holds_clips_back = False
        self._windows = PlainWindows(batches, min(round(_MOST_SECONDS / batches.clips.clip_seconds), _MOST_WINDOWS))
        heard = list(listen_to(self._windows))
        self._codes = [codes for codes, _ in heard]
        self._statistics = np.concatenate([band_statistics(window[None], np) for window in self._windows])
        self._teacher = Teacher(np.array([embedding for _, embedding in heard]), self._windows)

        lower = np.array([_band_profile(decoded(codes)) for codes in self._codes])
        standardized = Standardizer.of(lower, self._windows.classes)(lower)
        rival = fit_head(standardized, self._windows.classes, self._windows.groups, self._windows.clips)
        head = self._teacher.head
        if np.isnan(head.held_out_loss):
            logger.info("teacher: no class has two separate recordings to test YAMNet on, so it is trusted")
            return
        improvement = 1 - head.held_out_loss / max(rival.held_out_loss, 1e-9)
        trust = min(2 * improvement, 1.0)
        self.trust = round(trust, 2) if trust >= _LEAST_TRUST else 0.0
        logger.info(
            f"teacher: on held-out training clips, all of YAMNet is right on {head.held_out_accuracy:.1%} and its "
            f"lower layers on {rival.held_out_accuracy:.1%}; it is trusted at {self.trust:g}"
        )

    def wrap_model(self, model: keras.Model) -> keras.Model:
        """Train only the upper layers, on the lower ones' output, and let them predict the teacher's embedding too."""
        upper = _upper_part(model, [model.outputs[0], model.get_layer("standardized").output])
        codes = keras.Input(upper.inputs[0].shape[1:], dtype="int8")
        statistics = keras.Input(upper.inputs[1].shape[1:])
        probabilities, pooled = upper(((ops.cast(codes, "float32") - CODE_OF_ZERO) * CODE_STEP, statistics))
        embeddings = keras.layers.Dense(EMBEDDING_SIZE, kernel_initializer="zeros", dtype="float32")(pooled)
        wrapped = keras.Model((codes, statistics), {"probabilities": probabilities, "embeddings": embeddings})
        wrapped.whole_model = model  # This puts the frozen layers into the checkpoint too.
        return wrapped

    def initialize_weights(self, model: keras.Model, batches: TrainingBatches) -> None:
        if self._is_trained:
            return
        published = yamnet.published_weights()
        yamnet.assign(model, {name: published[name] for name in yamnet_layers.LOWER_NAMES})
        trained_layers = [layer for layer in model.layers if layer.trainable and layer.name.startswith("pointwise")]
        examples = max(_COLUMNS_FOR_NARROWING // self._codes[0].shape[1], 1)
        sample = decoded(np.array(self._codes[:examples]))
        yamnet.assign(model, narrowed_weights(sample, [layer.filters for layer in trained_layers]))

        # Clips that calibration holds back must stay unheard, so the first head is fitted without them.
        pooled, classes = self._pooled_windows(model, ~batches.held_back)
        standardizer = Standardizer.of(pooled, classes)
        model.get_layer("standardized").set_weights(standardizer.layer_weights())
        kernel = ridge_kernel(standardizer(pooled), classes, len(batches.labels))
        kernel /= 2  # Augmented examples are harder than the plain ones that it was fitted to.
        model.get_layer("probabilities").set_weights([kernel, np.zeros(len(batches.labels))])

    def transform_batches(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        """Return lessons in place of `dataset`. They make its batches themselves, since they skip and repeat some."""
        lessons = Lessons(self._batches, self._unlabelled, self._teacher, self.trust, self._seed)
        dataset = self._batches.dataset_of(
            lessons.lesson,
            lessons.signature,
            first_step=self.params["initial_step"],
            replicas=self.params["replicas"],
            of=self.params["replica_count"],
        )
        return dataset.map(_with_both_inputs).prefetch(_LESSONS_AHEAD)

    def adjust_losses(self, losses: Any, batch: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
        errors = ops.mean(ops.square(outputs["embeddings"] - batch["embeddings"]), axis=1)
        return batch["weights"] * losses + _EMBEDDING_WEIGHT * self.trust * errors

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._holds_clips_back = epoch < self._batches.held_back_epochs

    def adjust_copy(self, model: keras.Model) -> None:
        """Blend the trained head with one that is fitted in closed form to the plain windows. They err differently."""
        if self._is_trained:  # The head also knows the earlier run's clips, which a new fit would not.
            return
        is_withheld = self._batches.held_back & self._holds_clips_back
        pooled, classes = self._pooled_windows(model, ~is_withheld)
        head_inputs = ops.convert_to_numpy(model.get_layer("standardized")(pooled))
        fitted_kernel, fitted_bias = ridge_layer(head_inputs, classes, len(self._batches.labels))

        head = model.get_layer("probabilities")
        kernel, bias = head.get_weights()
        share = _FITTED_HEAD_SHARE
        blended_kernel = (1 - share) * kernel + share * fitted_kernel
        blended_kernel[kernel == 0] = 0  # What was pruned stays pruned.
        head.set_weights([blended_kernel, (1 - share) * bias + share * fitted_bias])

    def _pooled_windows(self, model: keras.Model, is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what the model pools from some clips' plain windows, `(windows, features)`, and their classes."""
        rows = np.flatnonzero(is_used[self._windows.clips])
        upper = _upper_part(model, model.get_layer("standardized").input)
        pooled = []
        for start in range(0, len(rows), _BATCH_SIZE):
            batch_rows = rows[start : start + _BATCH_SIZE]
            lower_output = decoded(np.array([self._codes[row] for row in batch_rows]))
            pooled.append(ops.convert_to_numpy(upper((lower_output, self._statistics[batch_rows]))))
        return np.concatenate(pooled), self._windows.classes[rows]


def _upper_part(model: keras.Model, outputs: Any) -> keras.Model:
    """Return the part of the model from the lower layers' output and the band statistics to `outputs`."""
    inputs = (model.get_layer(yamnet_layers.LOWER_NAMES[-1]).output, model.get_layer("band_statistics").output)
    return keras.Model(inputs, outputs)


@tf.autograph.experimental.do_not_convert
def _with_both_inputs(lesson: dict[str, Any]) -> dict[str, Any]:
    return lesson | {"features": (lesson["features"], lesson["band_statistics"])}


def _band_profile(lower_output: np.ndarray) -> np.ndarray:
    """Pool `(rows, columns, channels)` over time: the mean in each row, and the maximum of the mean over the rows."""
    pooled = [lower_output.mean(axis=1).ravel(), lower_output.mean(axis=0).max(axis=0)]
    return np.sqrt(np.concatenate(pooled) + yamnet_layers.ROOT_OFFSET)

"""The hook of the `yamnet` experiment."""

from dataclasses import replace

import keras
import numpy as np

from asc_keras.common.messages import logger
from asc_keras.models import yamnet
from asc_keras.pipeline import TrainingBatches
from asc_keras.pipeline.plain_windows import PlainWindows
from asc_keras.runtime import ModelCard
from asc_keras.training.transfer.base import YamnetHook
from asc_keras.training.transfer.teacher import Teacher, listen_to
from asc_keras.weights import yamnet_layers

_MOST_WINDOWS = 20_000  # Their embeddings take 400 MB.


class FittedYamnetHead(YamnetHook):
    """Give `models.whole_yamnet` the published weights, and a head that is fitted in closed form.

    The head is calibrated by cross-validation, so the model needs no epoch of training.
    """

    _sharpening = 0.0

    def initialize_weights(self, model: keras.Model, batches: TrainingBatches) -> None:
        if self._is_trained:
            return
        windows = PlainWindows(batches, _MOST_WINDOWS, ~batches.held_back)
        clip_count = len(np.unique(windows.clips))
        logger.info(f"fitting the head to {len(windows):,} windows from {clip_count:,} of {len(batches.clips):,} clips")
        teacher = Teacher(np.array([embedding for _, embedding in listen_to(windows)]), windows)
        published = yamnet.published_weights()
        yamnet.assign(model, {name: published[name] for name in yamnet_layers.layer_names()})
        model.get_layer("standardized").set_weights(teacher.standardizer.layer_weights())
        model.get_layer("probabilities").set_weights([teacher.head.kernel, np.zeros(len(batches.labels))])
        self._sharpening = teacher.head.sharpening

    def finish_card(self, card: ModelCard) -> ModelCard:
        if self.params["epochs"]:  # Training has changed the head that the figure belongs to.
            return card
        return replace(card, sharpening=self._sharpening)

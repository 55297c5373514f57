"""Training batches, read from the store as they are needed."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from asc_keras.common.errors import InputError
from asc_keras.features import FrontEnd, LogMel
from asc_keras.features.windows import Frames, looped
from asc_keras.pipeline.batch import Augmentation, Batch, by_stage
from asc_keras.pipeline.sampling import expected_crops, shuffled_draws
from asc_keras.store import clips_of_at_least


class TrainingBatches:
    """Shuffled, cropped and augmented batches. Only the order is held in memory, never the features.

    An epoch draws `crops_per_clip` crops for each `clip_seconds` of a recording, from anywhere in it; a long
    one counts as `max_crops_per_recording` clips at most. Its batches differ in size by one at most.

    Args:
        clips: A table of clips, as `datasets.load` gives.
        crop_fraction: How much of `clip_seconds` a crop holds.
        circular_crops: Let a crop run over the end into the start, so that the ends are drawn as often as the middle.
        augmentations: Functions of a `Batch`. Give one options with `functools.partial`.
        balance_classes: Give each class the same share of an epoch.
        stored: The clips' features, if they are at hand; otherwise they come from the store.

    Attributes:
        labels: Sorted; the order of the targets' columns.
        example_shape: `(bands, frames, channels)` of a crop.
        soft_targets: Set it to a teacher's probabilities, `(clips, classes)`, and the batches carry them.
        failure: What a batch of `dataset` raised, if one did.
    """

    def __init__(
        self,
        clips: pd.DataFrame,
        front_end: FrontEnd,
        *,
        clip_seconds: float,
        batch_size: int = 64,
        crop_fraction: float = 1.0,
        circular_crops: bool = False,
        crops_per_clip: int = 1,
        max_crops_per_recording: int = 8,
        balance_classes: bool = True,
        augmentations: Sequence[Augmentation] = (),
        seed: int = 0,
        stored: Sequence[Frames] | None = None,
    ) -> None:
        self._on_power, self._on_inputs = by_stage(augmentations, front_end)
        if clips.empty or ("split" in clips and not clips.split.isin(["train", ""]).all()):
            raise InputError(
                'give the training clips alone, clips[clips.split == "train"]; the rest suit held_out_batches'
            )
        self._stored = stored or clips_of_at_least(clip_seconds, front_end, clips.filename.tolist())
        self._front_end = front_end
        self.soft_targets: np.ndarray | None = None
        self._seed = seed
        self._circular_crops = circular_crops
        self._devices = clips.device.to_numpy(dtype=object)
        labels, self._classes = np.unique(clips.label.to_numpy(dtype=object), return_inverse=True)
        self.labels: tuple[str, ...] = tuple(labels)
        bands, frames, channels = front_end.input_shape(clip_seconds)
        self.example_shape = (bands, max(int(frames * crop_fraction), 1), channels)
        self._clip_frames = frames + front_end.context_frames
        lengths = np.array([len(each) for each in self._stored]) / self._clip_frames
        crops = expected_crops(lengths, self._classes, longest=max_crops_per_recording, balance=balance_classes)
        self._crops = crops_per_clip * crops
        self.examples_per_epoch = round(self._crops.sum())
        self.steps_per_epoch = math.ceil(self.examples_per_epoch / batch_size)
        self.failure: Exception | None = None
        self._plan = lru_cache(maxsize=2)(self._shuffled_draws)

    def batch(self, step: int, *, augment: bool = True, replica: int = 0, of: int = 1) -> Batch:
        """The batch of any step, counted from the start of training, or one replica's share of it."""
        epoch, position = divmod(int(step), self.steps_per_epoch)
        draws = self._plan(epoch)[position][replica::of]
        clips = draws[:, 0]
        rngs = [np.random.default_rng([self._seed, epoch, clip, turn + 1]) for clip, turn in draws]
        frames = np.stack([self._crop(self._stored[clip], rng) for clip, rng in zip(clips, rngs, strict=True)])
        targets = np.eye(len(self.labels), dtype=np.float32)[self._classes[clips]]
        soft_targets = None if self.soft_targets is None else self.soft_targets[clips]
        batch = Batch(frames, targets, clips, self._devices[clips], rngs, epoch, soft_targets, self._front_end)
        if augment and self._on_power and isinstance(self._front_end, LogMel):
            batch.features = self._front_end.power_of(batch.features)
            _apply(self._on_power, batch)
            batch.features = self._front_end.frames_of(batch.features)
        batch.features = self._finished(batch.features)
        _apply(self._on_inputs if augment else (), batch)
        return batch

    def plain_features(self, examples: int = 1024) -> Iterator[np.ndarray]:
        """Batches of unaugmented crops: about so many, or one epoch's."""
        steps = math.ceil(min(examples / self.examples_per_epoch, 1) * self.steps_per_epoch)
        return (self.batch(step, augment=False).features for step in range(steps))

    def dataset(
        self, first_epoch: int = 0, *, details: bool = False, replicas: Sequence[int] = (0,), of: int = 1
    ) -> tf.data.Dataset:
        """Endless `(features, targets)` batches, for `fit` with `steps_per_epoch`.

        Args:
            details: Give dictionaries instead, of `features`, `targets`, `clips`, `devices` and any `soft_targets`.
            replicas, of: For each step, give the shares of these replicas, out of so many.
        """
        signature = {
            "features": tf.TensorSpec((None, *self.example_shape)),
            "targets": tf.TensorSpec((None, len(self.labels))),
            "clips": tf.TensorSpec((None,), tf.int64),
            "devices": tf.TensorSpec((None,), tf.string),
        }
        if self.soft_targets is not None:
            signature["soft_targets"] = signature["targets"]

        def arrays(number: int) -> list[np.ndarray]:
            step, turn = divmod(number, len(replicas))
            try:
                batch = self.batch(step, replica=replicas[turn], of=of)
            except Exception as error:
                self.failure = error
                raise
            return [getattr(batch, name) for name in signature]

        @tf.autograph.experimental.do_not_convert
        def tensors(step: tf.Tensor) -> Any:
            values = tf.numpy_function(arrays, [step], [spec.dtype for spec in signature.values()], stateful=False)
            named = {name: tf.ensure_shape(x, signature[name].shape) for name, x in zip(signature, values, strict=True)}
            return named if details else (named["features"], named["targets"])

        steps = tf.data.Dataset.counter(first_epoch * self.steps_per_epoch * len(replicas))
        return steps.map(tensors, num_parallel_calls=_readers(), deterministic=True).prefetch(1)

    def _shuffled_draws(self, epoch: int) -> list[np.ndarray]:
        order = shuffled_draws(self._crops, np.random.default_rng([self._seed, epoch]))
        return np.array_split(order, self.steps_per_epoch)

    def _crop(self, frames: Frames, rng: np.random.Generator) -> np.ndarray:
        length = self.example_shape[1] + self._front_end.context_frames
        last = len(frames) - 1 if self._circular_crops else max(len(frames), self._clip_frames) - length
        return looped(frames, int(rng.integers(last, endpoint=True)), length)

    def _finished(self, crops: np.ndarray) -> np.ndarray:
        features = np.empty((len(crops), *self.example_shape), np.float32)
        for example, finished in zip(features, map(self._front_end.finish, crops), strict=True):
            for channel in range(example.shape[-1]):  # Twice as fast as one copy in runs of three values.
                example[..., channel] = finished[..., channel]
        return features


def _apply(augmentations: Sequence[Augmentation], batch: Batch) -> None:
    for augmentation in augmentations:
        if augmentation(batch) is not None:
            raise InputError("an augmentation returned a value; change the batch in place instead")


def _readers() -> int:
    """One reader outruns a CPU's training, and more would only hold more batches in memory."""
    return 4 if tf.config.get_visible_devices("GPU") else 1

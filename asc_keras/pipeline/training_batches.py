"""Training batches, read from the store as they are needed."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike

from asc_keras.common.errors import InputError
from asc_keras.features import FrontEnd
from asc_keras.features.windows import Frames, looped
from asc_keras.pipeline.batch import Augmentation, Batch, by_stage
from asc_keras.pipeline.clips import as_clip_set, table_of
from asc_keras.pipeline.readers import reader_count, reading
from asc_keras.pipeline.sampling import expected_crops, shuffled_draws, without
from asc_keras.store import ClipSet


class TrainingBatches:
    """Shuffled, cropped and augmented batches. Only the order is held in memory, never the features.

    An epoch draws `crops_per_clip` crops for each `clip_seconds` of a recording, from anywhere in it. Its batches
    differ in size by one at most.

    Args:
        clips: The training clips: a table, as `datasets.load` returns, or a `store.ClipSet`.
        front_end: What makes the features. A `ClipSet` has its own, which is the default.
        clip_seconds: The length of the model's input. By default it suits the clips.
        batch_size: The most examples in a batch.
        crop_fraction: How much of `clip_seconds` a crop holds.
        circular_crops: Let a crop run over the end into the start, so that the ends are drawn as often as the middle.
        crops_per_clip: How many crops an epoch draws from each clip.
        max_crops_per_recording: The most clips that a long recording counts as.
        balance_classes: Give each class the same share of an epoch.
        augmentations: Functions of a `Batch`. Give one its options with `functools.partial`.
        seed: Every draw follows from this, the epoch and the clip.

    Attributes:
        clips: The training clips as a `ClipSet`.
        labels: The classes, sorted. This is the order of the targets' columns.
        classes: Each clip's position in `labels`, int `(clips,)`.
        front_end: The front end in use.
        example_shape: The `(bands, frames, channels)` of a crop.
        examples_per_epoch, steps_per_epoch: The length of an epoch.
        held_back: Bool `(clips,)`, true for those that `hold_back` keeps out of the first epochs.
        held_back_epochs: The number of those epochs.
        soft_targets: Set this to a teacher's probabilities, `(clips, classes)`, and the batches carry them.
        failure: The exception that a batch of `dataset` raised, if one did.

    Example:
        >>> from asc_keras import datasets, features
        >>> front_end = features.LogMel(bands=32, deltas=False)
        >>> batches = TrainingBatches(datasets.load("recordings"), front_end, clip_seconds=1, crop_fraction=0.5)
        >>> batches.batch(step=0).features.shape[1:]
        (32, 22, 1)
    """

    def __init__(
        self,
        clips: pd.DataFrame | ClipSet,
        front_end: FrontEnd | None = None,
        *,
        clip_seconds: float | None = None,
        batch_size: int = 64,
        crop_fraction: float = 1.0,
        circular_crops: bool = False,
        crops_per_clip: int = 1,
        max_crops_per_recording: int = 8,
        balance_classes: bool = True,
        augmentations: Sequence[Augmentation] = (),
        seed: int = 0,
    ) -> None:
        if front_end is not None:
            by_stage(augmentations, front_end)  # What cannot work is refused before anything is extracted.
        table = table_of(clips)
        if table.empty or ("split" in table and not table.split.isin(["train", ""]).all()):
            raise InputError(
                'give the training clips alone, clips[clips.split == "train"]; the rest suit held_out_batches'
            )
        self.clips, self.front_end = as_clip_set(clips, front_end, clip_seconds)
        self._stored: Sequence[Frames] = self.clips.features
        self._on_power, self._on_inputs = by_stage(augmentations, self.front_end)
        self._seed = seed
        self._circular_crops = circular_crops
        self._devices = table.device.to_numpy(dtype=object)
        labels, self.classes = np.unique(table.label.to_numpy(dtype=object), return_inverse=True)
        self.labels: tuple[str, ...] = tuple(labels)

        bands, frames, channels = self.front_end.input_shape(self.clips.clip_seconds)
        self.example_shape = (bands, max(int(frames * crop_fraction), 1), channels)
        self._clip_frames = frames + self.front_end.context_frames

        lengths = np.array([len(clip) for clip in self._stored]) / self._clip_frames
        crops = expected_crops(lengths, self.classes, longest=max_crops_per_recording, balance=balance_classes)
        self._crops = crops_per_clip * crops
        self.examples_per_epoch = round(self._crops.sum())
        self.steps_per_epoch = math.ceil(self.examples_per_epoch / batch_size)
        self.held_back = np.zeros(len(self.classes), bool)
        self._early_crops = self._crops
        self.held_back_epochs = 0
        self._draws_of_epoch = lru_cache(maxsize=2)(self._shuffled_draws)

        self.soft_targets: np.ndarray | None = None
        self.failure: Exception | None = None

    def hold_back(self, mask: ArrayLike, epochs: int) -> None:
        """Leave some clips out of the first epochs. The others of their class are drawn more often instead.

        An epoch keeps its length, and each class its share.

        Args:
            mask: True for the clips to leave out, bool `(clips,)`. Each class must keep a clip.
            epochs: How many epochs go without them.
        """
        self.held_back = np.asarray(mask, bool)
        self._early_crops = without(self.held_back, self._crops, self.classes)
        self.held_back_epochs = epochs
        self._draws_of_epoch.cache_clear()

    def batch(self, step: int, *, augment: bool = True, replica: int = 0, of: int = 1) -> Batch:
        """Make the batch of any step.

        Args:
            step: Counted from the start of training.
            augment: False leaves the crops as they are.
            replica, of: Return only the share of this replica, out of so many.
        """
        epoch, position = divmod(int(step), self.steps_per_epoch)
        draws = self._draws_of_epoch(epoch)[position][replica::of]
        clips = draws[:, 0]
        rngs = [np.random.default_rng([self._seed, epoch, clip, turn + 1]) for clip, turn in draws]
        batch = Batch(
            features=np.stack([self._crop(self._stored[clip], rng) for clip, rng in zip(clips, rngs, strict=True)]),
            targets=np.eye(len(self.labels), dtype=np.float32)[self.classes[clips]],
            clips=clips,
            devices=self._devices[clips],
            rngs=rngs,
            epoch=epoch,
            soft_targets=None if self.soft_targets is None else self.soft_targets[clips],
            front_end=self.front_end,
        )
        if augment and self._on_power:
            batch.features = batch.band_powers.from_frames(batch.features)
            _apply(self._on_power, batch)
            batch.features = batch.band_powers.to_frames(batch.features)
        batch.features = self._finished(batch.features)
        if augment:
            _apply(self._on_inputs, batch)
        return batch

    def plain_features(self, examples: int = 1024) -> Iterator[np.ndarray]:
        """Yield the features of batches without augmentation: about `examples` crops, or at most one epoch's."""
        share_of_epoch = min(examples / self.examples_per_epoch, 1)
        for step in range(math.ceil(share_of_epoch * self.steps_per_epoch)):
            yield self.batch(step, augment=False).features

    def dataset(
        self, first_epoch: int = 0, *, details: bool = False, replicas: Sequence[int] = (0,), of: int = 1
    ) -> tf.data.Dataset:
        """Return endless `(features, targets)` batches, for `fit` with `steps_per_epoch`.

        Args:
            first_epoch: The epoch to start with, counted from 0.
            details: Give dictionaries instead, of `features`, `targets`, `clips`, `devices` and any `soft_targets`.
            replicas, of: For each step, give the shares of these replicas, out of so many.
        """
        signature = self.signature

        def arrays(step: int, replica: int, of: int) -> dict[str, np.ndarray]:
            batch = self.batch(step, replica=replica, of=of)
            return {name: getattr(batch, name) for name in signature}

        first_step = first_epoch * self.steps_per_epoch
        dataset = self.dataset_of(arrays, signature, first_step=first_step, replicas=replicas, of=of)
        if not details:
            dataset = dataset.map(_features_and_targets)
        return dataset.prefetch(1)

    @property
    def signature(self) -> dict[str, tf.TensorSpec]:
        """The shape and type of each entry in the dictionaries of `dataset(details=True)`."""
        signature = {
            "features": tf.TensorSpec((None, *self.example_shape)),
            "targets": tf.TensorSpec((None, len(self.labels))),
            "clips": tf.TensorSpec((None,), tf.int64),
            "devices": tf.TensorSpec((None,), tf.string),
        }
        if self.soft_targets is not None:
            signature["soft_targets"] = signature["targets"]
        return signature

    def dataset_of(
        self,
        make: Callable[[int, int, int], Mapping[str, np.ndarray]],
        signature: Mapping[str, tf.TensorSpec],
        *,
        first_step: int,
        replicas: Sequence[int],
        of: int,
    ) -> tf.data.Dataset:
        """Return an endless dataset of the dictionaries that `make(step, replica, of)` gives, in order."""

        def arrays(number: int) -> list[np.ndarray]:
            step, turn = divmod(int(number), len(replicas))
            with reading() as may_read:
                if not may_read:
                    raise StopIteration  # TensorFlow takes this as the end of the dataset, and logs nothing.
                try:
                    made = make(step, replicas[turn], of)
                except Exception as error:
                    self.failure = error  # TensorFlow passes on only its text.
                    raise
            return [made[name] for name in signature]

        @tf.autograph.experimental.do_not_convert
        def tensors(number: tf.Tensor) -> Any:
            dtypes = [spec.dtype for spec in signature.values()]
            values = tf.numpy_function(arrays, [number], dtypes, stateful=False)
            named = {}
            for (name, spec), value in zip(signature.items(), values, strict=True):
                named[name] = tf.ensure_shape(value, spec.shape)
            return named

        numbers = tf.data.Dataset.counter(first_step * len(replicas))
        return numbers.map(tensors, num_parallel_calls=reader_count(), deterministic=True)

    def _shuffled_draws(self, epoch: int) -> list[np.ndarray]:
        crops = self._early_crops if epoch < self.held_back_epochs else self._crops
        rng = np.random.default_rng([self._seed, epoch])
        order = shuffled_draws(crops, rng)
        if epoch == self.held_back_epochs and self.held_back.any():
            # The clips that were held back come early, so that even a short second cycle has them all.
            places = rng.random(len(order)) * np.where(self.held_back[order[:, 0]], 0.2, 1)
            order = order[np.argsort(places)]
        return np.array_split(order, self.steps_per_epoch)

    def _crop(self, frames: Frames, rng: np.random.Generator) -> np.ndarray:
        length = self.example_shape[1] + self.front_end.context_frames
        available = max(len(frames), self._clip_frames)  # A shorter recording is looped to a clip's length.
        last_start = len(frames) - 1 if self._circular_crops else available - length
        return looped(frames, int(rng.integers(last_start, endpoint=True)), length)

    def _finished(self, crops: np.ndarray) -> np.ndarray:
        features = np.empty((len(crops), *self.example_shape), np.float32)
        for example, crop in zip(features, crops, strict=True):
            finished = self.front_end.finish(crop)
            for channel in range(example.shape[-1]):  # This is twice as fast as one copy in runs of three values.
                example[..., channel] = finished[..., channel]
        return features


@tf.autograph.experimental.do_not_convert
def _features_and_targets(batch: Mapping[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
    return batch["features"], batch["targets"]


def _apply(augmentations: Sequence[Augmentation], batch: Batch) -> None:
    for augmentation in augmentations:
        if augmentation(batch) is not None:
            raise InputError("an augmentation returned a value; change the batch in place instead")

"""Validation and test batches for a user's own `fit` and `evaluate`."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import tensorflow as tf

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.features import FrontEnd, window_starts
from asc_keras.pipeline.clips import as_clip_set, table_of
from asc_keras.store import ClipSet


def held_out_batches(
    clips: pd.DataFrame | ClipSet,
    front_end: FrontEnd | None = None,
    *,
    clip_seconds: float | None = None,
    labels: Sequence[str],
    batch_size: int = 64,
) -> tf.data.Dataset:
    """Make one pass over validation or test clips, in their order, whole and without augmentation.

    A recording longer than `clip_seconds` gives an example for each of its windows.

    Args:
        clips: A table, as `datasets.load` returns, or a `store.ClipSet`.
        front_end: The one that the model was trained with. A `ClipSet` has its own, which is the default.
        clip_seconds: The length of the model's input. A `ClipSet` has its own, which is the default.
        labels: The order of the targets' columns, which is the `labels` of the `TrainingBatches`.
        batch_size: The most examples in a batch.

    Returns:
        Batches of float32 features `(examples, bands, frames, channels)` and one-hot targets `(examples, classes)`.
    """
    table = table_of(clips)
    if table.empty:
        raise InputError("there are no held-out clips; for validation ones, give datasets.split a validation_fraction")
    if unknown := sorted(set(table.label) - set(labels)):
        raise InputError(f"labels has no {abbreviate(unknown)}; pass the labels of the training batches")
    clip_set, front_end = as_clip_set(clips, front_end, clip_seconds)
    shape = front_end.input_shape(clip_set.clip_seconds)
    window_frames = shape[1] + front_end.context_frames
    count = sum(len(window_starts(len(frames), window_frames)) for frames in clip_set.features)
    targets = np.equal.outer(table.label.to_numpy(object), np.array(labels, object)).astype(np.float32)

    def examples() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for frames, target in zip(clip_set.features, targets, strict=True):
            for window in front_end.windows(frames, shape[1]):
                yield window, target

    signature = (tf.TensorSpec(shape), tf.TensorSpec(len(labels)))
    dataset = tf.data.Dataset.from_generator(examples, output_signature=signature)
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(count))
    return dataset.batch(batch_size).prefetch(1)

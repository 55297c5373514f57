"""Validation and test batches for a user's own `fit` and `evaluate`."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import tensorflow as tf

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.features import FrontEnd, window_starts
from asc_keras.store import clips_of_at_least


def held_out_batches(
    clips: pd.DataFrame, front_end: FrontEnd, *, clip_seconds: float, labels: Sequence[str], batch_size: int = 64
) -> tf.data.Dataset:
    """One pass of `(features, targets)`, in the clips' order, whole and without augmentation.

    A recording longer than `clip_seconds` gives an example for each of its windows.

    Args:
        labels: The order of the targets' columns: the `labels` of the `TrainingBatches`.
    """
    if clips.empty:
        raise InputError("there are no held-out clips; for validation ones, give datasets.split a validation_fraction")
    if unknown := sorted(set(clips.label) - set(labels)):
        raise InputError(f"labels has no {abbreviate(unknown)}; pass the labels of the training batches")
    stored = clips_of_at_least(clip_seconds, front_end, clips.filename.tolist())
    shape = front_end.input_shape(clip_seconds)
    targets = np.equal.outer(clips.label.to_numpy(object), np.array(labels, object)).astype(np.float32)
    count = sum(len(window_starts(len(each), shape[1] + front_end.context_frames)) for each in stored)

    def examples() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for frames, target in zip(stored, targets, strict=True):
            yield from ((window, target) for window in front_end.windows(frames, shape[1]))

    dataset = tf.data.Dataset.from_generator(
        examples, output_signature=(tf.TensorSpec(shape), tf.TensorSpec(len(labels)))
    )
    return dataset.apply(tf.data.experimental.assert_cardinality(count)).batch(batch_size).prefetch(1)

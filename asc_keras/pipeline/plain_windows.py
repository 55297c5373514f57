"""A sample of the training clips, as a finished model would hear them."""

from collections.abc import Iterator

import numpy as np

from asc_keras import overlap
from asc_keras.features.windows import looped, window_starts
from asc_keras.pipeline.training_batches import TrainingBatches


class PlainWindows:
    """Whole windows of training clips, without augmentation. They are read only when they are asked for.

    If there are too many, the classes take turns, and within a class the clips do.

    Args:
        batches: Their clips and front end are used.
        most: The most windows to take. Every class gets one all the same.
        mask: Take only the clips for which this bool `(clips,)` is true.

    Attributes:
        clips, classes, groups: For each window, its clip's position, class number and leakage group.
        shape: The `(bands, frames, channels)` of a window.
    """

    def __init__(self, batches: TrainingBatches, most: int, mask: np.ndarray | None = None) -> None:
        self._front_end = batches.front_end
        self._features = batches.clips.features
        self.shape = self._front_end.input_shape(batches.clips.clip_seconds)
        self._frames = self.shape[1] + self._front_end.context_frames
        table = batches.clips.table
        class_of_clip = batches.classes

        rng = np.random.default_rng(0)
        rows = np.arange(len(table)) if mask is None else np.flatnonzero(mask)
        windows = []
        for row in rng.permutation(rows):
            starts = rng.permutation(window_starts(len(self._features[row]), self._frames))
            windows += [(turn, row, start) for turn, start in enumerate(starts)]
        windows.sort(key=lambda window: window[0])
        _, clips, starts = np.array(windows, int).reshape(-1, 3).T

        turn_in_class = np.zeros(len(clips), int)
        for number in np.unique(class_of_clip):
            is_of_class = class_of_clip[clips] == number
            turn_in_class[is_of_class] = np.arange(is_of_class.sum())
        chosen = np.argsort(turn_in_class, kind="stable")[: max(most, len(batches.labels))]
        self.clips = clips[chosen]
        self._starts = starts[chosen]
        self.classes = class_of_clip[self.clips]
        self.groups = overlap.groups_of(table)[self.clips]

    def __len__(self) -> int:
        return len(self.clips)

    def __iter__(self) -> Iterator[np.ndarray]:
        for row, start in zip(self.clips, self._starts, strict=True):
            yield self._front_end.finish(looped(self._features[row], int(start), self._frames))

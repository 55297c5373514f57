"""Each band's mean and variance over the training clips, for front ends that standardise their features."""

from collections.abc import Iterable

import numpy as np

from asc_keras.features.windows import Frames

_FRAMES_AT_ONCE = 2**14


def band_statistics(clips: Iterable[Frames], origin: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of each band over all frames, both float64 `(bands,)`.

    Args:
        clips: Each clip's `(frames, bands)`.
        origin: A value near each band's mean, which keeps a small variance precise beside a large mean.
    """
    count = 0
    sums = sums_of_squares = np.zeros(1)
    for clip in clips:
        for start in range(0, len(clip), _FRAMES_AT_ONCE):
            frames = clip[start : start + _FRAMES_AT_ONCE].astype(np.float64)
            frames -= origin
            count += len(frames)
            sums = sums + frames.sum(axis=0)
            sums_of_squares = sums_of_squares + np.square(frames).sum(axis=0)
    means = sums / count
    variances = sums_of_squares / count - means**2
    return origin + means, variances.clip(min=0)

"""Giving the mean of a recording's windows the confidence that it deserves."""

import numpy as np
from numpy.typing import ArrayLike


def sharpened(mean: np.ndarray, windows: ArrayLike, sharpening: float) -> np.ndarray:
    """Raise the mean of several windows' probabilities to a power, and make it sum to 1 again.

    Windows err differently, so their mean is right more often than one of them, while it is no surer. The power is 1
    for one window, and nears `1 + sharpening` for many. The order of the classes stays as it is.

    Args:
        mean: `(classes,)`, or `(recordings, classes)`.
        windows: The number of windows in the mean, or `(recordings,)` such numbers.
        sharpening: From 0, which changes nothing.

    Example:
        >>> sharpened(np.array([0.75, 0.25]), windows=2, sharpening=2.0).tolist()
        [0.9, 0.1]
    """
    if not sharpening or np.all(np.equal(windows, 1)):
        return mean
    power = 1 + sharpening * (1 - 1 / np.asarray(windows))
    raised = mean ** power[..., None]
    return raised / raised.sum(axis=-1, keepdims=True)

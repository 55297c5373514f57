"""Choosing the temperature at which a model's confidence matches its accuracy (Guo et al., ICML 2017)."""

import numpy as np
import scipy.optimize
import scipy.special

# The deviation of a prior on the temperature's logarithm. Without it, a few clips that are all right would ask for
# certainty. A hundred clips outweigh it.
_PRIOR_DEVIATION = 0.7
_LOG_BOUNDS = (-3.0, 3.0)


def fit_temperature(logits: np.ndarray, classes: np.ndarray, clips: np.ndarray | None = None) -> float:
    """Return the number by which to divide logits for the lowest log loss on held-out examples.

    Args:
        logits: `(examples, classes)`.
        classes: Each example's right class, `(examples,)`.
        clips: Examples with the same number are windows of one clip, whose probabilities are averaged.

    Example:
        >>> sure = np.tile([9.0, 0.0], (1000, 1))
        >>> temperature = fit_temperature(sure, classes=np.repeat([0, 1], [900, 100]))
        >>> round(float(scipy.special.softmax(sure[0] / temperature)[0]), 2)
        0.9
    """
    clip_of_row = np.arange(len(classes)) if clips is None else np.unique(clips, return_inverse=True)[1]
    windows = np.bincount(clip_of_row)

    def loss(log_temperature: float) -> float:
        probabilities = scipy.special.softmax(logits.astype(np.float64) / np.exp(log_temperature), axis=1)
        right = np.bincount(clip_of_row, probabilities[np.arange(len(classes)), classes]) / windows
        return -np.log(right + 1e-300).sum() + 0.5 * (log_temperature / _PRIOR_DEVIATION) ** 2

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=_LOG_BOUNDS, method="bounded").x))

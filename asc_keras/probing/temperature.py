"""Choosing the temperature at which a model's confidence matches its accuracy (Guo et al., ICML 2017)."""

import numpy as np
import scipy.optimize
import scipy.special

from asc_keras.probing.sharpening import sharpened

# The deviation of a prior on the temperature's logarithm, and on the sharpening. Without it, a few clips that are all
# right would ask for certainty. A hundred clips outweigh it.
_PRIOR_DEVIATION = 0.7
_LOG_BOUNDS = (-3.0, 3.0)
_SHARPENING_BOUNDS = (0.0, 3.0)


def fit_temperature(logits: np.ndarray, classes: np.ndarray) -> float:
    """Return the number by which to divide logits for the lowest log loss on held-out examples.

    Args:
        logits: `(examples, classes)`.
        classes: Each example's right class, `(examples,)`.

    Example:
        >>> sure = np.tile([9.0, 0.0], (1000, 1))
        >>> temperature = fit_temperature(sure, classes=np.repeat([0, 1], [900, 100]))
        >>> round(float(scipy.special.softmax(sure[0] / temperature)[0]), 2)
        0.9
    """

    def loss(log_temperature: float) -> float:
        probabilities = scipy.special.softmax(logits.astype(np.float64) / np.exp(log_temperature), axis=1)
        return _loss_with_prior(probabilities, classes, log_temperature)

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=_LOG_BOUNDS, method="bounded").x))


def fit_sharpening(logits: np.ndarray, classes: np.ndarray, clips: np.ndarray) -> float:
    """Return the argument of `sharpened` that gives whole held-out clips the lowest log loss.

    It is 0 if no clip has several windows.

    Args:
        logits: `(windows, classes)`, already divided by their temperature.
        classes: Each window's right class, `(windows,)`.
        clips: Windows with the same number belong to one clip.
    """
    _, first_rows, clip_of_row, windows = np.unique(clips, return_index=True, return_inverse=True, return_counts=True)
    sums = np.zeros((len(windows), logits.shape[1]))
    np.add.at(sums, clip_of_row, scipy.special.softmax(logits.astype(np.float64), axis=1))
    means = sums / windows[:, None]

    def loss(sharpening: float) -> float:
        return _loss_with_prior(sharpened(means, windows, sharpening), classes[first_rows], sharpening)

    return round(float(scipy.optimize.minimize_scalar(loss, bounds=_SHARPENING_BOUNDS, method="bounded").x), 2)


def _loss_with_prior(probabilities: np.ndarray, classes: np.ndarray, parameter: float) -> float:
    right = probabilities[np.arange(len(classes)), classes]
    return -np.log(right + 1e-300).sum() + 0.5 * (parameter / _PRIOR_DEVIATION) ** 2

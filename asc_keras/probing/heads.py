"""Linear heads on frozen features, fitted in closed form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
import scipy.special

from asc_keras.probing.temperature import fit_sharpening, fit_temperature

_RIDGE_PENALTY = 0.3  # As a share of an example's mean squared length.
_TARGET_GAP = 10.0  # Between the right class and the others, so that the fitted values are about the size of logits.
_FOLDS = 5


@dataclass(frozen=True)
class Standardizer:
    """Each feature's mean over the classes and its deviation, both `(features,)`."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, classes: np.ndarray) -> Self:
        """Measure `(examples, features)`. A feature that hardly varies is not made as large as the others."""
        deviation = features.std(axis=0)
        return cls(_centre(features, classes), deviation + 0.1 * deviation.mean() + 1e-3)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.deviation

    def unit_vectors(self, features: np.ndarray) -> np.ndarray:
        """Standardise each example, and scale it to length 1."""
        standardized = self(features)
        return standardized / np.linalg.norm(standardized, axis=1, keepdims=True).clip(min=1e-7)

    def layer_weights(self) -> list[np.ndarray]:
        """Return the weights with which a model's layer `standardized` does the same."""
        return [self.mean, np.square(self.deviation)]


@dataclass(frozen=True)
class Head:
    """A linear classifier.

    Attributes:
        kernel: `(features, classes)`, which gives calibrated logits.
        held_out_loss: The log loss on groups that it was not fitted to, or NaN if no class has two groups.
        held_out_accuracy: The accuracy on those groups, or NaN.
        sharpening: For the mean of a clip's windows; see `sharpened`.
    """

    kernel: np.ndarray
    held_out_loss: float
    held_out_accuracy: float
    sharpening: float


def fit_head(features: np.ndarray, classes: np.ndarray, groups: np.ndarray, clips: np.ndarray) -> Head:
    """Fit a head to all examples. Its temperature and its scores come from cross-validation over whole groups.

    Args:
        features: Standardised, `(examples, features)`.
        classes: Each example's class number. Every class has an example.
        groups: Examples with the same number are never parted.
        clips: Examples with the same number are windows of one clip.
    """
    logits, is_scored = held_out_logits(features, classes, groups)
    kernel = ridge_kernel(features, classes, class_count=logits.shape[1])
    if not is_scored.any():
        return Head(kernel, np.nan, np.nan, sharpening=0.0)
    logits, classes = logits[is_scored], classes[is_scored]
    temperature = fit_temperature(logits, classes)
    log_probabilities = scipy.special.log_softmax(logits / temperature, axis=1)
    loss = -log_probabilities[np.arange(len(classes)), classes].mean()
    accuracy = np.mean(logits.argmax(axis=1) == classes)
    sharpening = fit_sharpening(logits / temperature, classes, clips[is_scored])
    return Head(kernel / temperature, float(loss), float(accuracy), sharpening)


def held_out_logits(
    features: np.ndarray, classes: np.ndarray, groups: np.ndarray, *, is_trusted: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Answer for each example with a head that was fitted to other groups only.

    Args:
        features: As in `fit_head`.
        classes: As in `fit_head`.
        groups: As in `fit_head`.
        is_trusted: Which examples the heads may be fitted to. By default, all.

    Returns:
        The logits, float32 `(examples, classes)`, and whether each example's head knew its class. If not, they are 0.
    """
    class_count = int(classes.max()) + 1
    folds = _folds(classes, groups)
    logits = np.zeros((len(classes), class_count), np.float32)
    is_scored = np.zeros(len(classes), bool)
    for fold in np.unique(folds):
        is_fitted = folds != fold
        if is_trusted is not None:
            is_fitted &= is_trusted
        rows = (folds == fold) & np.isin(classes, classes[is_fitted])
        if rows.any():
            centred = features - _centre(features[is_fitted], classes[is_fitted])
            logits[rows] = centred[rows] @ ridge_kernel(centred[is_fitted], classes[is_fitted], class_count)
            is_scored |= rows
    return logits, is_scored


def ridge_kernel(features: np.ndarray, classes: np.ndarray, class_count: int) -> np.ndarray:
    """Return the float32 `(features, class_count)` kernel of a ridge regression in which the classes weigh the same."""
    class_sizes = np.bincount(classes)[classes]
    weights = np.sqrt(len(classes) / class_count / class_sizes).astype(np.float32)[:, None]
    targets = weights * _TARGET_GAP * (np.eye(class_count, dtype=np.float32)[classes] - 1 / class_count)
    features = weights * features

    has_more_examples = len(features) > features.shape[1]  # Either form gives the same, so the smaller is solved.
    products = features.T @ features if has_more_examples else features @ features.T
    penalty = _RIDGE_PENALTY * np.trace(products) / len(features) + 1e-6
    products[np.diag_indices_from(products)] += penalty
    factors = scipy.linalg.cho_factor(products, overwrite_a=True)
    if has_more_examples:
        return scipy.linalg.cho_solve(factors, features.T @ targets)
    return features.T @ scipy.linalg.cho_solve(factors, targets)


def ridge_layer(features: np.ndarray, classes: np.ndarray, class_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel and bias of a dense layer that standardises `(examples, features)` and applies the ridge."""
    standardizer = Standardizer.of(features, classes)
    kernel = ridge_kernel(standardizer(features), classes, class_count) / standardizer.deviation[:, None]
    return kernel, -standardizer.mean @ kernel


def _centre(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The ridge has no intercept and weighs the classes equally, so its origin must be the mean of their means."""
    return np.mean([features[classes == number].mean(axis=0) for number in np.unique(classes)], axis=0)


def _folds(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Deal the groups out to the folds class by class, so that each class is spread over them."""
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    turn_of_group = np.argsort(np.argsort(classes[first_rows], kind="stable"))
    return turn_of_group[group_of_row] % _FOLDS

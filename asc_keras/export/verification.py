"""Checking that a written file gives the outputs of its Keras model."""

import math
from collections.abc import Sequence

import numpy as np

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed
from asc_keras.complexity import Precision
from asc_keras.export.examples import Arrays

_FLOAT32_LARGEST = 1e-3

# A clip that lies between two classes magnifies the rounding of the weights, so a few clips may differ by more.
_FLOAT16_USUAL = 0.03
_FLOAT16_LARGEST = 0.2
_FLOAT16_SHARE_OF_OUTLIERS = 0.1

# Rounding to 8 bits moves single answers far, so int8 is held to its mean difference, not its largest.
_INT8_MEAN = 0.1

_REMEDIES = {
    "float32": "check that the weights are finite",
    "float16": "check that the weights are finite, or use float32",
    "int8": "calibrate on more typical clips, or use float16",
}


def verify(content: bytes, examples: Sequence[Arrays], expected: Sequence[Arrays], precision: Precision) -> float:
    """Run a file on examples, and compare its outputs with the Keras model's.

    Args:
        content: The file.
        examples: The inputs of the file.
        expected: The Keras model's outputs for each example.
        precision: The file's precision, which decides how far it may differ.

    Returns:
        The largest difference of any output. It is relative to the output's size where that is above 1.

    Raises:
        CheckFailed: If the file is further from the model than its precision explains.
    """
    interpreter = tflite.Interpreter(content)
    differences = np.zeros(len(examples))
    for index, (inputs, expected_outputs) in enumerate(zip(examples, expected, strict=True)):
        pairs = zip(interpreter.run(inputs), expected_outputs, strict=True)
        differences[index] = np.max([_difference(output, wanted) for output, wanted in pairs])
    if not _is_explained_by_rounding(differences, precision):
        raise CheckFailed(
            f"its outputs differ from the Keras model's by {differences.mean():.3g} on average "
            f"and {differences.max():.3g} at most; {_REMEDIES[precision]}"
        )
    return float(differences.max())


def gives_probabilities(output: np.ndarray) -> bool:
    """Return whether one example's output is non-negative and sums to 1.

    An output that is not finite passes here, so that `verify` can name it for what it is.
    """
    return not (output.min() < 0 or abs(output.sum() - 1) > 0.01)


def _is_explained_by_rounding(differences: np.ndarray, precision: Precision) -> bool:
    """Judge the differences, one for each example. Each comparison is false for NaN."""
    if precision == "float32":
        return bool(differences.max() <= _FLOAT32_LARGEST)
    if precision == "int8":
        return bool(differences.mean() <= _INT8_MEAN)
    outliers = np.count_nonzero(differences > _FLOAT16_USUAL)
    allowed_outliers = math.ceil(_FLOAT16_SHARE_OF_OUTLIERS * (len(differences) - 1))  # None for a single example.
    return bool(outliers <= allowed_outliers and differences.max() <= _FLOAT16_LARGEST)


def _difference(output: np.ndarray, wanted: np.ndarray) -> float:
    if output.shape != wanted.shape:
        return np.inf
    size = max(np.abs(wanted).max(), 1)
    return float(np.abs(output.astype(float) - wanted).max() / size)

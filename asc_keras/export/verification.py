"""Running a written file beside its Keras model."""

from collections.abc import Callable, Sequence

import numpy as np

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed
from asc_keras.complexity import Precision

Arrays = list[np.ndarray]

# Rounding to 8 bits moves single answers far, so int8 is held to its mean difference, not its largest.
_TOLERANCES: dict[Precision, tuple[Callable[[list[float]], float], float, str]] = {
    "float32": (np.max, 1e-3, "check that the weights are finite"),
    "float16": (np.max, 0.03, "check that the weights are finite, or use float32"),
    "int8": (np.mean, 0.1, "calibrate on more typical clips, or use float16"),
}


def verify(
    content: bytes, model: Callable[[Arrays], Arrays], examples: Sequence[Arrays], precision: Precision
) -> float:
    """The largest difference of any output, relative to the output's size where that is above 1.

    Raises:
        CheckFailed: If the file is further from the model than its precision explains.
    """
    exported = tflite.Interpreter(content)
    differences = [np.max(list(map(_difference, exported.run(inputs), model(inputs)))) for inputs in examples]
    summary, tolerance, remedy = _TOLERANCES[precision]
    if not summary(differences) <= tolerance:
        raise CheckFailed(f"its outputs differ from the Keras model's by {summary(differences):.3g}; {remedy}")
    return float(np.max(differences))


def gives_probabilities(output: np.ndarray) -> bool:
    """An output that is not finite passes here, to be named for what it is later."""
    return not (output.min() < 0 or abs(output.sum() - 1) > 0.01)


def _difference(got: np.ndarray, wanted: np.ndarray) -> float:
    if got.shape != wanted.shape:
        return np.inf
    return float(np.abs(got.astype(float) - wanted).max() / max(np.abs(wanted).max(), 1))

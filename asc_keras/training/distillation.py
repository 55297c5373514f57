"""Learning from a teacher's probabilities (Hinton, Vinyals and Dean, 2015)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.special
from keras import ops


@dataclass(frozen=True)
class Distillation:
    """`label_weight` of the loss on the labels, and the rest of T² KL(teacher ‖ student) at temperature T.

    The divergence is a mean over the classes, as in the DCASE systems whose weights these defaults are.
    """

    temperature: float = 2.0
    label_weight: float = 0.02

    def soft_targets(self, logits: np.ndarray) -> np.ndarray:
        return scipy.special.softmax(logits / self.temperature, axis=1).astype(np.float32)

    def losses(self, label_losses: Any, soft_targets: Any, probabilities: Any) -> Any:
        """One value for each example."""
        student = ops.log_softmax(_log(probabilities) / self.temperature)
        divergence = ops.mean(soft_targets * (_log(soft_targets) - student), axis=1)
        return self.label_weight * label_losses + (1 - self.label_weight) * self.temperature**2 * divergence


def _log(probabilities: Any) -> Any:
    return ops.log(probabilities + 1e-30)  # Clipping would leave a confident mistake without a gradient.

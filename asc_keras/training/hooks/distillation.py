"""Learning from a teacher's probabilities (Hinton, Vinyals and Dean, 2015)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.special
from keras import ops

from asc_keras.pipeline import TrainingBatches
from asc_keras.training.hooks.base import Hook


class Distillation(Hook):
    """Train on a teacher's answer for each clip as well as on its label.

    The loss is `label_weight` times that on the labels, plus the remaining weight times T² KL(teacher ‖ student)
    at the temperature T. The defaults are those of the DCASE systems.

    Args:
        logits: The teacher's, `(clips, classes)`, in the order of the training clips and of their sorted labels.
        temperature: Both models' logits are divided by it.
        label_weight: From 0 to 1.
    """

    def __init__(self, logits: np.ndarray, *, temperature: float = 2.0, label_weight: float = 0.02) -> None:
        super().__init__()
        self.temperature = temperature
        self.label_weight = label_weight
        self.soft_targets = scipy.special.softmax(logits / temperature, axis=1).astype(np.float32)

    def prepare(self, batches: TrainingBatches) -> None:
        batches.soft_targets = self.soft_targets  # The batches mix them whenever they mix the labels.

    def adjust_losses(self, losses: Any, batch: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
        divergence = divergence_from_teacher(batch["soft_targets"], outputs["probabilities"], self.temperature)
        return self.label_weight * losses + (1 - self.label_weight) * self.temperature**2 * divergence


def divergence_from_teacher(soft_targets: Any, probabilities: Any, temperature: float) -> Any:
    """Return KL(teacher ‖ student), `(examples,)`, as a mean over the classes, which is how DCASE systems take it.

    Args:
        soft_targets: The teacher's probabilities at the temperature, `(examples, classes)`.
        probabilities: The student's own, `(examples, classes)`.
        temperature: The student's logits are divided by it.
    """
    student_logs = ops.log_softmax(_log(probabilities) / temperature)
    return ops.mean(soft_targets * (_log(soft_targets) - student_logs), axis=1)


def _log(probabilities: Any) -> Any:
    return ops.log(probabilities + 1e-30)  # Clipping would leave a confident mistake without a gradient.

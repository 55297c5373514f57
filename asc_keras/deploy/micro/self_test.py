"""The sound and the known answers of `asc_self_test.c`."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from asc_keras.deploy.micro.plan import Plan
from asc_keras.deploy.micro.simulation import Outputs

_ANSWERS = 2
_FAMILIARITY_SHARE = 0.1


def made_up_sound(samples: int) -> np.ndarray:
    """Return int16 `(samples,)` of a gliding sawtooth over noise, exactly as the C function `test_sample` makes it."""
    number = np.arange(samples, dtype=np.uint32)
    time = number % 8192
    phase = time * (1024 + time // 4) % 65536
    scrambled = number * np.uint32(2654435761)
    scrambled = (scrambled ^ (scrambled >> 15)) * np.uint32(2246822519)
    return (phase // 16 + (scrambled >> 21)).astype(np.int16) - 3072


def self_test_sound(plan: Plan) -> np.ndarray:
    """Return as much of that sound as the self-test listens to."""
    return made_up_sound(plan.front_end.samples_for(plan.rows_for(_ANSWERS)))


@dataclass(frozen=True)
class SelfTest:
    """What the self-test expects.

    Attributes:
        samples: The length of its sound.
        features: Those of the last frame, flat.
        probabilities, familiarity: The last answer. The familiarity is 0 in a model without one.
    """

    feature_tolerance: ClassVar[float] = 0.01
    probability_tolerance: ClassVar[float] = 0.1

    samples: int
    features: np.ndarray
    probabilities: np.ndarray
    familiarity: float

    @classmethod
    def of(cls, plan: Plan, answer: Outputs) -> Self:
        """Return the test of a plan, given its last answer to `self_test_sound`."""
        sound = self_test_sound(plan)
        familiarity = answer[1].item() if len(answer) > 1 else 0.0
        return cls(len(sound), plan.front_end.features(sound)[-1].ravel(), answer[0].ravel(), familiarity)

    @property
    def familiarity_tolerance(self) -> float:
        """How far the familiarity may be off."""
        return _FAMILIARITY_SHARE * max(abs(self.familiarity), 2)

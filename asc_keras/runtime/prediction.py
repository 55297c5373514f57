"""What a classifier answers."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal["silent", "unfamiliar", "not sure"]


@dataclass(frozen=True)
class Prediction:
    """The likeliest label of a recording or a window, and every label's probability.

    Attributes:
        label: The likeliest label, or None if there is a `reason` to give none.
        probabilities: Each label's probability, also where `label` is None. They add up to 1.
        start: Where a window of a timeline or a stream begins, in seconds. It is None for a whole recording.
        end: Where that window ends, in seconds.
        familiarity: Higher for sounds like the training clips. It is None if the model does not compute it.
        reason: Why there is no label, or None if there is one. It is `"silent"` for audio without sound,
            `"unfamiliar"` where `known_only` rejects the sound, and `"not sure"` below `min_confidence`.
    """

    label: str | None
    probabilities: dict[str, float]
    start: float | None = None
    end: float | None = None
    familiarity: float | None = None
    reason: Reason | None = None

    @property
    def confidence(self) -> float:
        """The highest of the probabilities."""
        return max(self.probabilities.values())

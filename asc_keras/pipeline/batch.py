"""A batch on its way to the model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Batch:
    """NumPy arrays that an augmentation changes in place.

    Attributes:
        features: Float32 `(examples, bands, frames, channels)`.
        targets: Float32 `(examples, classes)`; each row sums to 1.
        clips: Each example's row in the table of training clips.
        devices: Each example's recording device, or "".
        rngs: A generator for each example, which follows from the seed, the epoch and the clip. Drawing
            from nothing else is what lets a resumed run repeat an unbroken one.
        epoch: From 0. Batches are made ahead, and not always in order.
    """

    features: np.ndarray
    targets: np.ndarray
    clips: np.ndarray
    devices: np.ndarray
    rngs: list[np.random.Generator]
    epoch: int = 0


Augmentation = Callable[[Batch], None]

"""What a decoder hands over."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

BLOCK_FRAMES = 2**19  # A ten-second clip is one block, and a long recording is never in memory whole.


@dataclass(frozen=True)
class Encoding:
    """How a file was recorded. `seconds` is what its header states, if it does."""

    codec: str
    sample_rate: int
    seconds: float | None


Source = tuple[Encoding, Iterator[np.ndarray]]
"""A file's encoding, and its samples as float32 `(frames, channels)` blocks."""

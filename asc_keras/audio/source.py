"""What a decoder hands over."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

BLOCK_FRAMES = 2**19  # A ten-second clip is one block, and a long recording is never in memory whole.


@dataclass(frozen=True)
class Encoding:
    """How a file was recorded.

    Attributes:
        codec: Such as `mp3` or `aac`, or `lossless` for every codec that is.
        sample_rate: In Hz.
        seconds: The length that its header states, or None if it states none.
        channels: How many the track has.
        track: Which of the file's audio tracks is read, counted from 0.
    """

    codec: str
    sample_rate: int
    seconds: float | None
    channels: int
    track: int = 0


Source = tuple[Encoding, Iterator[np.ndarray]]
"""A file's encoding, and its samples as float32 `(frames, channels)` blocks."""

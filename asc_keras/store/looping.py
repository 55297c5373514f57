"""Stored features of recordings that are shorter than a model's input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc_keras.common.files import PathLike
from asc_keras.common.parallel import Workers
from asc_keras.features import FrontEnd
from asc_keras.store.clip import StoredClip
from asc_keras.store.feature_store import FeatureStore


def clips_of_at_least(
    seconds: float, front_end: FrontEnd, paths: Sequence[PathLike], stored: Sequence[StoredClip] | None = None
) -> list[StoredClip]:
    """Each file's features. Those of a shorter one come from its looped audio, exactly as in prediction.

    Args:
        stored: The features of the files as they are, if they are at hand.
    """
    clips = list(stored or FeatureStore(front_end).clips(paths))
    frames = front_end.shape_of(seconds)[0]
    if short := [row for row, clip in enumerate(clips) if front_end.loops_audio and len(clip) < frames]:
        longer = FeatureStore(_Looped(front_end, seconds)).clips([paths[row] for row in short])
        for row, clip in zip(short, longer, strict=True):
            clips[row] = clip
    return clips


@dataclass(frozen=True)
class _Looped:
    front_end: FrontEnd
    seconds: float

    @property
    def workers(self) -> Workers:
        return self.front_end.workers

    def store_key(self) -> str:
        return f"{self.front_end.store_key()} looped to {float(self.seconds)} s"

    def expected_values(self, path: Path) -> int:
        return math.prod(self.front_end.shape_of(self.seconds))

    def extract_file(self, path: Path) -> tuple[np.ndarray, float]:
        return self.front_end.extract_file(path, self.seconds)

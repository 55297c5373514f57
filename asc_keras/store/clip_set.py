"""A table of clips together with their stored features."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from asc_keras import audio
from asc_keras.common.messages import logger
from asc_keras.features import FrontEnd
from asc_keras.store.clip import StoredClip
from asc_keras.store.feature_store import FeatureStore
from asc_keras.store.looping import clips_of_at_least


class ClipSet:
    """A table of clips, their features on disk, and the length at which a model hears them."""

    def __init__(self, table: pd.DataFrame, front_end: FrontEnd, clip_seconds: float | None = None) -> None:
        store = FeatureStore(front_end)
        self._stored = store.clips(table.filename.tolist())
        self._clip_seconds = clip_seconds
        self._features: list[StoredClip] | None = None
        self.table = _with_hashes(table, self._stored)
        self.front_end = front_end
        self.folder: Path = store.folder
        self.newly_extracted = store.extracted
        logger.info(f"features: {len(self):,} clips, of which {self.newly_extracted:,} newly extracted")

    def __len__(self) -> int:
        return len(self.table)

    @property
    def seconds(self) -> np.ndarray:
        """Each clip's own length, as float `(clips,)`."""
        return np.array([clip.seconds for clip in self._stored])

    @property
    def is_silent(self) -> np.ndarray:
        """Whether all of a clip's samples are zero, as bool `(clips,)`."""
        silent = np.zeros(len(self), bool)
        for row, clip in enumerate(self._stored):
            if clip.step == 1:
                silent[row] = not any(block.any() for block in self.samples(row))
        return silent

    @property
    def stored_bytes(self) -> int:
        """How much of the disk the clips' features take."""
        return sum(clip.file_bytes for clip in set(self._stored))

    @property
    def clip_seconds(self) -> float:
        """The length of a model's input: as given, or else a length that suits the training clips."""
        if self._clip_seconds is not None:
            return self._clip_seconds
        seconds = self.seconds
        if "split" in self.table and (self.table.split == "train").any():
            seconds = seconds[self.table.split == "train"]
        return min(round(float(np.median(seconds)), 2), 10.0)

    @property
    def features(self) -> list[StoredClip]:
        """Each clip's frames. A clip shorter than `clip_seconds` has those of its looped audio, as in prediction."""
        if self._features is None:
            files = self.table.filename.tolist()
            self._features = clips_of_at_least(self.clip_seconds, self.front_end, files, self._stored)
        return self._features

    def where(self, mask: ArrayLike) -> Self:
        """Return the clips for which `mask`, bool `(clips,)`, is true. They keep this set's `clip_seconds`."""
        subset = self._take(np.flatnonzero(np.asarray(mask)))
        subset._clip_seconds = self.clip_seconds
        return subset

    def side(self, name: str) -> Self:
        """Return the clips whose `split` is `name`. They keep this set's `clip_seconds`."""
        return self.where(self.table.split == name)

    def with_table(self, table: pd.DataFrame) -> Self:
        """Return the same clips, matched by index, with other columns, fewer rows or another order."""
        clips = self._take(self.table.index.get_indexer(table.index))
        clips.table = _with_hashes(table, clips._stored)
        if self._clip_seconds is None:
            clips._features = None
        return clips

    def with_length(self, seconds: float) -> Self:
        """Return the same clips with another `clip_seconds`."""
        clips = copy.copy(self)
        clips._clip_seconds = seconds
        clips._features = None
        return clips

    def samples(self, row: int) -> Iterator[np.ndarray]:
        """Yield the audio of the clip at position `row`: mono float32 blocks at the front end's sample rate."""
        return audio.stream(self.table.filename.iloc[row], self.front_end.sample_rate_hz)

    def _take(self, rows: np.ndarray) -> Self:
        clips = copy.copy(self)
        clips.table = self.table.iloc[rows]
        clips._stored = [self._stored[row] for row in rows]
        if self._features is not None:
            clips._features = [self._features[row] for row in rows]
        return clips


def _with_hashes(table: pd.DataFrame, stored: list[StoredClip]) -> pd.DataFrame:
    return table.assign(
        audio_hash=[clip.audio_hash for clip in stored],
        features_hash=[f"x{clip.checksum:x}" for clip in stored],
    )

"""A table of clips together with their stored features."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate, argument
from asc_keras.common.messages import logger
from asc_keras.features import FrontEnd
from asc_keras.store.clip_length import LONGEST_SECONDS, default_clip_seconds
from asc_keras.store.extraction import Stretch
from asc_keras.store.feature_store import FeatureStore
from asc_keras.store.stored_clip import StoredClip


class ClipSet:
    """A table of clips, their features on disk, and the length at which a model hears them.

    Making one extracts the features that are not stored yet. Its methods return new sets, and change nothing.

    Args:
        table: A row for each clip, as `datasets.load` returns them. Only `filename` is needed. With `start` and `end`,
            in seconds, a row is a stretch of its file; NaN stands for the file's own start or end.
        front_end: What turns audio into features.
        clip_seconds: The length of a model's input. By default it is chosen from the clips' lengths.
        max_clip_seconds: The longest input that is chosen so.
        background: The class of the time between labelled stretches. Its clips have no say in that choice.

    Attributes:
        table: The rows under their own index, with two more columns. `audio_hash` is a hash of the whole file,
            and `features_hash` one of the clip's features, or "" for a silent clip.
        front_end: The front end, ready to extract.
        folder: The folder of the store that holds the features.
        newly_extracted: How many clips had to be extracted when the set was made.

    Raises:
        InputError: With a line for each file that cannot be used.

    Example:
        >>> import pandas as pd
        >>> from asc_keras.features import LogMel
        >>> table = pd.DataFrame({"filename": "street.wav", "start": [0.0, 0.5], "end": [0.5, 0.75]})
        >>> clips = ClipSet(table, LogMel(bands=40), clip_seconds=0.5)
        >>> clips.seconds.round(2).tolist()
        [0.5, 0.25]
        >>> [frames[:].shape for frames in clips.features]
        [(22, 40), (22, 40)]
    """

    def __init__(
        self,
        table: pd.DataFrame,
        front_end: FrontEnd,
        clip_seconds: float | None = None,
        max_clip_seconds: float = LONGEST_SECONDS,
        background: str | None = None,
    ) -> None:
        self._stretches = _stretches_in(table)
        self._clip_seconds = _checked_length(clip_seconds)
        self._max_clip_seconds = max_clip_seconds
        self._background = background
        self._features: list[StoredClip] | None = None
        self.front_end = front_end.for_data(table.filename.tolist()).ready()
        self._store = FeatureStore(self.front_end)
        if all(stretch.is_whole_file for stretch in self._stretches):
            self._stored = self._store.clips(self._stretches)
        else:
            self._stored = self._extract_stretches(table)
        self.table = _with_hashes(table, self._stored)
        self.folder = self._store.folder
        self.newly_extracted = self._store.extracted
        if len(self):
            logger.info(f"features: {len(self):,} clips, of which {self.newly_extracted:,} newly extracted")

    def __len__(self) -> int:
        return len(self.table)

    @property
    def seconds(self) -> np.ndarray:
        """Each clip's own length, as float `(clips,)`."""
        return np.array([clip.seconds for clip in self._stored], float)

    @property
    def is_silent(self) -> np.ndarray:
        """Whether each clip is silent by the rule of `audio.is_silent`, as bool `(clips,)`."""
        return np.array([clip.header.is_silent for clip in self._stored], bool)

    @property
    def stored_bytes(self) -> int:
        """How much of the disk the clips' features take, apart from looped ones."""
        return sum(clip.file_bytes for clip in set(self._stored))

    @property
    def clip_seconds(self) -> float:
        """The length of a model's input: as given, or else one that suits the training clips."""
        return self._clip_seconds or self._length_for(self.table, self.seconds)

    @property
    def features(self) -> list[StoredClip]:
        """Each clip's frames, which slice like float32 `(frames, bands)` and are read only then.

        A clip shorter than `clip_seconds` has the frames of its looped audio, as it has in prediction.
        """
        if self._features is None:
            self._features = self._with_short_clips_looped()
        return self._features

    def where(self, mask: ArrayLike) -> Self:
        """Return the clips for which `mask`, bool `(clips,)`, is true. They keep this set's `clip_seconds`."""
        subset = self._take(np.arange(len(self))[np.asarray(mask, bool)])
        subset._clip_seconds = self.clip_seconds
        return subset

    def side(self, name: str) -> Self:
        """Return the clips whose `split` is `name`, such as "train". They keep this set's `clip_seconds`."""
        return self.where(self.table.split == name)

    def with_table(self, table: pd.DataFrame) -> Self:
        """Return the same clips, matched by index, with other columns, fewer rows or another order."""
        clips = self._take(self._positions_of(table.index))
        clips.table = _with_hashes(table, clips._stored)
        if self._clip_seconds is None:  # Other training clips may give another length.
            clips._features = None
        return clips

    def with_length(self, seconds: float) -> Self:
        """Return the same clips with another `clip_seconds`."""
        clips = copy.copy(self)
        clips._clip_seconds = _checked_length(seconds)
        clips._features = None
        return clips

    def samples(self, row: int) -> Iterator[np.ndarray]:
        """Yield the audio of the clip at position `row`, in mono float32 blocks at the front end's sample rate."""
        stretch = self._stretches[row]
        sample_rate = self.front_end.sample_rate_hz
        if stretch.is_whole_file:
            yield from audio.stream(stretch.path, sample_rate)
        else:
            for _, samples in audio.stretches(stretch.path, sample_rate, [(stretch.start, stretch.end)]):
                yield samples

    def _extract_stretches(self, table: pd.DataFrame) -> list[StoredClip]:
        """Settle `clip_seconds` first, so that one decoding gives short stretches both as they are and looped."""
        seconds = np.array([stretch.stated_seconds for stretch in self._stretches])
        if self._clip_seconds is None:
            open_ended = np.flatnonzero(np.isnan(seconds))
            measured = self._store.clips([self._stretches[row] for row in open_ended])
            all_seconds = seconds.copy()
            all_seconds[open_ended] = [clip.seconds for clip in measured]
            self._clip_seconds = self._length_for(table, all_seconds)

        looped = []
        if self.front_end.loops_audio:
            half_a_sample = 0.5 / self.front_end.sample_rate_hz
            looped = self._looped(np.flatnonzero(seconds < self._clip_seconds - half_a_sample).tolist())
        return self._store.clips(self._stretches + looped)[: len(table)]

    def _length_for(self, table: pd.DataFrame, seconds: np.ndarray) -> float:
        """Return the default length for the table's training clips, or for all of them if it names none."""
        has_a_say = np.full(len(table), True)
        if "split" in table and (table.split == "train").any():
            has_a_say &= table.split.to_numpy() == "train"
        if self._background is not None:
            has_a_say &= table.label.to_numpy() != self._background
        return default_clip_seconds(seconds[has_a_say], self._max_clip_seconds)

    def _with_short_clips_looped(self) -> list[StoredClip]:
        features = list(self._stored)
        if self.front_end.loops_audio:
            frames_needed, _ = self.front_end.shape_of(self.clip_seconds)
            short_rows = [row for row, clip in enumerate(features) if len(clip) < frames_needed]
            for row, clip in zip(short_rows, self._store.clips(self._looped(short_rows)), strict=True):
                features[row] = clip
        return features

    def _looped(self, rows: list[int]) -> list[Stretch]:
        clip_seconds = self.clip_seconds
        return [self._stretches[row]._replace(least_seconds=clip_seconds) for row in rows]

    def _positions_of(self, index: pd.Index) -> np.ndarray:
        if index.equals(self.table.index):
            return np.arange(len(self))
        if not self.table.index.is_unique:
            raise InputError("the clips' index repeats a value, so rows cannot be matched; use reset_index first")
        positions = self.table.index.get_indexer(index)
        if (positions < 0).any():
            raise InputError(f"the table has rows that the clips lack ({abbreviate(index[positions < 0])}); drop them")
        return positions

    def _take(self, rows: np.ndarray) -> Self:
        clips = copy.copy(self)
        clips.table = self.table.iloc[rows]
        clips._stretches = [self._stretches[row] for row in rows]
        clips._stored = [self._stored[row] for row in rows]
        if self._features is not None:
            clips._features = [self._features[row] for row in rows]
        return clips


def _stretches_in(table: pd.DataFrame) -> list[Stretch]:
    if "filename" not in table:
        raise InputError("the table has no column `filename`; make it with datasets.load")
    try:
        times = table.reindex(columns=["start", "end"]).astype(float)
    except (TypeError, ValueError):
        raise InputError("the table's `start` and `end` are not all numbers; give seconds, or NaN") from None
    return list(map(Stretch, table.filename.tolist(), times.start.tolist(), times.end.tolist()))


def _checked_length(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < np.inf:
        raise InputError(f"{argument('clip_seconds')} is {seconds}; use a positive number of seconds")
    return seconds


def _with_hashes(table: pd.DataFrame, stored: list[StoredClip]) -> pd.DataFrame:
    # Silence is the same in every recording, so it must not tie them together.
    features_hashes = ["" if clip.header.is_silent else f"x{clip.checksum:x}" for clip in stored]
    return table.assign(audio_hash=[clip.audio_hash for clip in stored], features_hash=features_hashes)

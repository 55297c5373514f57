"""A folder of stored clips, which are filed under the front end's settings and the audio's content."""

import math
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, cache_folder, write_text
from asc_keras.common.hashes import content_hashes
from asc_keras.common.messages import logger
from asc_keras.common.parallel import map_on_all_cores, results_or_raise
from asc_keras.features import FrontEnd
from asc_keras.store import clip_file, extraction, header_index
from asc_keras.store.cache import FOLDER, KEY_FILE
from asc_keras.store.clip_file import Header
from asc_keras.store.extraction import Job, Stretch
from asc_keras.store.stored_clip import StoredClip

_STRETCHES_SAMPLED = 100
_CLIPS_WORTH_AN_INDEX = 5000
_repair_lock = threading.Lock()


class _Unopened(NamedTuple):
    """A clip that cannot be served yet. Its file may be whole, and only lack the footer."""

    target: str
    stretch: Stretch
    audio_hash: str
    has_file: bool


class FeatureStore:
    """One front end's features under `ASC_KERAS_CACHE`. Most callers want a `ClipSet`, which is built on it.

    Args:
        front_end: A front end that is ready to extract.

    Attributes:
        folder: Where the features lie. Those of looped audio lie beside it, in a folder for each length.
        extracted: How many clips this object has had to extract, apart from looped ones.
    """

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._root = cache_folder() / FOLDER
        self._folders: dict[float, str] = {}  # By the length to which audio is looped.
        self._clips: dict[str, StoredClip] = {}  # By the stored file's path, which is called its target here.
        self._clips_cut_from: dict[str, list[StoredClip]] = defaultdict(list)  # By the recording's hash.
        self._has_reported_damage = False
        self.folder = Path(self._folder_for(least_seconds=0))
        self.extracted = 0

    def clips(self, sources: Sequence[PathLike | Stretch]) -> list[StoredClip]:
        """Return the features of files or stretches, after extracting on all cores those that are not stored yet.

        A recording is decoded once, however many of its stretches are missing.

        Raises:
            InputError: With a line for each bad file. The good files' features are kept.
        """
        if not sources:
            return []
        stretches = [source if isinstance(source, Stretch) else Stretch(source) for source in sources]
        hashes = content_hashes([stretch.path for stretch in stretches])
        uses_index = len(stretches) >= _CLIPS_WORTH_AN_INDEX
        indexed = header_index.read_index(self.folder) if uses_index else {}
        targets: list[str | InputError] = []
        unopened = []
        unindexed = {}  # Targets by file name. Looped clips lie in other folders, and are not indexed.
        for stretch, audio_hash in zip(stretches, hashes, strict=True):
            if isinstance(audio_hash, InputError):
                targets.append(audio_hash)
                continue
            name = _file_name(audio_hash, stretch)
            target = f"{self._folder_for(stretch.least_seconds)}{os.sep}{name[:2]}{os.sep}{name}"
            targets.append(target)
            header = None if stretch.least_seconds else indexed.get(name)
            if header is None:
                header = clip_file.read_header(target)
                if not stretch.least_seconds:
                    unindexed[name] = target
            if header and header.is_silent is not None:
                self._remember(target, stretch, audio_hash, header)
            else:
                unopened.append(_Unopened(target, stretch, audio_hash, has_file=header is not None))

        failures = self._extract(self._check_unmarked(unopened))
        if uses_index:
            self._add_to_index(indexed, unindexed)
        results: list[StoredClip | InputError] = []
        for outcome in targets:
            if isinstance(outcome, InputError):
                results.append(outcome)
            elif outcome in failures:
                results.append(failures[outcome])
            else:
                results.append(self._clips[outcome])
        return results_or_raise(results)

    def _add_to_index(self, indexed: dict[str, Header], unindexed: dict[str, str]) -> None:
        """Write the index again if any of the targets that it lacks could be opened."""
        new_headers = {name: self._clips[target].header for name, target in unindexed.items() if target in self._clips}
        if new_headers:
            header_index.write_index(self.folder, indexed | new_headers)

    def _key_for(self, least_seconds: float) -> str:
        key = self._front_end.store_key()
        return f"{key} looped to {float(least_seconds)} s" if least_seconds else key

    def _folder_for(self, least_seconds: float) -> str:
        if least_seconds not in self._folders:
            key_hash = xxhash.xxh3_64_hexdigest(self._key_for(least_seconds).encode())
            self._folders[least_seconds] = str(self._root / key_hash)
        return self._folders[least_seconds]

    def _remember(self, target: str, stretch: Stretch, audio_hash: str, header: Header) -> None:
        if target in self._clips:
            self._clips[target].header = header
            return
        self._clips[target] = StoredClip(target, stretch, audio_hash, header, self._repair)
        if not stretch.is_whole_file:
            self._clips_cut_from[audio_hash].append(self._clips[target])

    def _check_unmarked(self, unopened: list[_Unopened]) -> list[_Unopened]:
        """Open the files of version 0.1.0 that are still right, and return the clips that must be extracted."""

        def check(clip: _Unopened) -> Header | None:
            return extraction.check_unmarked(self._front_end, clip.stretch.path, clip.target)

        missing = [clip for clip in unopened if not clip.has_file]
        unmarked = [clip for clip in unopened if clip.has_file]
        for clip, result in zip(unmarked, map_on_all_cores("checking", check, unmarked), strict=True):
            if isinstance(result, Header):
                self._remember(clip.target, clip.stretch, clip.audio_hash, result)
            else:
                missing.append(clip)
        return missing

    def _extract(self, missing: list[_Unopened]) -> dict[str, InputError]:
        """Extract clips on all cores, and return the error for each target that could not be written."""
        if not missing:
            return {}
        by_recording: dict[str, dict[str, Stretch]] = defaultdict(dict)
        for clip in missing:
            by_recording[clip.audio_hash][clip.target] = clip.stretch
        jobs = [Job(audio_hash, stretches) for audio_hash, stretches in by_recording.items()]
        for least_seconds in {clip.stretch.least_seconds for clip in missing}:
            write_text(Path(self._folder_for(least_seconds), KEY_FILE), self._key_for(least_seconds))
        self._check_room([stretch for job in jobs for stretch in job.stretches.values()])

        work = partial(extraction.extract, self._front_end)
        failures = {}
        for job, result in zip(jobs, map_on_all_cores("features", work, jobs, self._front_end.workers), strict=True):
            if isinstance(result, InputError):
                failures.update(dict.fromkeys(job.stretches, result))
                continue
            for target, stretch in job.stretches.items():
                self._remember(target, stretch, job.audio_hash, result[target])
                if not stretch.least_seconds:
                    self.extracted += 1
        return failures

    def _check_room(self, stretches: list[Stretch]) -> None:
        """Say how much room the features will take, going by a sample of them, and refuse if the disk has less."""
        sample = stretches[:: math.ceil(len(stretches) / _STRETCHES_SAMPLED)]
        values = len(stretches) * np.mean([self._expected_values(stretch) for stretch in sample])
        needed_mb = values * clip_file.stored_dtype(exact=self._front_end.stored_exactly).itemsize / 1e6
        free_mb = shutil.disk_usage(self._root).free / 1e6
        if needed_mb > free_mb:
            raise InputError(
                f"{self.folder}: the features need about {needed_mb:,.0f} MB, and {free_mb:,.0f} MB are free; "
                "make room, run `asc-keras cache --clear`, or point ASC_KERAS_CACHE elsewhere"
            )
        if needed_mb >= 1:
            logger.info(f"features: {len(stretches):,} clips will take about {needed_mb:,.0f} MB in {self.folder}")

    def _expected_values(self, stretch: Stretch) -> float:
        if stretch.least_seconds:
            return math.prod(self._front_end.shape_of(stretch.least_seconds))
        whole_file = self._front_end.expected_values(Path(stretch.path))
        if math.isnan(stretch.stated_seconds):
            return whole_file
        values_per_second = math.prod(self._front_end.shape_of(10)) / 10
        return min(values_per_second * stretch.stated_seconds, whole_file)

    def _repair(self, clip: StoredClip) -> None:
        """Extract a damaged clip again, together with any other damaged stretches of its recording."""
        with _repair_lock:
            if clip.is_intact():  # Another thread has just repaired it.
                return
            if not self._has_reported_damage:
                logger.warning(
                    f"{clip.stretch.path}: its stored features are damaged or gone; "
                    "they are extracted again, as any others will be"
                )
                self._has_reported_damage = True
            header_index.remove_index(self.folder)  # It may be the header that is out of date.
            damaged = [clip, *(other for other in self._clips_cut_from[clip.audio_hash] if not other.is_intact())]
            job = Job(clip.audio_hash, {other.path: other.stretch for other in damaged})
            for target, header in extraction.extract(self._front_end, job).items():
                self._clips[target].header = header


def _file_name(audio_hash: str, stretch: Stretch) -> str:
    if stretch.is_whole_file:
        return audio_hash
    times = f"{float(stretch.start)} {float(stretch.end)}"
    return f"{audio_hash}-{xxhash.xxh3_64_hexdigest(times.encode())}"

"""A folder of stored clips, named by the extractor's settings and the audio's content."""

import math
import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, cache_folder, write_text
from asc_keras.common.hashes import content_hash, content_hashes
from asc_keras.common.messages import logger
from asc_keras.common.parallel import Workers, map_on_all_cores, results_or_raise
from asc_keras.store.clip import BYTES_PER_VALUE, StoredClip

FORMAT = 1

_FILES_SAMPLED = 100


class Extractor(Protocol):
    @property
    def workers(self) -> Workers:
        """How `extract_file` may run side by side."""

    def store_key(self) -> str:
        """Everything that the features depend on, other than the file."""

    def expected_values(self, path: Path) -> int:
        """About how many values a file will give, or 0 if that cannot be told cheaply."""

    def extract_file(self, path: Path) -> tuple[np.ndarray, float]:
        """A file's finite `(frames, bands)` features, and its length in seconds."""


class FeatureStore:
    """One extractor's features under `ASC_KERAS_CACHE`.

    Attributes:
        folder: Where they lie.
        extracted: How many files this object has had to extract.
    """

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        key_hash = xxhash.xxh3_64_hexdigest(extractor.store_key().encode())
        self.folder = cache_folder() / f"features-v{FORMAT}" / key_hash
        self.extracted = 0

    def clips(self, paths: Sequence[PathLike]) -> list[StoredClip]:
        """Each file's features, after extracting on all cores those that are not stored yet.

        Raises:
            InputError: With a line for each bad file. The good files' features are kept.
        """
        hashes = content_hashes(paths)
        files = {each: path for each, path in zip(hashes, paths, strict=True) if isinstance(each, str)}
        stored: dict[str, StoredClip | InputError] = {
            each: clip for each in files if (clip := StoredClip.open(self._path(each)))
        }
        missing = [each for each in files if each not in stored]
        if missing:
            write_text(self.folder / "key.txt", self._extractor.store_key())
            self._check_room([files[each] for each in missing])
        results = map_on_all_cores(
            "features",
            partial(_extract, self._extractor),
            [(files[each], self._path(each)) for each in missing],
            self._extractor.workers,
        )
        stored.update(zip(missing, results, strict=True))
        self.extracted += sum(isinstance(each, StoredClip) for each in results)
        return results_or_raise([stored[each] if isinstance(each, str) else each for each in hashes])

    def _check_room(self, paths: list[PathLike]) -> None:
        """Say what the files will take, going by a sample of them, and refuse if the disk has less."""
        sample = paths[:: math.ceil(len(paths) / _FILES_SAMPLED)]
        needed = (
            BYTES_PER_VALUE * len(paths) * np.mean([self._extractor.expected_values(Path(each)) for each in sample])
        )
        if needed > (free := shutil.disk_usage(self.folder).free):
            raise InputError(
                f"{self.folder}: the features need about {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free; "
                "make room, run `asc-keras cache --clear`, or point ASC_KERAS_CACHE elsewhere"
            )
        if needed >= 1e6:
            logger.info(f"features: {len(paths):,} files will take about {needed / 1e6:,.0f} MB in {self.folder}")

    def _path(self, audio_hash: str) -> str:
        return f"{self.folder}{os.sep}{audio_hash[:2]}{os.sep}{audio_hash}"


def _extract(extractor: Extractor, source_and_target: tuple[PathLike, str]) -> StoredClip:
    source, target = map(Path, source_and_target)
    values, seconds = extractor.extract_file(source)
    if content_hash(source) != target.name:
        raise InputError(f"{source}: changed while it was being read; run again once it is complete")
    return StoredClip.write(target, values, seconds)

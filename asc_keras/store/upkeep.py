"""Seeing what the cache holds, and clearing it."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from asc_keras.common.files import cache_folder
from asc_keras.common.hashes import DATABASE

# Only what the library can make again. ASC_KERAS_CACHE may name a folder that holds other things too.
_REMADE = ("features-v[0-9]*/*", "synthetic-scenes-v[0-9]*", f"{DATABASE}*")


@dataclass(frozen=True)
class CacheEntry:
    path: Path
    files: int
    bytes: int


def cache_entries() -> list[CacheEntry]:
    """Each front end's store, whose `key.txt` holds its settings; the demo's data; the remembered hashes."""
    entries = []
    for path in (each for pattern in _REMADE for each in sorted(cache_folder().glob(pattern))):
        files = [os.path.join(parent, name) for parent, _, names in os.walk(path) for name in names]
        sizes = []
        for file in files if path.is_dir() else [str(path)]:
            with suppress(FileNotFoundError):  # Another run has just renamed it.
                sizes.append(os.path.getsize(file))
        entries.append(CacheEntry(path, len(sizes), sum(sizes)))
    return entries


def clear_cache() -> list[CacheEntry]:
    """Delete `cache_entries`, and give them. Downloaded weights stay."""
    entries = cache_entries()
    for entry in entries:
        shutil.rmtree(entry.path) if entry.path.is_dir() else entry.path.unlink()
    return entries

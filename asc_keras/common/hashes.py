"""Hashes of files' contents, remembered so that an unchanged file is read once."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress

import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, cache_folder
from asc_keras.common.parallel import map_on_all_cores

DATABASE = "hashes-v1.sqlite"

# Some file systems keep times to 2 s, so a file this new could change again and look the same.
_SETTLED_NS = 3 * 10**9
_FILES_AT_ONCE = 20_000  # An interruption costs no more reading than this.


def content_hashes(paths: Sequence[PathLike]) -> list[str | InputError]:
    """Each file's hash, or why it cannot be read."""
    database = cache_folder() / DATABASE
    database.parent.mkdir(parents=True, exist_ok=True)
    hashes = []
    try:
        with closing(sqlite3.connect(database, timeout=60)) as memory:
            memory.execute("CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, hash TEXT)")
            for start in range(0, len(paths), _FILES_AT_ONCE):
                hashes += _recall_or_read(memory, paths[start : start + _FILES_AT_ONCE])
    except sqlite3.DatabaseError as error:
        raise InputError(f"{database}: {error}; check the free space, or run `asc-keras cache --clear`") from None
    return hashes


def content_hash(path: PathLike) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def _recall_or_read(memory: sqlite3.Connection, paths: Sequence[PathLike]) -> list[str | InputError]:
    keys = [os.fsencode(path if os.path.isabs(path) else os.path.abspath(path)) for path in paths]
    stamps = list(map(_stamp, keys))
    with memory:
        memory.execute("BEGIN")  # One lock for all the look-ups.
        query = "SELECT hash FROM files WHERE path = ? AND stamp = ?"
        hashes = [(memory.execute(query, pair).fetchone() or [""])[0] for pair in zip(keys, stamps, strict=True)]
    unknown = [row for row, each in enumerate(hashes) if not each]
    for row, each in zip(
        unknown, map_on_all_cores("reading", content_hash, [paths[row] for row in unknown]), strict=True
    ):
        hashes[row] = each
    fresh = [(keys[row], stamps[row], hashes[row]) for row in unknown if stamps[row] and isinstance(hashes[row], str)]
    with suppress(sqlite3.OperationalError), memory:  # A full disk or a busy database only costs reading them again.
        memory.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", fresh)
    return hashes


def _stamp(path: bytes) -> str | None:
    """What changes whenever the content does, or None if nothing can be relied on."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    now = time.time_ns()
    if abs(now - status.st_mtime_ns) < _SETTLED_NS or abs(now - status.st_ctime_ns) < _SETTLED_NS:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"

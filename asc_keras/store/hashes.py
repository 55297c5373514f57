"""Hashes of files' contents, remembered so that an unchanged file is read once."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, cache_folder
from asc_keras.common.parallel import on_all_cores

# Some file systems keep times to 2 s, so a file this new could change again and look the same.
_SETTLED_NS = 3 * 10**9


def content_hashes(paths: Sequence[PathLike]) -> list[str | InputError]:
    """Each file's hash, or why it cannot be read."""
    database = cache_folder() / "hashes-v1.sqlite"
    database.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(database, timeout=60)) as memory:
            memory.execute("CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, hash TEXT)")
            return _recall_or_read(memory, [Path(path).absolute() for path in paths])
    except sqlite3.DatabaseError as error:
        raise InputError(f"{database}: {error}; delete it, or point ASC_KERAS_CACHE elsewhere") from None


def content_hash(path: PathLike) -> str:
    try:
        with Path(path).open("rb", buffering=0) as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def _recall_or_read(memory: sqlite3.Connection, paths: list[Path]) -> list[str | InputError]:
    stamps = {path: _stamp(path) for path in paths}
    hashes: dict[Path, str | InputError] = {}
    for path, stamp in stamps.items():
        query = memory.execute("SELECT hash FROM files WHERE path = ? AND stamp = ?", (os.fsencode(path), stamp))
        if row := query.fetchone():
            hashes[path] = row[0]
    unknown = [path for path in stamps if path not in hashes]
    hashes.update(zip(unknown, on_all_cores("reading", content_hash, unknown), strict=True))
    with memory:
        memory.executemany(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?)",
            [
                (os.fsencode(path), stamps[path], hashes[path])
                for path in unknown
                if stamps[path] and isinstance(hashes[path], str)
            ],
        )
    return [hashes[path] for path in paths]


def _stamp(path: Path) -> str | None:
    """What changes whenever the content does, or None if nothing can be relied on."""
    try:
        status = path.stat()
    except OSError:
        return None
    if any(abs(time.time_ns() - then) < _SETTLED_NS for then in (status.st_mtime_ns, status.st_ctime_ns)):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"

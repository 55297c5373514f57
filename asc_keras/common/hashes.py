"""Hashes of files' contents, remembered so that an unchanged file is read once."""

import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress

import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, cache_folder
from asc_keras.common.parallel import map_on_all_cores, stop_if_cancelled

DATABASE = "hashes-v1.sqlite"

# Some file systems keep times to 2 s, so a file this new could change again and look the same.
_SETTLED_NS = 3 * 10**9
_FILES_AT_ONCE = 20_000  # An interruption costs no more reading than this.
_BYTES_AT_ONCE = 2**18
_PATHS_PER_QUERY = 900  # Older versions of SQLite take at most 999 values.


def content_hashes(paths: Sequence[PathLike]) -> list[str | InputError]:
    """Return each file's hash, or the error that says why it cannot be read. A repeated path is read once."""
    database_path = cache_folder() / DATABASE
    database_path.parent.mkdir(parents=True, exist_ok=True)
    distinct_paths = list(dict.fromkeys(paths))
    hashes: dict[PathLike, str | InputError] = {}
    try:
        with closing(sqlite3.connect(database_path, timeout=60)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, hash TEXT)")
            for start in range(0, len(distinct_paths), _FILES_AT_ONCE):
                hashes.update(_look_up_or_read(database, distinct_paths[start : start + _FILES_AT_ONCE]))
    except sqlite3.DatabaseError as error:
        raise InputError(f"{database_path}: {error}; check the free space, or run `asc-keras cache --clear`") from None
    return [hashes[path] for path in paths]


def content_hash(path: PathLike) -> str:
    """Read a file, and return the 32 hexadecimal digits of its hash."""
    digest = xxhash.xxh3_128()
    try:
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(_BYTES_AT_ONCE):
                stop_if_cancelled()
                digest.update(chunk)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    return digest.hexdigest()


def file_stamp(status: os.stat_result) -> str:
    """Return a text that changes when the content of the file with this status does."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _look_up_or_read(database: sqlite3.Connection, paths: Sequence[PathLike]) -> dict[PathLike, str | InputError]:
    keys = {path: _key(path) for path in paths}
    known = _remembered(database, [absolute_path for absolute_path, _ in keys.values()])
    hashes: dict[PathLike, str | InputError] = {path: known[key] for path, key in keys.items() if key in known}

    unknown = [path for path in paths if path not in hashes]
    new_rows = []
    for path, result in zip(unknown, map_on_all_cores("reading", content_hash, unknown), strict=True):
        hashes[path] = result
        absolute_path, stamp = keys[path]
        if stamp and isinstance(result, str):
            new_rows.append((absolute_path, stamp, result))
    with suppress(sqlite3.OperationalError), database:  # A full disk or a busy database only costs reading them again.
        database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", new_rows)
    return hashes


def _remembered(database: sqlite3.Connection, absolute_paths: list[bytes]) -> dict[tuple[bytes, str | None], str]:
    """Return the hashes that the database has for these files, by path and stamp."""
    known = {}
    for start in range(0, len(absolute_paths), _PATHS_PER_QUERY):
        asked = absolute_paths[start : start + _PATHS_PER_QUERY]
        query = f"SELECT path, stamp, hash FROM files WHERE path IN ({', '.join('?' * len(asked))})"
        for path, stamp, digest in database.execute(query, asked):
            known[path, stamp] = digest
    return known


def _key(path: PathLike) -> tuple[bytes, str | None]:
    """Return a file's absolute path and its stamp, which is None if the file is missing or has only just changed."""
    absolute_path = os.fsencode(path if os.path.isabs(path) else os.path.abspath(path))
    try:
        status = os.stat(absolute_path)
    except OSError:
        return absolute_path, None
    now = time.time_ns()
    if abs(now - status.st_mtime_ns) < _SETTLED_NS or abs(now - status.st_ctime_ns) < _SETTLED_NS:
        return absolute_path, None
    return absolute_path, file_stamp(status)

"""Listing what the cache holds, and clearing it.

`ASC_KERAS_CACHE` may name a folder that holds the user's own files too, even inside the library's folders. So a file
counts only if its whole path has a form that the library writes, and only if the library can make it again.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.files import UNFINISHED_PREFIX, cache_folder
from asc_keras.common.hashes import DATABASE

FOLDER = "features-v1"
KEY_FILE = "key.txt"
INDEX_FILE = "headers"

_HASH = "[0-9a-f]{32}"
_SUBFOLDER = "[0-9a-f]{2}"
_UNFINISHED = re.compile(rf"{re.escape(UNFINISHED_PREFIX)}{_HASH}(\.\w+)?")

# For each of the library's folders, as a glob, the paths within it that the library writes.
_OWN_FILES = {
    f"{FOLDER}/{'[0-9a-f]' * 16}": rf"{re.escape(KEY_FILE)}|{INDEX_FILE}|{_SUBFOLDER}/{_HASH}(-[0-9a-f]{{16}})?",
    "fingerprints-v1": rf"{_SUBFOLDER}/{_HASH}\.(peaks|groups)",
    "synthetic-scenes-v[0-9]": (
        r"meta\.csv|evaluation_setup/fold1_(train|test|evaluate)\.csv|audio/\w+-synthetic-\d+-0-(a|b|s\d)\.wav"
    ),
}
_DATABASE_FILES = (DATABASE, f"{DATABASE}-journal")


@dataclass(frozen=True)
class CacheEntry:
    """A folder or file of the cache.

    Attributes:
        path: Where it is.
        files: How many files the library has written there.
        bytes: Their total size.
    """

    path: Path
    files: int
    bytes: int


def cache_entries() -> list[CacheEntry]:
    """Return what `clear_cache` would delete.

    There is an entry for each front end's store, whose `key.txt` holds its settings, and one each for the
    fingerprints, the demo's recordings and the remembered hashes.
    """
    return [_measure(path, files) for path, files in _own_files().items()]


def clear_cache() -> list[CacheEntry]:
    """Delete the files that the library wrote and can make again, and return the entries that they belonged to.

    Downloaded weights stay, and so does any file of the user's, with the folders around it.
    """
    entries = []
    undeleted = []
    for path, files in _own_files().items():
        entries.append(_measure(path, files))
        for file in files:
            try:
                Path(file).unlink(missing_ok=True)
            except PermissionError:
                undeleted.append(file)
        _remove_emptied_folders(files)
    if undeleted:
        raise InputError(f"{abbreviate(undeleted, 1)}: cannot be deleted; stop other runs, and check the permissions")
    return entries


def _own_files() -> dict[Path, list[str]]:
    """Return the library's files, by the entry that they belong to."""
    root = cache_folder()
    found = {}
    for folder_glob, pattern in _OWN_FILES.items():
        for folder in sorted(root.glob(folder_glob)):
            files = _files_matching(folder, re.compile(pattern))
            if files:
                found[folder] = files
    for name in _DATABASE_FILES:
        if (root / name).is_file():
            found[root / name] = [str(root / name)]
    return found


def _files_matching(folder: Path, pattern: re.Pattern[str]) -> list[str]:
    """Return the matching files, outermost first. The demo's list, which marks it complete, is thus deleted first."""
    files = []
    for parent, _, names in os.walk(folder):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for name in names:
            if pattern.fullmatch(prefix + name) or _UNFINISHED.fullmatch(name):
                files.append(os.path.join(parent, name))
    return files


def _measure(path: Path, files: list[str]) -> CacheEntry:
    sizes = []
    for file in files:
        with suppress(FileNotFoundError):  # Another run has just renamed it.
            sizes.append(os.path.getsize(file))
    return CacheEntry(path, len(sizes), sum(sizes))


def _remove_emptied_folders(files: list[str]) -> None:
    """Remove the folders that held these files, and those above them within the cache, where they are now empty."""
    root = cache_folder()
    for folder in map(Path, {os.path.dirname(file) for file in files}):
        with suppress(OSError):  # The folder holds something else.
            while folder != root:
                folder.rmdir()
                folder = folder.parent

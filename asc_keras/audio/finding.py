"""Which files in a folder are recordings."""

import os
from pathlib import Path

from asc_keras.common.errors import InputError

# Wider than what can be decoded: a recording in a folder is reported, never passed over.
_SUFFIXES = (
    ".3gp .aac .aif .aifc .aiff .amr .ape .au .bwf .caf .flac .m4a .mka .mp2 .mp3 .mp4 .oga .ogg .opus "
    ".rf64 .w64 .wav .wave .webm .wma .wv"
).split()


def find(folder: Path) -> list[Path]:
    """The recordings at any depth under a folder, sorted. Links are followed, each folder once."""
    found: list[Path] = []
    visited = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=_unreadable):
        if (real := Path(parent).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(filter(is_visible, subfolders))
        found += [Path(parent, name) for name in names if is_visible(name)]
    return sorted(path for path in found if path.suffix.lower() in _SUFFIXES)


def is_visible(name: str) -> bool:
    """False for what operating systems and archivers leave beside a user's files."""
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}; check the folder")

"""Which files in a folder are recordings."""

import os
from collections.abc import Collection
from pathlib import Path

from asc_keras.common.errors import InputError

SUFFIXES = (
    *".wav .flac .m4a .mp3 .ogg .opus .3gp .aac .aif .aifc .aiff .amr .ape .au".split(),
    *".bwf .caf .m4b .mka .mov .mp2 .mp4 .oga .rf64 .w64 .wave .webm .wma .wv".split(),
)


def find(folder: Path, suffixes: Collection[str] | None = SUFFIXES) -> list[Path]:
    """The recordings (with None, all files) under a folder, sorted. Links are followed, each folder once."""
    found: list[Path] = []
    visited = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=_unreadable):
        if (real := Path(parent).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(filter(is_visible, subfolders))
        if remote := [
            name for name in names if name.endswith(".icloud") and Path(name[:-7]).suffix.lower() in SUFFIXES
        ]:
            raise InputError(f"{parent}: {remote[0][1:-7]} is still in iCloud; download the folder first")
        found += [Path(parent, name) for name in names if is_visible(name)]
    return sorted(path for path in found if suffixes is None or path.suffix.lower() in suffixes)


def is_visible(name: str) -> bool:
    """False for what operating systems and archivers leave beside a user's files."""
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}; check the folder")

"""Which files in a folder are recordings."""

import os
from collections.abc import Iterable
from pathlib import Path

from asc_keras.audio.decoding import is_recording
from asc_keras.common.errors import InputError

SUFFIXES = (
    *".wav .flac .m4a .mp3 .ogg .opus .3gp .aac .aif .aifc .aiff .amr .ape .au".split(),
    *".bwf .caf .m4b .mka .mov .mp2 .mp4 .oga .qta .rf64 .w64 .wave .webm .wma .wv".split(),
)
"""A file with one of these is meant as a recording, so it is an error if it cannot be read."""

# These lie beside recordings in their thousands, and asking the decoder takes milliseconds for each.
_DOCUMENT_SUFFIXES = frozenset(".csv .jpeg .jpg .json .md .npy .npz .pdf .png .tsv .txt .xml .yaml".split())
_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def find(folder: Path) -> list[Path]:
    """Return the recordings under a folder, at any depth, sorted. They are chosen as in `recordings_among`.

    Example:
        >>> find(Path("recordings"))[0].suffix
        '.wav'
    """
    recordings, _ = recordings_among(all_files(folder))
    return recordings


def all_files(folder: Path) -> list[Path]:
    """Return the visible files under a folder, sorted. Links are followed, and each folder is entered once.

    Raises:
        InputError: If a folder cannot be read, or a recording in it has not been downloaded from iCloud.
    """
    found: list[Path] = []
    visited = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=_refuse_unreadable):
        real_parent = Path(parent).resolve()
        if real_parent in visited:
            subfolders.clear()
            continue
        visited.add(real_parent)
        subfolders[:] = sorted(filter(is_visible, subfolders))
        _refuse_icloud_placeholders(parent, names)
        found += [Path(parent, name) for name in names if is_visible(name)]
    return sorted(found)


def recordings_among(paths: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Divide files into the recordings and the others, each in the given order.

    A file with a usual suffix counts as a recording, so that a damaged one is reported when it is read. A file with an
    unknown suffix, or none, counts if a decoder finds sound in it.
    """
    recordings, others = [], []
    for path in paths:
        suffix = path.suffix.lower()
        if suffix in SUFFIXES or (suffix not in _DOCUMENT_SUFFIXES and is_recording(path)):
            recordings.append(path)
        else:
            others.append(path)
    return recordings, others


def is_visible(name: str) -> bool:
    """Return False for the name of something that an operating system or an archiver leaves beside a user's files."""
    return not name.startswith(".") and name not in _LITTER


def _refuse_icloud_placeholders(parent: str, names: Iterable[str]) -> None:
    for name in names:
        if name.endswith(".icloud"):
            original = name.removeprefix(".").removesuffix(".icloud")
            if Path(original).suffix.lower() in SUFFIXES:
                raise InputError(f"{parent}: {original} is still in iCloud; download the folder first")


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}; check the folder")

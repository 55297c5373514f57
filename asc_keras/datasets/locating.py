"""Finding a listed file as the system that the list was written on would have."""

import os
import unicodedata
from collections.abc import Callable
from functools import cache

from asc_keras.common.errors import InputError


def forgiving_locator() -> Callable[[str], str]:
    """A function from a listed path to the one on disk. Windows and macOS ignore case, and macOS splits accents."""

    @cache
    def listing(folder: str) -> tuple[set[str], dict[str, list[str]]]:
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except OSError:
            names = []
        alike: dict[str, list[str]] = {}
        for name in names:
            alike.setdefault(_folded(name), []).append(name)
        return set(names), alike

    def locate(path: str) -> str:
        folder, name = os.path.split(path)
        if not name:
            return path
        folder = locate_folder(folder)
        names, alike = listing(folder)
        if name not in names and (found := alike.get(_folded(name))):
            if len(found) > 1:
                raise InputError(f"{path} could be {' or '.join(sorted(found))}; write it as it is on disk")
            name = found[0]
        return os.path.join(folder, name)  # noqa: PTH118

    locate_folder = cache(locate)
    return locate


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

"""Finding a listed file as the system that the list was written on would have."""

import os
import unicodedata
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from asc_keras.common.errors import InputError


def locator(root: Path) -> Callable[[str], str]:
    """A function from a listed name to the path on disk. Windows and macOS ignore case, and macOS splits accents.

    The work is done once for each folder, since a list may have 230,350 rows.
    """

    @cache
    def on_disk(folder: Path) -> "_Folder":
        return _Folder(folder if folder == folder.parent else Path(on_disk(folder.parent).find(folder.name)))

    @cache
    def listed(folder: str) -> "_Folder":
        return on_disk(Path(os.path.normpath(root / os.path.expanduser(folder))))  # noqa: PTH111

    def locate(listed_name: str) -> str:
        folder, slash, name = listed_name.replace("\\", "/").rpartition("/")
        return listed(folder or slash).find(name)

    return locate


class _Folder:
    def __init__(self, path: Path) -> None:
        self._prefix = str(path).rstrip(os.sep) + os.sep
        try:
            self._names = set(os.listdir(path))  # noqa: PTH208
        except OSError:
            self._names = set()

    def find(self, name: str) -> str:
        if self._names and name not in self._names and (alike := self._by_folded_name.get(_folded(name))):
            if len(alike) > 1:
                raise InputError(f"{self._prefix}{name} could be {' or '.join(alike)}; write it as it is on disk")
            name = alike[0]
        return self._prefix + name

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in sorted(self._names):
            alike.setdefault(_folded(name), []).append(name)
        return alike


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

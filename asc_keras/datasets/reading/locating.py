"""Finding a listed file as the system that the list was written on would have."""

import os
import unicodedata
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from asc_keras.common.errors import InputError


def locator(root: Path) -> Callable[[str], str]:
    """Return a function from a name in a list to the absolute path on disk. Relative names start at `root`.

    Windows and macOS ignore case, macOS splits accents, and Windows writes backslashes. A name that is on disk
    exactly as listed is always taken as it is. Each folder is read once, since a list may have 230,350 rows.
    """

    @cache
    def folder_on_disk(path: Path) -> "_Folder":
        if path == path.parent:
            return _Folder(path)
        parent = folder_on_disk(path.parent)
        return _Folder(Path(parent.find(path.name)))

    @cache
    def listed_folder(name: str) -> "_Folder":
        return folder_on_disk(Path(os.path.normpath(root / os.path.expanduser(name))))  # noqa: PTH111

    def locate(listed_name: str) -> str:
        if "\\" in listed_name:
            folder, slash, name = listed_name.rpartition("/")
            if name not in listed_folder(folder or slash).names:
                listed_name = listed_name.replace("\\", "/")
        folder, slash, name = listed_name.rpartition("/")
        return listed_folder(folder or slash).find(name)

    return locate


def folded(name: str) -> str:
    """Return a name without the differences of case, outer spaces and the encoding of accents."""
    return unicodedata.normalize("NFC", name).casefold().strip()


class _Folder:
    """The names in one folder, which need not exist."""

    def __init__(self, path: Path) -> None:
        self._prefix = str(path).rstrip(os.sep) + os.sep
        try:
            self.names = set(os.listdir(path))  # noqa: PTH208
        except (OSError, ValueError):
            self.names = set()

    def find(self, name: str) -> str:
        """Return the path of the entry that is spelt like `name`, or of `name` itself if there is none."""
        if not self.names or name in self.names:
            return self._prefix + name
        spellings = self._spellings.get(folded(name), [name])
        if len(spellings) > 1:
            raise InputError(f"{self._prefix}{name} could be {' or '.join(spellings)}; write it as it is on disk")
        return self._prefix + spellings[0]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in sorted(self.names):
            spellings.setdefault(folded(name), []).append(name)
        return spellings

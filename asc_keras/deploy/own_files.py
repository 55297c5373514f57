"""Telling an earlier export's files from the user's, so that a new export replaces only the former."""

from collections.abc import Collection, Iterable
from pathlib import Path

import asc_keras
from asc_keras.common.errors import InputError, argument

_MARK = "Written by asc-keras"
_BYTES_SEARCHED = 200

NOTICE = f"{_MARK} {asc_keras.__version__}. A new export replaces this file."


def with_notice(name: str, text: str) -> str:
    """Return the text of a file in C, JavaScript, CSS, HTML or Markdown, below a comment that holds the notice."""
    comment = f"<!-- {NOTICE} -->" if name.endswith((".md", ".html")) else f"/* {NOTICE} */"
    return f"{comment}\n\n{text}"


def has_notice(path: Path) -> bool:
    """Return whether a file begins with the notice of an export of any version."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(_BYTES_SEARCHED)


def check_writable(folder: Path, names: Iterable[str], earlier_models: Collection[str]) -> None:
    """Raise an `InputError` unless an export may write these files.

    Args:
        folder: The export's folder, which need not exist.
        names: The paths of the files within it.
        earlier_models: Those that an earlier export is known to have written, though they cannot hold a notice.
    """
    remedy = f"give another folder as {argument('out')}"
    for name in names:
        path = folder / name
        for parent in path.parents:
            if parent.exists() and not parent.is_dir():
                raise InputError(f"{parent}: is a file; {remedy}")
        if path.exists() and name not in earlier_models and not has_notice(path):
            raise InputError(f"{path}: would be overwritten, and no export wrote it; {remedy}")

"""The errors that the library raises on purpose. Each message says where, what was found and what to do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_naming_flags = False


class AscKerasError(Exception):
    """The root of the library's errors."""


class InputError(AscKerasError, ValueError):
    """A file, setting or argument cannot be used. The command line exits with 2."""


class CheckFailed(AscKerasError):
    """A model is over its budget, diverged, or differs from its export. The command line exits with 1."""


@contextmanager
def error_context(where: object) -> Iterator[None]:
    """Put a file or key in front of the message of any `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def argument(name: str, flag: str | None = None) -> str:
    """Return an argument's name as the reader of a message typed it.

    Args:
        name: The name in Python, such as `min_confidence`.
        flag: The name on the command line, where it is not simply `--min-confidence`.
    """
    if _naming_flags:
        return flag or "--" + name.replace("_", "-")
    return f"`{name}`"


@contextmanager
def naming_flags() -> Iterator[None]:
    """Make `argument` name the command line's flags, in every thread, while the block runs."""
    set_naming_flags(True)
    try:
        yield
    finally:
        set_naming_flags(False)


def is_naming_flags() -> bool:
    """Return whether `argument` names the command line's flags."""
    return _naming_flags


def set_naming_flags(enabled: bool) -> None:
    """Make `argument` name flags or Python's arguments from now on, as a worker process must do for its parent."""
    global _naming_flags
    _naming_flags = enabled


def suggest(word: str, valid: Iterable[str]) -> str:
    """Return the remedy for an unknown name: the nearest valid one, or all of them when none is near."""
    choices = sorted(valid)
    nearest = get_close_matches(word.lower(), choices, n=1)
    if nearest:
        return f"did you mean {nearest[0]}?"
    return f"use one of {', '.join(choices)}" if choices else "remove it"


def abbreviate(names: Iterable[object], most: int = 5) -> str:
    """Return the first few names and a count of the rest, for a message that must stay one line."""
    names = list(names)
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"

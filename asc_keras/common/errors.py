"""The errors that the library raises on purpose. Each message says where, what was found and what to do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice


class AscKerasError(Exception):
    """The root of the library's errors."""


class InputError(AscKerasError, ValueError):
    """A file, setting or argument cannot be used. The command line exits with 2."""


class CheckFailed(AscKerasError):
    """A model is over its budget, diverged, or differs from its export. The command line exits with 1."""


@contextmanager
def about(where: object) -> Iterator[None]:
    """Put the file or key in front of the message of any `InputError` from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def suggest(word: str, valid: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest valid one, or all of them when none is near."""
    choices = sorted(valid)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {nearest[0]}?"
    return f"use one of {', '.join(choices)}" if choices else "remove it"


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message that must stay one line."""
    names = list(names)
    shown = ", ".join(map(str, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"

"""How a command is declared: its arguments, what it calls and what it gives back, all in one place."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

DONE = 0
CHECK_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


class Argument:
    """A positional argument or a flag, with the options that argparse's `add_argument` takes."""

    def __init__(self, name: str, **options: Any) -> None:
        self.name = name
        self.options = options


@dataclass
class Result:
    """What a command has to show. Only one of `data` and `lines` is used, and either may be an iterator.

    Attributes:
        data: What `--json` prints. An iterator becomes a list, which is printed a row at a time.
        lines: What is printed otherwise.
        status: The exit status. It is read after printing, so an iterator may still change it.
        must_finish: Whether the iterator also writes a file, and so must reach its end even if nobody reads it.
        is_file: Whether `lines` are a file for another program. They then keep their tabs, and are UTF-8.
    """

    data: Any
    lines: Iterable[str]
    status: int = DONE
    must_finish: bool = False
    is_file: bool = False


@dataclass(frozen=True)
class Command:
    """One of the commands of `asc-keras`."""

    name: str
    summary: str
    arguments: tuple[Argument, ...]
    call: Callable[[Namespace], Result]


def command(name: str, summary: str, *arguments: Argument) -> Callable[[Callable[[Namespace], Result]], Command]:
    """Return a decorator that makes a `Command` of a function from the parsed arguments to the result."""
    return lambda call: Command(name, summary, arguments, call)

"""How the library speaks: through the logger `asc_keras`, and through `warnings` for doubtful settings.

`logger.info` tells of progress. `logger.warning` tells of something in the data that the user should look at.
"""

import inspect
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from asc_keras.common.text import printable

_warnings_shown: ContextVar[set[str] | None] = ContextVar("warnings_shown", default=None)


class AscKerasWarning(UserWarning):
    """A setting or argument is legal, but probably not what was meant."""


class _DefaultHandler(logging.Handler):
    """Writes to stderr until the application sets up logging of its own."""

    def emit(self, record: logging.LogRecord) -> None:
        if _reaches_other_handlers() or sys.stderr is None:
            return
        with suppress(OSError, ValueError):  # A closed pipe is no reason to stop a run.
            sys.stderr.write(record.getMessage() + "\n")
            sys.stderr.flush()


def _reaches_other_handlers() -> bool:
    if len(logger.handlers) > 1:
        return True
    return logger.propagate and bool(logging.root.handlers)


def _make_printable(record: logging.LogRecord) -> bool:
    """Spell out control codes in labels and file names, whichever handler gets the message."""
    record.msg = printable(record.getMessage())
    record.args = None
    return True


def _is_no_repeat(record: logging.LogRecord) -> bool:
    shown = _warnings_shown.get()
    if shown is None or record.levelno != logging.WARNING:
        return True
    is_new = record.getMessage() not in shown
    shown.add(record.getMessage())
    return is_new


logger = logging.getLogger("asc_keras")
logger.addFilter(_make_printable)
logger.addFilter(_is_no_repeat)
logger.addHandler(_DefaultHandler())
if logger.level == logging.NOTSET:
    logger.setLevel(logging.INFO)


@contextmanager
def without_repeats() -> Iterator[None]:
    """Log each distinct warning of the calling thread only once while the block runs. Blocks may be nested."""
    shown = _warnings_shown.get()
    token = _warnings_shown.set(set() if shown is None else shown)
    try:
        yield
    finally:
        _warnings_shown.reset(token)


def warn(message: str) -> None:
    """Issue an `AscKerasWarning` that points at the caller's own line, unless the logger is silenced."""
    if not logger.isEnabledFor(logging.WARNING):
        return
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("asc_keras."):
        frame = frame.f_back
        level += 1
    warnings.warn(printable(message), AscKerasWarning, stacklevel=level)

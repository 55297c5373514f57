"""What the command does to its process, which the library never does: stderr, logging, warnings, environment."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from typing import Any, TextIO

from asc_keras.common.errors import naming_flags
from asc_keras.common.garbage import collect_garbage_rarely
from asc_keras.common.messages import logger

_STDERR_DESCRIPTOR = 2
_TENSORFLOW_LOGGERS = ("tensorflow", "absl")


def prepare_own_process() -> None:
    """Make the changes that cannot be undone, in a process that will end with the command."""
    collect_garbage_rarely()
    atexit.register(gc.freeze)  # This skips the slow collection on exit.
    atexit.register(_drop_unread_output)


@contextmanager
def taking_over_process(*, quiet: bool, verbose: bool) -> Iterator[None]:
    """Set the process up for a command, and put everything back afterwards.

    Args:
        quiet: Show warnings and errors, but no progress.
        verbose: Also show debugging messages, and all that TensorFlow and LiteRT say.
    """
    with ExitStack() as stack:
        stack.enter_context(_setting_variable("KERAS_BACKEND", "tensorflow"))
        if not verbose:
            stack.enter_context(_setting_variable("TF_CPP_MIN_LOG_LEVEL", "3"))
        stack.enter_context(_separate_stderr(drop_native_lines=not verbose))
        stack.enter_context(_logging_to_stderr(quiet=quiet, verbose=verbose))
        stack.enter_context(_plain_warnings(verbose=verbose))
        stack.enter_context(naming_flags())
        yield


class _Stderr:
    """Stands in for `sys.stderr`. Once nobody reads the messages, they are lost and the work goes on."""

    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        if self.stream is not None:
            with suppress(OSError):
                self.stream.write(text)
        return len(text)

    def flush(self) -> None:
        if self.stream is not None:
            with suppress(OSError):
                self.stream.flush()

    def isatty(self) -> bool:
        return self.stream is not None and self.stream.isatty()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def _separate_stderr(*, drop_native_lines: bool) -> Iterator[None]:
    """Move Python's stderr to a descriptor of its own, so that descriptor 2 carries only what C++ code writes.

    Python's original stream must not be used meanwhile. On a Windows console it calls `WriteConsoleW`, which
    fails once its descriptor points at a file. A stream that is opened on the duplicate is a console stream too.
    """
    original = sys.stderr
    stand_in: Any = _Stderr(original)
    stand_in.flush()
    with ExitStack() as stack:
        # Logging handlers that libraries make meanwhile keep the stand-in for good.
        stack.callback(setattr, stand_in, "stream", original)
        if _descriptor_of(original) == _STDERR_DESCRIPTOR:
            stand_in.stream = stack.enter_context(_duplicate_of(original))
        if drop_native_lines and sys.__stderr__ is not None:  # Otherwise there is no descriptor 2.
            stack.enter_context(_dropping_descriptor(_STDERR_DESCRIPTOR))
        stack.enter_context(redirect_stderr(stand_in))
        yield


def _descriptor_of(stream: Any) -> int | None:
    try:
        return stream.fileno()
    except (AttributeError, OSError, ValueError):  # It is None, or a stream in memory.
        return None


@contextmanager
def _duplicate_of(stream: TextIO) -> Iterator[TextIO]:
    duplicate = os.fdopen(
        os.dup(stream.fileno()), "w", buffering=1, encoding=stream.encoding, errors="backslashreplace"
    )
    try:
        yield duplicate
    finally:
        with suppress(OSError):  # The reader has gone, and left some text unread.
            duplicate.close()


@contextmanager
def _dropping_descriptor(descriptor: int) -> Iterator[None]:
    saved = os.dup(descriptor)
    _point_at_nothing(descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def _point_at_nothing(descriptor: int) -> None:
    nothing = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nothing, descriptor)
    os.close(nothing)


def _drop_unread_output() -> None:
    """If the reader of stdout has gone, keep Python's last flush from failing, which would change the exit status."""
    if sys.stdout is None:
        return
    try:
        sys.stdout.flush()
    except OSError:
        _point_at_nothing(sys.stdout.fileno())


@contextmanager
def _setting_variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


@contextmanager
def _logging_to_stderr(*, quiet: bool, verbose: bool) -> Iterator[None]:
    """Show log records as plain lines. TensorFlow sets up no handlers of its own when the root logger has one."""
    handler = logging.StreamHandler(sys.stderr)
    if not verbose:
        handler.addFilter(lambda record: record.name.split(".")[0] not in _TENSORFLOW_LOGGERS)
    level_before = logger.level
    if quiet:
        logger.setLevel(logging.WARNING)
    else:
        logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        logger.setLevel(level_before)


@contextmanager
def _plain_warnings(*, verbose: bool) -> Iterator[None]:
    """Show each warning as one line, without the source line that issued it."""

    def show_warning(message: Warning | str, *details: Any, **named_details: Any) -> None:
        logger.warning(f"warning: {' '.join(str(message).split())}")

    with warnings.catch_warnings():
        if not verbose:  # These are for the libraries' programmers.
            for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
                warnings.simplefilter("ignore", category)
        warnings.showwarning = show_warning
        yield

"""Progress, which goes to stderr so that stdout holds results alone."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from tqdm import tqdm

from asc_keras.common.text import printable


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def bar(description: str, items: Iterable[Any] | None = None, **options: Any) -> "tqdm[Any]":
    """A bar with the time left. It shows once a job takes a moment, and spares log files most updates."""
    interval_seconds = 0.2 if sys.stderr.isatty() else 10
    options = {"delay": 0.5, "mininterval": interval_seconds, "dynamic_ncols": True, **options}
    return tqdm(items, desc=description, **options)


@contextmanager
def hushed() -> Iterator[None]:
    """Drop what TensorFlow and LiteRT print on the way; their C++ code writes past `sys.stderr`."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile("w") as sink, redirect_stdout(sink):
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)

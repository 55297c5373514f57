"""The threads in which TensorFlow calls back into Python to make batches."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import tensorflow as tf

_MOST_READERS = 4
_SECONDS_TO_DRAIN = 0.1

_permits = threading.Semaphore(_MOST_READERS)
_is_exiting = threading.Event()


def reader_count() -> int:
    """Return how many batches to make at once. One reader outruns a CPU's training, and more only take memory."""
    return _MOST_READERS if tf.config.get_visible_devices("GPU") else 1


@contextmanager
def reading() -> Iterator[bool]:
    """Make a batch in this block, if the value that it gives is true.

    After Ctrl-C or an error, batches are still being made ahead. Python freezes such a thread when it exits, and
    TensorFlow would wait for it for ever. So the exit first lets these blocks end, and no new one starts.
    """
    _watch_for_exit()
    with _permits:
        yield not _is_exiting.is_set()


@cache
def _watch_for_exit() -> None:
    atexit.register(_stop_readers)


def _stop_readers() -> None:
    _is_exiting.set()
    for _ in range(_MOST_READERS):
        _permits.acquire()
    _permits.release(_MOST_READERS)
    time.sleep(_SECONDS_TO_DRAIN)  # The calls that fill the buffers now return at once.

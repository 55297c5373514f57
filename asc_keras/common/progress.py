"""Progress of long jobs: a bar on a terminal, and whole lines of the log anywhere else."""

import logging
import sys
import threading
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from asc_keras.common.messages import logger

_SECONDS_BETWEEN_LINES = 10


class _Bar(tqdm):
    """A tqdm bar that leaves no thread behind, since one would make it unsafe to fork workers."""

    monitor_interval = 0


_Bar.set_lock(threading.RLock())  # tqdm's own lock starts a helper process on macOS.


class _LogLines:
    """The file to which a bar is drawn when nobody is watching a terminal."""

    def write(self, text: str) -> None:
        line = text.strip()
        if line:
            logger.info(line)


def progress_bar(description: str, items: Iterable[Any] | None = None, **options: Any) -> "tqdm[Any]":
    """Return a tqdm bar that appears once the job has taken a moment, unless the logger is silenced.

    Args:
        description: What is being done, such as "features".
        items: What the bar yields when it is iterated over. Without them, call its `update`.
        options: Any of tqdm's, such as `total` and `unit`.
    """
    style: dict[str, Any] = {"miniters": 1, "disable": not logger.isEnabledFor(logging.INFO)}
    if _has_terminal():
        style.update(delay=0.5, mininterval=0.2, dynamic_ncols=True)
    else:
        style.update(delay=_SECONDS_BETWEEN_LINES, mininterval=_SECONDS_BETWEEN_LINES, file=_LogLines())
        style.update(ncols=0, position=0)  # No bar is drawn, and the cursor is not moved for nested jobs.
    return _Bar(items, desc=description, **(style | options))


def _has_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # There is no stderr, or it is closed.
        return False

"""Progress of long jobs: a bar on a terminal, and whole lines of the log anywhere else."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from asc_keras.common.messages import logger

_SECONDS_BETWEEN_LINES = 10


class _LogLines:
    """The file to which a bar is drawn when nobody is watching a terminal."""

    def write(self, text: str) -> None:
        if line := text.strip():
            logger.info(line)


def progress_bar(description: str, items: Iterable[Any] | None = None, **options: Any) -> "tqdm[Any]":
    """Return a tqdm bar that appears once the job has taken a moment, unless the logger is silenced."""
    if sys.stderr is not None and sys.stderr.isatty():
        style: dict[str, Any] = {"delay": 0.5, "mininterval": 0.2, "dynamic_ncols": True}
    else:
        style = {"delay": _SECONDS_BETWEEN_LINES, "mininterval": _SECONDS_BETWEEN_LINES, "ncols": 0}
        style["file"] = _LogLines()
    return tqdm(items, desc=description, disable=not logger.isEnabledFor(logging.INFO), **(style | options))

"""What passes between the command's process and its workers, pickled, through pipes that only they hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from asc_keras.experiment.repeats.plans import PlannedRun

# Sources of a `Log` that are not loggers.
PRINTED = "<print>"
WARNINGS = "<warnings>"

Work = Callable[[PlannedRun, Callable[["Epoch"], None]], None]
"""Makes a run in a worker, and passes each epoch that ends to its second argument. It must pickle."""


@dataclass(frozen=True)
class Setup:
    """The first thing that a worker is sent: what it must know of its parent."""

    parent_id: int
    threads: int
    names_flags: bool
    plugins: dict[Path, bytes]


@dataclass(frozen=True)
class Task:
    """A run for a worker to make."""

    work: Work
    planned: PlannedRun


@dataclass(frozen=True)
class Log:
    """A line that was logged, printed or issued as a warning. `source` is a logger's name, `PRINTED` or `WARNINGS`."""

    source: str
    level: int
    text: str


@dataclass(frozen=True)
class Epoch:
    """An epoch has ended. They count from 1."""

    number: int
    total: int


@dataclass(frozen=True)
class Finished:
    """The run is complete, and the worker is free."""


@dataclass(frozen=True)
class Failed:
    """The run raised an error, and the worker is free. The text of a bug is its traceback."""

    kind: Literal["check", "input", "bug"]
    text: str


@dataclass(frozen=True)
class Died:
    """The worker's pipe has closed."""


Message = Log | Epoch | Finished | Failed | Died

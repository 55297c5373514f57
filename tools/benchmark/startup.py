"""How soon the command answers."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from harness import Bench, Row, seconds_of


def rows(bench: Bench) -> Iterator[Row]:
    for title, command in [
        ("`asc-keras --help`", ["-m", "asc_keras", "--help"]),
        ("`import asc_keras`", ["-c", "import asc_keras"]),
    ]:
        work = partial(subprocess.run, [sys.executable, *command], capture_output=True, check=True)
        yield title, "", f"{seconds_of(work, 9):.2f} s", ""

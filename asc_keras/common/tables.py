"""CSV files in which users' text stays text when a spreadsheet opens them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.common.files import write_text

_HEADER_WITHIN_LINES = 20
# Leading quotes are part of the pattern so that `unquoted` undoes exactly what `write_table` did.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_table(path: Path, table: pd.DataFrame, **options: Any) -> None:
    """Write a CSV file, with a `'` before any text that a spreadsheet would run as a formula."""
    safe = table.rename(columns=_quoted)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, np.array(list(map(_quoted, safe.iloc[:, position].tolist())), object))
    write_text(path, safe.to_csv(index=False, lineterminator="\n", **options))


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[int, str] | None:
    """The number, from 0, of the first line whose cells are a header, and the separator that makes them one."""
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES]):
        for separator in sorted("\t,;|", key=lambda each: each not in line):
            if is_header(line.split(separator)):
                return number, separator
    return None


def unquoted(cell: str) -> str:
    """A cell as it was before `write_table`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _quoted(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell

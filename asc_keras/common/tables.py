"""CSV files in which users' text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.common.files import write_text

_HEADER_WITHIN_LINES = 20
_SEPARATORS = "\t,;|"
# Leading quotes are part of the pattern so that `unquoted` undoes exactly what `write_table` did.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_table(path: Path, table: pd.DataFrame, **options: Any) -> None:
    """Write a CSV file atomically. The other arguments are those of `csv_text`."""
    write_text(path, csv_text(table, **options))


def csv_text(table: pd.DataFrame, **options: Any) -> str:
    """Return a table as CSV, with a `'` before any text that a spreadsheet would run as a formula.

    Text is otherwise kept exactly, with any backslashes, line breaks and outer spaces. NaN becomes an empty cell.

    Args:
        table: The rows. Their index is not written.
        options: Any of `DataFrame.to_csv`'s, such as `sep`.
    """
    safe = table.rename(columns=_quoted)
    needs_double_quotes = any(map(_is_lost_without_double_quotes, safe.columns))
    for position, dtype in enumerate(table.dtypes):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        cells = [_quoted(cell) for cell in safe.iloc[:, position].tolist()]
        safe.isetitem(position, np.array(cells, object))
        if any(map(_is_lost_without_double_quotes, cells)):
            needs_double_quotes = True
    if needs_double_quotes:
        options["quoting"] = csv.QUOTE_NONNUMERIC
    return safe.to_csv(index=False, lineterminator="\n", **options)


def csv_line(cells: Iterable[Any], separator: str = ",") -> str:
    """Return one row as `csv_text` writes it, without a line break. None becomes an empty cell."""
    safe = [_quoted(cell) for cell in cells]
    needs_double_quotes = any(map(_is_lost_without_double_quotes, safe))
    line = io.StringIO()
    options: dict[str, Any] = {"quoting": csv.QUOTE_NONNUMERIC} if needs_double_quotes else {}
    csv.writer(line, delimiter=separator, lineterminator="\n", **options).writerow(safe)
    return line.getvalue().removesuffix("\n")


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[int, str] | None:
    """Find the first line whose cells satisfy `is_header`.

    Returns:
        The line's number, from 0, and the separator between its cells. None if no early line is a header.
    """
    lines = text.split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES]
    for number, line in enumerate(lines):
        separators = [separator for separator in _SEPARATORS if separator in line]
        for separator in separators or ["\t"]:  # A line without any may be the header of a single column.
            if is_header(line.split(separator)):
                return number, separator
    return None


def unquoted(cell: str) -> str:
    """Return a cell as it was before `write_table`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _quoted(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _is_lost_without_double_quotes(cell: Any) -> bool:
    """Return whether a cell needs quotes that Python's writer would not give it by itself."""
    if not isinstance(cell, str):
        return False
    return "\r" in cell or cell != cell.strip()

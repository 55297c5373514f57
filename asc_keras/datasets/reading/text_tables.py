"""Tables of text, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from asc_keras.common.errors import InputError
from asc_keras.common.tables import find_header, unquoted

MAX_ROWS = 2_000_000

_SEPARATORS = "\t,;|"
_PEEK_BYTES = 4096


@dataclass(frozen=True)
class TextTable:
    """A header, the rows under it that hold anything, and their line numbers. No row is shorter than the header."""

    header: list[str]
    rows: list[tuple[str, ...]]
    lines: list[int]

    def column(self, position: int, *, is_path: bool = False) -> list[str]:
        """Return a column's cells without outer spaces. Accents are composed, except in paths."""
        cells = [row[position].strip() for row in self.rows]
        joined = "".join(cells)  # One look at the whole column is faster than one at every cell.
        if "\n" in joined:
            line = next(line for line, cell in zip(self.lines, cells, strict=True) if "\n" in cell)
            raise InputError(f"line {line} ends a cell that runs over several lines; close its quote")
        if "'" in joined:
            cells = [unquoted(cell) for cell in cells]
        if is_path or joined.isascii():
            return cells
        return [unicodedata.normalize("NFC", cell) for cell in cells]


def letters(heading: str) -> str:
    """Return a heading's letters and digits in lower case, so that `Scene Label` equals `scene_label`."""
    return re.sub(r"[\W_]", "", heading.casefold())


def parse_table(text: str, is_header: Callable[[list[str]], bool]) -> TextTable | None:
    """Return the table under the first line whose cells satisfy `is_header`, or None if no early line does."""
    found = find_header(text, is_header)
    if found is None:
        return None
    title_lines, separator = found
    return _parse(text.split("\n", title_lines)[-1], separator, title_lines)


def parse_headerless_table(text: str, header: Sequence[str]) -> TextTable:
    """Return a table of tab-separated cells whose columns are known beforehand."""
    return _parse("\t".join(header) + "\n" + text, "\t", lines_above=-1)


def likely_header(text: str) -> list[str]:
    """Return the cells of the early line that has the most, to show what a table holds instead of a known header."""
    lines = text[:_PEEK_BYTES].splitlines()[:5] or [""]
    splits = (line.split(separator) for line in lines for separator in _SEPARATORS)
    cells = max(splits, key=len)
    return [cell.strip(' "')[:40] for cell in cells if cell.strip(' "')]


def peek(path: Path) -> str:
    """Return the start of a file, to tell its format by. Whoever then reads it checks its encoding."""
    try:
        with path.open("rb") as file:
            start = file.read(_PEEK_BYTES)
    except OSError:
        return ""
    return start.decode("ascii", errors="ignore").replace("\0", "").replace("\r", "\n").replace("\n\n", "\n")


def _parse(text: str, separator: str, lines_above: int) -> TextTable:
    """Parse text whose first line is the header."""
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"has over {MAX_ROWS:,} rows; split it")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[tuple[str, ...]] = []
    lines: list[int] = []
    try:
        header = [unquoted(heading.strip()) for heading in next(reader)]
        width = len(header)
        for cells in reader:
            content = "".join(cells)
            if not content.strip():
                continue
            line = lines_above + reader.line_num
            if "\n" in content and any(_holds_a_row(cell, separator, width) for cell in cells):
                first_line = lines[-1] + 1 if lines else lines_above + 2
                raise InputError(f"line {first_line} has a cell that runs over several lines; close its quote")
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise InputError(f"line {line} has more cells than the header; quote those that hold {separator!r}")
                cells += [""] * (width - len(cells))
            rows.append(tuple(cells))  # The garbage collector passes over tuples of text, but not over lists.
            lines.append(line)
    except csv.Error as error:
        raise InputError(f"line {lines_above + reader.line_num}: {error}; check its quotes") from None
    return TextTable(header, rows, lines)


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    """Tell a cell whose open quote has swallowed the next rows from a note of several lines."""
    separators = cell.count(separator) - cell.count(separator + " ")  # Prose has a space after each comma.
    return "\n" in cell and separators >= max(width - 1, 1)

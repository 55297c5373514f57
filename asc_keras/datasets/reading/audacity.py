"""Audacity's label tracks: a start, an end and a text on each line, with tabs between them."""

import re

import pandas as pd

from asc_keras.common.errors import InputError
from asc_keras.datasets.reading import times
from asc_keras.datasets.reading.text_tables import TextTable
from asc_keras.datasets.table import clip_table

_FREQUENCY_MARK = "\\"  # Starts the extra line that gives a spectral label's range in Hz.
_MOST_TITLE_LINES = 5
_DECIMAL = re.compile(r"-?\d+[.,]\d+(e[-+]?\d+)?")


def is_track(text: str) -> bool:
    """Return whether a file's first lines are those of a label track."""
    rows = [_cells(line) for line in text.split("\n") if line.strip()]
    first_label = next((cells for cells in rows[: _MOST_TITLE_LINES + 1] if _is_label(cells)), None)
    if first_label is None:
        return False
    holds_measurements = len(first_label) > 2 and _DECIMAL.fullmatch(first_label[2])
    return not holds_measurements


def parse_track(text: str) -> pd.DataFrame:
    """Return the labels as clips without a file name. A point label starts where it ends."""
    rows: list[tuple[str, ...]] = []
    lines: list[int] = []
    for number, line in enumerate(text.split("\n"), start=1):
        cells = _cells(line)
        if not any(cells) or cells[0] == _FREQUENCY_MARK:
            continue
        if _is_label(cells):
            rows.append((*cells, ""))  # A label need not have any text.
            lines.append(number)
        elif (
            rows or re.match(r"-?\d", cells[0]) or any(times.is_time(cell) for cell in cells)
        ):  # Otherwise it is a title or a header.
            raise InputError(f"line {number} is not a start, an end and a label with tabs between them; mend it")
    table = TextTable(["start", "end", "label"], rows, lines)
    starts, ends = times.parse_spans(table.column(0), table.column(1), lines).T
    return clip_table({"start": starts, "end": ends, "label": table.column(2)}, lines)


def _cells(line: str) -> tuple[str, ...]:
    """Split a line. Audacity writes no quotes, but a spreadsheet that saved the file again may have."""
    cells = (cell.strip() for cell in line.strip().split("\t"))
    return tuple(cell[1:-1].replace('""', '"') if re.fullmatch('".*"', cell) else cell for cell in cells)


def _is_label(cells: tuple[str, ...]) -> bool:
    return len(cells) >= 2 and times.is_time(cells[0]) and times.is_time(cells[1])

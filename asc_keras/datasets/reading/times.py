"""Positions in a recording, as people write them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from asc_keras.common.errors import InputError

# What the columns may be called, as `text_tables.letters` gives their headings.
_FORMS = "{} {}s {}sec {}secs {}seconds {}mmss {}hhmmss {}time {}times {}timesec {}timeseconds t{} time{}".split()
START_HEADINGS = {form.format(word) for word in ("start", "begin", "onset") for form in _FORMS}
END_HEADINGS = {form.format(word) for word in ("end", "stop", "offset") for form in _FORMS}

_NO_TIME = ("", "na", "n/a", "nan", "none", "null")
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/]\d\d?[-/]\d\d|\d\d?\.\d\d?\.\d{4}")
_TIME = re.compile(
    r"(?:(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d{1,6}):(?=[0-5]\d(?!\d)))?"
    r"(?P<seconds>(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?)\s*(?:s|sec)?",
    re.IGNORECASE | re.ASCII,
)
_SURE_THOUSANDS = re.compile(r"(?<=\d)(?:[\s'\u2019](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},))")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MOST_SECONDS = 1e7  # Four months. More is a date or a count of samples.


def parse_spans(starts: Sequence[str], ends: Sequence[str], lines: Sequence[int]) -> np.ndarray:
    """Return `(rows, 2)` starts and ends in seconds. Both are NaN where both cells are empty or say `NA`.

    A time is written as `83.5`, `83,5`, `1:23.5` or `0:01:23.5`. `lines` are the rows' numbers, for messages.
    """
    has_decimal_commas = _commas_are_decimal([*starts, *ends])
    spans = np.full((len(lines), 2), np.nan)
    for row, (start, end, line) in enumerate(zip(starts, ends, lines, strict=True)):
        if start.lower() in _NO_TIME and end.lower() in _NO_TIME:
            continue
        if not start or not end:
            raise InputError(f"line {line} has only one of its start and end; give both")
        for cell in (start, end):
            if not has_decimal_commas and _MAYBE_THOUSANDS.fullmatch(cell):
                raise InputError(
                    f"line {line} has the time {cell}, which could be {cell.replace(',', '.')} or "
                    f"{cell.replace(',', '')} s; write it as one of those"
                )
        spans[row] = parse_seconds(start, line), parse_seconds(end, line)
        if spans[row, 1] < spans[row, 0]:
            raise InputError(f"line {line} ends at {end}, before its start at {start}; give the end, not the length")
    return spans


def parse_seconds(cell: str, line: int) -> float:
    """Return one time in seconds."""
    seconds = _seconds(cell)
    if not seconds < _MOST_SECONDS:
        raise InputError(f"line {line} has the time {cell!r}; give seconds or mm:ss from the start of the recording")
    return seconds


def is_time(cell: str) -> bool:
    """Return whether a cell can be read as a time."""
    return not math.isnan(_seconds(cell))


def may_hold_times(cells: Sequence[str]) -> bool:
    """Return whether a column could hold positions in recordings. One of words or of dates does not."""
    filled = [cell for cell in cells if cell.lower() not in _NO_TIME]
    has_number = any(cell.lstrip("-+.,")[:1].isdigit() and not _DATE.match(cell) for cell in filled)
    return has_number or not filled


def _seconds(cell: str) -> float:
    match = _TIME.fullmatch(_SURE_THOUSANDS.sub("", cell))
    if match is None:
        return math.nan
    minutes = 60 * int(match["hours"] or 0) + int(match["minutes"] or 0)
    return 60 * minutes + float(match["seconds"].replace(",", "."))


def _commas_are_decimal(cells: list[str]) -> bool:
    """Return whether the other cells show that one such as `1,234` has a decimal comma."""
    cells = [cell for cell in cells if cell]
    if all("," in cell and "." not in cell for cell in cells):
        return True
    return any(re.search(r",\d+$", cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)

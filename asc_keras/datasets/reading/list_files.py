"""List files: a header, then a row for each clip."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import read_text
from asc_keras.common.messages import logger
from asc_keras.common.tables import unquoted
from asc_keras.datasets.reading import times
from asc_keras.datasets.reading.locating import locator
from asc_keras.datasets.reading.sides import fold_number, sides_named
from asc_keras.datasets.reading.text_tables import (
    TextTable,
    letters,
    likely_header,
    parse_headerless_table,
    parse_table,
)
from asc_keras.datasets.table import (
    COLUMNS,
    DECISIONS,
    PUBLISHERS,
    REVIEW_COLUMNS,
    TIME_COLUMNS,
    clip_table,
    has_decision,
)

# From a heading's letters to the column that it names.
HEADINGS = {
    **{letters(name): name for name in COLUMNS + REVIEW_COLUMNS},
    **dict.fromkeys(times.START_HEADINGS, "start"),
    **dict.fromkeys(times.END_HEADINGS, "end"),
    "scenelabel": "label",
    "identifier": "group",
    "sourcelabel": "device",
}

_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_WINDOWS_DRIVE = r"[A-Za-z]:[\\/]|\\\\"
_LIKE_A_START = re.compile(r"(?!.*(date|day)).*(start|begin|onset)|(from|in|t0|t1|tmin|xmin|anfang)$")
_LIKE_AN_END = re.compile(r"(?!.*(date|day))(.*((?<!g)end|stop|offset|duration|length|len$)|(to|out|t1|t2|tmax|xmax)$)")
_HARMLESS_ALONE = ("offset", "stop")  # Such as a clock's offset, or the number of a bus stop.


def read_list(
    path: Path,
    root: Path | None = None,
    *,
    headings: Mapping[str, str] = HEADINGS,
    needed: Sequence[str] = ("filename", "label"),
    implied_header: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return the rows of a list file, also those that are marked as dropped.

    Args:
        path: The list.
        root: The folder that relative names start from. The default is the list's own.
        headings: From a heading's letters to the column that it names. Other columns are not read.
        needed: The columns that every row must fill in.
        implied_header: The columns of a tab-separated file that turns out to have no header.
    """
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise InputError(f"{path}: is a workbook; save it as CSV in UTF-8")
    text = read_text(path)
    with error_context(path):
        table = _find_table(text, headings, needed, implied_header)
        rows = _standard_columns(table, headings, path)
        _check_decisions(rows)
        is_set_aside = has_decision(rows, "dropped", "unlabelled")
        for column in needed:
            is_missing = rows[column] == ""
            if column == "label":
                is_missing &= ~is_set_aside
            _refuse_first(rows, is_missing, f"has no {column}; fill it in or remove the row")
        if os.name != "nt" and (":" in text or "\\\\" in text):
            on_windows = rows.filename.str.match(_WINDOWS_DRIVE)
            _refuse_first(rows, on_windows, "names {filename}, on a Windows drive; make it relative to the list")
        locate = locator((root or path.parent).absolute())
        rows["filename"] = [locate(name) for name in rows.filename.tolist()]
        # A stretch that had two labels is repeated once one of them has been corrected.
        may_repeat = is_set_aside | (has_decision(rows, "changed") & rows.start.notna())
        _check_repeats(rows[~may_repeat] if may_repeat.any() else rows)
        return _with_folds_and_sides(rows).reset_index(drop=True)


def other_columns(path: Path, known: Collection[str]) -> pd.DataFrame:
    """Return as text the columns of a list that give none of the `known` columns, in the rows of `read_list`."""
    table = _find_table(read_text(path), HEADINGS, ("filename", "label"), None)
    positions = [position for position, name in enumerate(table.header) if HEADINGS.get(letters(name)) not in known]
    cells = [[unquoted(row[position]) for position in positions] for row in table.rows]
    return pd.DataFrame(cells, columns=[table.header[position] for position in positions], dtype=object)


def marks_from_lists(clips: pd.DataFrame, lists: Mapping[str, Path], root: Path) -> np.ndarray:
    """Return for each clip the key, such as a side or a fold, of the list that names it, or "" if none does."""
    row_of_file = {filename: row for row, filename in enumerate(clips.filename.tolist())}
    if len(row_of_file) < len(clips):
        raise InputError(f"{root}: its lists name whole files; give stretches in a list file with a split column")
    locate = locator(root)
    marks = np.full(len(clips), "", object)
    for mark, path in lists.items():
        text = read_text(path)
        with error_context(path):
            table = _find_table(text, HEADINGS, ["filename"], implied_header=["filename", "label", "group"])
            position = [letters(heading) for heading in table.header].index("filename")
            names = np.array(table.column(position, is_path=True), object)
            rows = np.array([row_of_file.get(locate(name), -1) for name in names])
            if (rows < 0).any():
                raise InputError(f"the meta file lacks {abbreviate(names[rows < 0])}; use lists of one edition")
            is_taken = marks[rows] != ""
            if is_taken.any():
                other = lists[marks[rows][is_taken][0]]
                raise InputError(f"{other.name} also has {abbreviate(names[is_taken])}; restore the lists")
        marks[rows] = mark
    return marks


def _find_table(
    text: str, headings: Mapping[str, str], needed: Sequence[str], implied_header: Sequence[str] | None
) -> TextTable:
    def is_header(cells: list[str]) -> bool:
        return set(needed) <= {headings.get(letters(cell)) for cell in cells}

    table = parse_table(text, is_header)
    if table is None and implied_header:
        table = parse_headerless_table(text, implied_header)
    if not text.strip():
        raise InputError("is empty; add a header, and a row for each recording")
    if table is None:
        raise InputError(
            f"has the columns {abbreviate(likely_header(text), 12)}, but needs "
            f"{' and '.join(needed)}; rename them, or add a header as the first line"
        )
    if not table.rows:
        raise InputError("lists no recordings; add a row for each under the header")
    return table


def _standard_columns(table: TextTable, headings: Mapping[str, str], path: Path) -> pd.DataFrame:
    """Return a table of clips that is indexed by line number."""
    positions: dict[str, int] = {}
    timed = _headings_of_times(table)
    for position, heading in enumerate(table.header):
        name = headings.get(letters(heading))
        if name in TIME_COLUMNS and heading not in timed:
            continue
        if name in positions:
            raise InputError(f"has two columns for the {name}; remove or rename {heading}")
        if name:
            positions[name] = position
    columns: dict = {name: table.column(position, is_path=name == "filename") for name, position in positions.items()}
    if "start" in columns and "end" in columns:
        columns["start"], columns["end"] = times.parse_spans(columns["start"], columns["end"], table.lines).T
    elif "start" in headings.values():
        columns = {name: cells for name, cells in columns.items() if name not in TIME_COLUMNS}
        _refuse_unread_times(timed)
        unread = [heading for heading in table.header if headings.get(letters(heading)) in TIME_COLUMNS]
        if unread:
            logger.warning(f"{path}: gives no stretches in {abbreviate(unread)}, so its files are used whole")
    if "published" in columns:  # A user's column of that name may mean something else.
        columns["published"] = [name if name in PUBLISHERS else "" for name in columns["published"]]
    if "review_decision" in columns:
        columns["review_decision"] = [decision.lower() for decision in columns["review_decision"]]
    return clip_table(columns, table.lines)


def _headings_of_times(table: TextTable) -> list[str]:
    """Return the headings that suggest positions in a recording, unless their cells are words or dates."""
    return [
        heading
        for position, heading in enumerate(table.header)
        if _LIKE_A_START.match(letters(heading)) or _LIKE_AN_END.match(letters(heading))
        if times.may_hold_times([row[position].strip() for row in table.rows])
    ]


def _refuse_unread_times(timed: list[str]) -> None:
    """Refuse columns that seem to cut stretches out of the files, but are not a start and an end in seconds."""
    names = [letters(heading) for heading in timed]
    if len(names) == 1:
        is_unread = names[0] in HEADINGS and names[0] not in _HARMLESS_ALONE
    else:
        has_start = any(_LIKE_A_START.match(name) for name in names)
        has_end = any(_LIKE_AN_END.match(name) for name in names)
        is_unread = (has_start and has_end) or any(name in HEADINGS and name != "stop" for name in names)
    if is_unread:
        raise InputError(
            f"seems to have times in {abbreviate(timed)}; give stretches as the columns start and end, "
            "in seconds, or rename these to use whole files"
        )


def _check_decisions(rows: pd.DataFrame) -> None:
    if "review_decision" in rows:
        remedy = f"use one of {', '.join(DECISIONS)}, or leave it empty"
        _refuse_first(rows, ~has_decision(rows, "", *DECISIONS), "has the decision {review_decision!r}; " + remedy)


def _check_repeats(rows: pd.DataFrame) -> None:
    _refuse_first(rows, rows.start == rows.end, "starts and ends at {start:g} s; give a stretch, not a point")
    if rows.filename.is_unique:
        return
    is_repeat = rows.duplicated(["filename", "start", "end", "label"])
    _refuse_first(rows, is_repeat, "repeats {filename}; keep one row for each clip")
    is_whole = rows.start.isna()
    _refuse_first(
        rows,
        is_whole & rows.duplicated(["filename", "start"]),
        "gives {filename} a second label, but a clip has one label; keep one row, or give each a start and an end",
    )
    _refuse_first(
        rows,
        is_whole & rows.filename.duplicated(keep=False),
        "has all of {filename}, and other rows have stretches of it; give this row a start and an end too",
    )


def _with_folds_and_sides(rows: pd.DataFrame) -> pd.DataFrame:
    if not any(rows.split.tolist()) and not any(rows.fold.tolist()):
        return rows
    sides = rows.split.map({"": "", **sides_named(rows.split.unique())})
    _refuse_first(rows, sides.isna(), "has the split {split}; use train, validation or test")
    folds = rows.fold.map({name: fold_number(name) for name in rows.fold.unique()})
    is_stated = rows.fold != ""
    if is_stated.any():
        may_be_empty = (sides != "").any() or (rows.published != "").any()
        is_wrong = is_stated & (folds == "") if may_be_empty else folds == ""
        _refuse_first(rows, is_wrong, "has the fold {fold!r}; give it a number")
    return rows.assign(fold=folds, split=sides)


def _refuse_first(rows: pd.DataFrame, is_wrong: pd.Series, complaint: str) -> None:
    """Raise an error about the first wrong row. `complaint` may name its cells in braces."""
    if is_wrong.any():
        row = rows[is_wrong].iloc[0]
        raise InputError(f"line {row.name} {complaint.format_map(row.to_dict())}")

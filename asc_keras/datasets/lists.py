"""List files: a header, then a row for each recording."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import read_text
from asc_keras.common.tables import find_header, unquoted
from asc_keras.datasets.locating import locator
from asc_keras.datasets.table import COLUMNS, SIDES, clip_table

MAX_ROWS = 2_000_000

_OTHER_NAMES = {"scene_label": "label", "identifier": "group", "source_label": "device"}
_COLUMN_BY_LETTERS = {name.replace("_", ""): _OTHER_NAMES.get(name, name) for name in [*COLUMNS, *_OTHER_NAMES]}
_WINDOWS_DRIVE = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def read_list(path: Path, root: Path | None = None, *, label_column: str | None = "label") -> pd.DataFrame:
    """The clips of a list. File names are absolute, or relative to `root`, by default the list's folder.

    Args:
        label_column: Another name for the labels' column, or None for a list that needs none.
    """
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: is a workbook; save it as CSV in UTF-8")
    text = read_text(path)
    with error_context(path):
        if text.count("\n") > MAX_ROWS:
            raise InputError(f"has over {MAX_ROWS:,} rows; split it")
        names = _COLUMN_BY_LETTERS | ({label_column: "label"} if label_column else {})
        rows = _rows(
            text,
            lambda cell: names.get(re.sub(r"[\W_]", "", cell.lower())),
            {"filename", *(["label"] if label_column else [])},
        )
        _refuse_first(rows, rows.filename == "", "has no filename; fill it in or remove the row")
        if label_column:
            _refuse_first(rows, rows.label == "", "has no label; fill it in or remove the row")
        if os.name != "nt" and (":" in text or "\\\\" in text):
            on_windows = rows.filename.str.match(_WINDOWS_DRIVE.pattern)
            _refuse_first(rows, on_windows, "names {filename}, on a Windows drive; make it relative to the list")
        rows["filename"] = list(map(locator((root or path.parent).absolute()), rows.filename.tolist()))
        _refuse_first(rows, rows.filename.duplicated(), "repeats {filename}; keep one row for each file")
        return _with_folds_and_sides(rows).reset_index(drop=True)


def _rows(text: str, column_of: Callable[[str], str | None], needed: Collection[str]) -> pd.DataFrame:
    """The standard columns of the rows that hold anything, indexed by line number."""
    found = find_header(text, lambda cells: set(needed) <= set(map(column_of, cells)))
    if found is None:
        raise InputError(f"has no header with the columns {' and '.join(sorted(needed))}; add one as the first line")
    skipped, separator = found
    reader = csv.reader(io.StringIO(text.split("\n", skipped)[-1]), delimiter=separator, skipinitialspace=True)
    rows: dict[int, tuple[str, ...]] = {}
    try:
        header = next(reader)
        for cells in reader:
            if "".join(cells).strip():
                rows[skipped + reader.line_num] = tuple(cells)
    except csv.Error as error:
        raise InputError(f"line {skipped + reader.line_num}: {error}; check its quotes") from None
    if not rows:
        raise InputError("lists no recordings; add a row for each under the header")
    for line, row in rows.items():
        if len(row) > len(header) and "".join(row[len(header) :]).strip():
            raise InputError(f"line {line} has more cells than the header; quote those that hold {separator!r}")
    columns: dict[str, list[str]] = {}
    for position, heading in enumerate(header):
        if (name := column_of(heading)) in columns:
            raise InputError(f"has two columns for the {name}; remove or rename {heading}")
        if name:
            column = [row[position].strip() if position < len(row) else "" for row in rows.values()]
            columns[name] = _cleaned(column, is_path=name == "filename")
            if "\n" in "".join(column):
                line = next(line for line, cell in zip(rows, column, strict=True) if "\n" in cell)
                raise InputError(f"line {line} ends a cell that runs over several lines; close its quote")
    return clip_table(pd.DataFrame(columns, index=list(rows)))


def _cleaned(column: list[str], *, is_path: bool) -> list[str]:
    joined = "".join(column)
    if "'" in joined:
        column = list(map(unquoted, column))
    return column if is_path or joined.isascii() else [unicodedata.normalize("NFC", cell) for cell in column]


def _with_folds_and_sides(rows: pd.DataFrame) -> pd.DataFrame:
    sides = rows.split.map({each: {**SIDES, "": ""}.get(each.lower()) for each in rows.split.unique()})
    _refuse_first(rows, sides.isna(), "has the split {split}; use train, validation or test")
    numbers = {
        each: re.fullmatch(r"(?:fold\s*)?0*(\d+)(?:[.,]0*)?", each, re.IGNORECASE) for each in rows.fold.unique()
    }
    folds = rows.fold.map({each: match[1] if match else "" for each, match in numbers.items()})
    if (rows.fold != "").any():
        lacking = (folds == "") & ((rows.fold != "") | bool((sides == "").all()))
        _refuse_first(rows, lacking, "has the fold {fold!r}; give it a number")
    return rows.assign(fold=folds, split=sides)


def _refuse_first(rows: pd.DataFrame, is_bad: pd.Series, complaint: str) -> None:
    if is_bad.any():
        row = rows[is_bad].iloc[0]
        raise InputError(f"line {row.name} {complaint.format_map(row.to_dict())}")

"""List files: a header, then a row for each recording."""

import csv
import io
import os
import re
import unicodedata
from pathlib import Path

import pandas as pd

from asc_keras.common.errors import InputError, about
from asc_keras.common.files import read_text
from asc_keras.common.tables import unquoted
from asc_keras.datasets.locating import forgiving_locator
from asc_keras.datasets.table import COLUMNS, SIDES, clip_table

_SEPARATORS = "\t,;|"
_HEADER_WITHIN_LINES = 20
_TAU_NAMES = {"scene_label": "label", "identifier": "group", "source_label": "device"}
_COLUMN_BY_LETTERS = {re.sub("_", "", name): _TAU_NAMES.get(name, name) for name in [*COLUMNS, *_TAU_NAMES]}


def read_list(path: Path, root: Path | None = None) -> pd.DataFrame:
    """The clips of a list. File names are absolute, or relative to `root`, by default the list's folder."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: is a workbook; save it as CSV in UTF-8")
    text = read_text(path)
    header_line, separator = _find_header(path, text)
    rows = _rows(path, text, header_line, separator)
    _refuse_first(path, rows, rows.filename == "", "has no filename; fill it in or remove the row")
    _refuse_first(path, rows, rows.label == "", "has no label; fill it in or remove the row")
    folder = (root or path.parent).absolute()
    if os.name != "nt":
        on_windows = rows.filename.str.match(r"[A-Za-z]:[\\/]|\\\\")
        _refuse_first(path, rows, on_windows, "names {filename}, on a Windows drive; make it relative to the list")
    on_disk = forgiving_locator()
    with about(path):
        rows["filename"] = [on_disk(_joined(str(folder), name)) for name in rows.filename.tolist()]
    _refuse_first(path, rows, rows.filename.duplicated(), "repeats {filename}; keep one row for each file")
    rows["label"] = [unicodedata.normalize("NFC", label) for label in rows.label.tolist()]
    rows["fold"] = rows.fold.str.replace(r"^0*(\d+)([.,]0*)?$", r"\1", regex=True)
    if (rows.fold != "").any() and (rows.split == "").all():
        _refuse_first(path, rows, rows.fold == "", "has no fold, unlike other lines; fill it in")
    sides = rows.split.str.lower().map({**SIDES, "": ""})
    _refuse_first(path, rows, sides.isna(), "has the split {split}; use train, validation or test")
    return rows.assign(split=sides).reset_index(drop=True)


def _column(cell: str) -> str | None:
    return _COLUMN_BY_LETTERS.get(re.sub(r"[\W_]", "", cell.lower()))


def _find_header(path: Path, text: str) -> tuple[int, str]:
    """The first line that names the needed columns, and the separator with which it does."""
    for number, line in zip(range(_HEADER_WITHIN_LINES), io.StringIO(text), strict=False):
        for separator in _SEPARATORS:
            if {"filename", "label"} <= set(map(_column, line.split(separator))):
                return number, separator
    raise InputError(f"{path}: has no header with the columns filename and label; add one as the first line")


def _rows(path: Path, text: str, header_line: int, separator: str) -> pd.DataFrame:
    """The standard columns of the rows that hold anything, indexed by line number."""
    lines = text.split("\n", header_line)[-1]
    reader = csv.reader(io.StringIO(lines), delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        header = next(reader)
        for cells in reader:
            line = header_line + reader.line_num
            if "".join(cells[len(header) :]).strip():
                raise InputError(f"{path}: line {line} has more cells than the header; quote those with {separator!r}")
            if "".join(cells).strip():
                rows[line] = cells
    except csv.Error as error:
        raise InputError(f"{path}: line {header_line + reader.line_num}: {error}; check its quotes") from None
    if not rows:
        raise InputError(f"{path}: lists no recordings; add a row for each under the header")
    columns: dict[str, list[str]] = {}
    for position, name in enumerate(map(_column, header)):
        if name in columns:
            raise InputError(f"{path}: has two columns for the {name}; remove or rename {header[position]}")
        if name:
            columns[name] = [unquoted(row[position].strip()) if position < len(row) else "" for row in rows.values()]
    table = clip_table(pd.DataFrame(columns, index=list(rows)))
    swallowed = (table.filename + table.label + table.device + table.group + table.fold).str.contains("\n")
    _refuse_first(path, table, swallowed, "ends a cell that runs over several lines; close its quote")
    return table


def _joined(folder: str, name: str) -> str:
    # os.path, since pathlib takes seconds over the 230,350 rows of TAU 2022.
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name.replace("\\", "/"))))  # noqa: PTH111, PTH118


def _refuse_first(path: Path, rows: pd.DataFrame, is_bad: pd.Series, complaint: str) -> None:
    if is_bad.any():
        row = rows[is_bad].iloc[0]
        raise InputError(f"{path}: line {row.name} {complaint.format_map(row.to_dict())}")

"""Raven's selection tables: a header, then a row for each selection in each view."""

import re
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.tables import find_header
from asc_keras.datasets.reading import times
from asc_keras.datasets.reading.locating import folded
from asc_keras.datasets.reading.text_tables import TextTable, letters, parse_table
from asc_keras.datasets.table import clip_table

# Users name their annotation columns themselves. The first of these that holds any text gives the labels.
_LABEL_HEADINGS = "label scenelabel class species commonname speciescode annotation annotations tag tags".split()
_NOT_LABELS = re.compile(r"|selection|view|channel|(begin|end).*|notes?|comments?|remarks?|analyst|annotator")


def is_table(text: str) -> bool:
    """Return whether a file's first lines are those of a selection table."""
    return find_header(text, _is_header) is not None


def parse_selections(text: str, first_stem: str | None) -> pd.DataFrame:
    """Return the selections as clips. `filename` is as the table has it, or "" if it names no files.

    `first_stem` is that of the recording that the table is named after, at whose start its times begin.
    """
    table = parse_table(text, _is_header)
    if table is None:
        raise InputError("has no header with Begin Time (s) and End Time (s); save it again from Raven")
    starts, ends = times.parse_spans(_column(table, "begintimes"), _column(table, "endtimes"), table.lines).T
    if np.isnan(starts).any():
        raise InputError(f"line {table.lines[np.isnan(starts).argmax()]} has no times; fill them in or remove the row")
    files = _column(table, "beginpath", "beginfile")
    offsets = _offsets_in_files(table, starts, files, first_stem)
    is_shifted = offsets != starts
    ends[is_shifted] = (offsets + ends - starts)[is_shifted].round(9)
    selections = clip_table({"filename": files, "start": offsets, "end": ends, "label": _labels(table)}, table.lines)

    # Each view and channel repeats a selection, and perhaps only one of those rows has its annotation.
    same_selection = ["filename", "start", "end"]
    is_blank = selections.label == ""
    is_labelled_elsewhere = selections.groupby(same_selection).label.transform("max") != ""
    return selections[~(is_blank & is_labelled_elsewhere)].drop_duplicates([*same_selection, "label"])


def _is_header(cells: list[str]) -> bool:
    headings = {letters(cell) for cell in cells}
    return {"begintimes", "endtimes"} <= headings and "filename" not in headings


def _column(table: TextTable, *names: str) -> list[str]:
    """Return the first of these columns that holds any text, or else empty cells."""
    headings = [letters(heading) for heading in table.header]
    for name in names:
        cells = table.column(headings.index(name)) if name in headings else []
        if any(cells):
            return cells
    return [""] * len(table.rows)


def _offsets_in_files(table: TextTable, starts: np.ndarray, files: list[str], first_stem: str | None) -> np.ndarray:
    """Return each selection's start in its own file. Where Raven opened several, its times run on through them."""
    cells = _column(table, "fileoffsets", "fileoffset")
    if not any(cells):
        stems = [PureWindowsPath(name).stem for name in files] + [first_stem]
        if len({folded(stem) for stem in stems if stem}) > 1:
            raise InputError("covers several recordings; add Raven's measurement File Offset (s), and save it again")
        return starts
    offsets = times.parse_spans(cells, cells, table.lines)[:, 0]
    if np.isnan(offsets).any():
        raise InputError(f"line {table.lines[np.isnan(offsets).argmax()]} has no File Offset (s); fill it in")
    if not all(files) and not np.allclose(offsets, starts, atol=0.01):
        raise InputError("covers several recordings; add Raven's measurement Begin File, and save it again")
    return offsets


def _labels(table: TextTable) -> list[str]:
    labels = _column(table, *_LABEL_HEADINGS)
    if any(labels) or not table.rows:
        return labels
    # Raven's own measurements are numbers, and most have a unit in brackets.
    own = [name for name in table.header if "(" not in name and not _NOT_LABELS.fullmatch(letters(name))]
    with_text = [name for name in own if any(re.search(r"[^\W\d]", cell) for cell in _column(table, letters(name)))]
    if len(with_text) == 1:
        return _column(table, letters(with_text[0]))
    if not with_text and any(letters(heading) in _LABEL_HEADINGS for heading in table.header):
        return labels
    raise InputError(
        f"has the columns {abbreviate(with_text or table.header, 12)}; name the one that holds the classes Label"
    )

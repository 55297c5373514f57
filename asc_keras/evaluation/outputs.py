"""Files of predictions: ours, and any system's in the challenge's format."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import read_text
from asc_keras.common.tables import find_header, unquoted, write_table
from asc_keras.evaluation.metrics import SMALLEST_PROBABILITY

_SUM_TOLERANCE = 0.02  # Room for probabilities that were rounded to a few decimals.
_NOT_CLASSES = ("", "filename", "scene_label", "label", "device", "predicted")


@dataclass(frozen=True)
class Output:
    """A system's answers in the order of a reference list. `stated` are its own labels, if it gives any."""

    labels: list[str]
    probabilities: np.ndarray
    stated: np.ndarray | None


def predictions_table(clips: pd.DataFrame, probabilities: np.ndarray, labels: Sequence[str]) -> pd.DataFrame:
    """A row for each clip: `filename`, `label`, `device`, `predicted`, then `p(<label>)` for each class."""
    known = clips[["filename", "label", "device"]].reset_index(drop=True)
    known["predicted"] = np.asarray(labels, object)[probabilities.argmax(axis=1)]
    return known.join(pd.DataFrame(probabilities, columns=[f"p({label})" for label in labels]))


def write_challenge_output(path: Path, names: Sequence[str], probabilities: np.ndarray, labels: Sequence[str]) -> None:
    table = pd.DataFrame(probabilities, columns=list(labels))
    table.insert(0, "scene_label", table.idxmax(axis=1))
    table.insert(0, "filename", list(names))
    write_table(path, table, sep="\t", float_format="%.8g")


def read_output(path: Path, reference: pd.DataFrame) -> Output:
    """A challenge output file or a run's `predictions.csv`, matched to the reference's clips by file name.

    A `.npy` array has no names: its rows are in the reference's order, and its classes in alphabetical order.
    """
    if path.suffix == ".npy":
        output = Output(sorted(set(reference.label)), _read_array(path, reference), None)
    else:
        text = read_text(path)
        with error_context(path):
            output = _read_table(text, reference, whole=True)
    values = output.probabilities
    with error_context(path):
        for is_bad, complaint in (
            (~np.isfinite(values).all(axis=1), "are not all numbers"),
            ((values < 0).any(axis=1), "include a negative one"),
            (np.abs(values.sum(axis=1) - 1) > _SUM_TOLERANCE, "do not sum to 1"),
        ):
            if is_bad.any():
                names = abbreviate(_endings(reference.filename.iloc[np.flatnonzero(is_bad)], 1))
                raise InputError(f"the probabilities of {names} {complaint}; write the softmax of each row")
    return output


def read_logits(path: Path, clips: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the clips and a column for each of their classes, from such a table. It may hold others too."""
    text = read_text(path)
    with error_context(path):
        output = _read_table(text, clips, whole=False)
        table = pd.DataFrame(output.probabilities, columns=output.labels).filter(items=clips.label.unique())
        if (is_bad := ~np.isfinite(table.to_numpy()).all(axis=1)).any():
            names = abbreviate(_endings(clips.filename[is_bad], 1))
            raise InputError(f"the logits of {names} are not all numbers; mend them")
    are_probabilities = ((table >= 0) & (table <= 1)).all(axis=None)
    return table.transform(as_logits) if are_probabilities and table.size else table


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))


def _read_array(path: Path, reference: pd.DataFrame) -> np.ndarray:
    try:
        values = np.load(path, allow_pickle=False).astype(np.float64)
    except (OSError, ValueError, EOFError):
        raise InputError(f"{path}: cannot be read as an array of numbers; save it with numpy.save") from None
    if values.shape != (wanted := (len(reference), reference.label.nunique())):
        raise InputError(f"{path}: has the shape {values.shape}; give a row for each clip of the list: {wanted}")
    return values


def _read_table(text: str, reference: pd.DataFrame, *, whole: bool) -> Output:
    header = find_header(
        text, lambda cells: len(cells) > 2 and "filename" in [each.strip('" \r\n').lower() for each in cells]
    )
    if header is None:
        raise InputError("has no header with filename and the classes; add one as the first line")
    try:
        cells = pd.read_csv(
            io.StringIO(text),
            sep=header[1],
            skiprows=header[0],
            header=None,
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"is not a table ({str(error).strip()}); give each row one cell for each column") from None
    cells = cells.apply(lambda column: column.str.strip())
    cells = cells.loc[(cells != "").any(axis=1), (cells != "").any()]
    spelling = {each.lower(): each for each in (*reference.label.unique(), *_NOT_CLASSES)}
    table = cells[1:].set_axis([spelling.get(each.lower(), unquoted(each)) for each in cells.iloc[0]], axis=1)
    if table.columns.has_duplicates:
        raise InputError(f"has the column {table.columns[table.columns.duplicated()][0]} twice; keep one")
    table = table.iloc[_matching_rows(table.filename, reference.filename, whole)]
    ours = [name for name in table.columns if name.startswith("p(")]
    columns = ours or [name for name in table.columns if name not in _NOT_CLASSES]
    labels = [name[2:-1] for name in ours] or columns
    numbers = table[columns].apply(lambda column: pd.to_numeric(column.str.replace(",", "."), errors="coerce"))
    if len(texts := numbers.columns[numbers.isna().all()]) and len(table) > 1:
        raise InputError(f"the column {texts[0]} holds no numbers; remove it, as every other column is a class")
    stated = table.scene_label.map(unquoted).to_numpy() if "scene_label" in table else None
    if stated is not None and (is_unknown := ~pd.Index(stated).isin(labels)).any():
        raise InputError(
            f"the scene_label of {abbreviate(table.filename[is_unknown])} has no column; use one of {abbreviate(labels, 12)}"
        )
    return Output(labels, numbers.to_numpy(np.float64), stated)


def _matching_rows(names: pd.Series, wanted: pd.Series, whole: bool) -> np.ndarray:
    """By base name, or with as many folders as it takes to tell files apart. Unless `whole`, rows may be spare."""
    depth = max(_telling_depth(wanted), 1 if whole else _telling_depth(names))
    expected = _endings(wanted, depth)
    given, rows = _endings(names, depth), np.arange(len(names))
    if not whole:
        given, rows = given[given.isin(expected)], rows[given.isin(expected)]
    for found, complaint in (
        (given[given.duplicated()], "has more than one row for {}; keep one"),
        (expected[~expected.isin(given)], "has no row for {}; add a row for each clip of the list"),
        (given[~given.isin(expected)], "has rows for {}, which the list lacks; remove them, or give their list"),
    ):
        if len(found):
            raise InputError(complaint.format(abbreviate(found)))
    return rows[given.get_indexer(expected)]


def _telling_depth(names: pd.Series) -> int:
    distinct = _endings(names, 0).nunique()  # Of whole paths.
    return next(depth for depth in count(1) if _endings(names, depth).nunique() == distinct)


def _endings(names: pd.Series, depth: int) -> pd.Index:
    return pd.Index(["/".join(name.replace("\\", "/").split("/")[-depth:]) for name in names.tolist()])

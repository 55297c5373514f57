"""Files of predictions: ours, and any system's in the challenge's format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import read_text
from asc_keras.common.messages import logger
from asc_keras.common.tables import write_table
from asc_keras.datasets.reading import times
from asc_keras.datasets.reading.text_tables import TextTable, letters, likely_header, parse_table
from asc_keras.datasets.table import TIME_COLUMNS, clip_table, has_stretches
from asc_keras.evaluation.matching import clip_keys, matching_rows
from asc_keras.evaluation.metrics import SMALLEST_PROBABILITY

_SUM_TOLERANCE = 0.02  # Room for probabilities that were rounded to a few decimals.

# From a heading's letters to what a column holds, if it is not a class.
_HEADINGS = {
    "filename": "filename",
    "scenelabel": "scene_label",
    **{name: name for name in ("label", "device", "predicted")},
    **dict.fromkeys(times.START_HEADINGS, "start"),
    **dict.fromkeys(times.END_HEADINGS, "end"),
}


@dataclass(frozen=True)
class Output:
    """A system's answers, in the order of a reference list.

    Attributes:
        labels: The classes.
        probabilities: `(clips, classes)`.
        stated: The label that the system itself gives each clip, if it gives any.
    """

    labels: list[str]
    probabilities: np.ndarray
    stated: np.ndarray | None


def predictions_table(clips: pd.DataFrame, probabilities: np.ndarray, labels: Sequence[str]) -> pd.DataFrame:
    """Return a model's answers as the table that a run saves as `predictions.csv`.

    Args:
        clips: A table of clips.
        probabilities: `(clips, classes)`, with columns in the order of `labels`.
        labels: The model's classes.

    Returns:
        A row for each clip: `filename`, `start` and `end` if there are stretches, `label`, `device`, `predicted`,
        and then `p(<label>)` for each class.
    """
    time_columns = TIME_COLUMNS if has_stretches(clips) else []
    table = clips[["filename", *time_columns, "label", "device"]].reset_index(drop=True)
    table["predicted"] = np.asarray(labels, object)[probabilities.argmax(axis=1)]
    return table.join(pd.DataFrame(probabilities, columns=[f"p({label})" for label in labels]))


def write_challenge_output(path: Path, names: Sequence[str], probabilities: np.ndarray, labels: Sequence[str]) -> None:
    """Write DCASE's output file: each file's name, its likeliest label, and its row of `(files, classes)`."""
    table = pd.DataFrame(probabilities, columns=list(labels))
    table.insert(0, "scene_label", table.idxmax(axis=1))
    table.insert(0, "filename", list(names))
    write_table(path, table, sep="\t", float_format="%.8g")


def read_output(path: Path, reference: pd.DataFrame) -> Output:
    """Return a system's answers for the clips of a reference table.

    Args:
        path: A challenge output file or a run's `predictions.csv`, whose rows are matched by file name, and by times
            where there are stretches. Or a `.npy` array in the reference's order, with classes in alphabetical order.
        reference: A table of clips.

    Raises:
        InputError: If a clip has no row, a row has no clip, or a row is not a set of probabilities.
    """
    if path.suffix == ".npy":
        output = Output(sorted(set(reference.label)), _read_array(path, reference), None)
    else:
        output = _read_table(path, reference, may_have_other_rows=False)
    values = output.probabilities
    for is_wrong, complaint in (
        (~np.isfinite(values).all(axis=1), "are not all numbers"),
        ((values < 0).any(axis=1), "include a negative one"),
        (~_sums_to_one(values), "do not sum to 1"),
    ):
        if is_wrong.any():
            names = abbreviate(clip_keys(reference.iloc[np.flatnonzero(is_wrong)]))
            raise InputError(f"{path}: the probabilities of {names} {complaint}; write the softmax of each row")
    return output


def read_logits(path: Path, clips: pd.DataFrame) -> pd.DataFrame:
    """Return a teacher's saved logits, with a row for each of the clips and a column for each of their classes.

    The file is a table as for `read_output`, of logits or probabilities. It may hold other clips and classes too.
    """
    output = _read_table(path, clips, may_have_other_rows=True)
    table = pd.DataFrame(output.probabilities, columns=output.labels).filter(items=clips.label.unique())
    is_wrong = ~np.isfinite(table.to_numpy()).all(axis=1)
    if is_wrong.any():
        raise InputError(
            f"{path}: the logits of {abbreviate(clip_keys(clips[is_wrong]))} are not all numbers; mend them"
        )
    are_probabilities = table.size > 0 and ((table >= 0) & (table <= 1)).all(axis=None)
    return table.transform(as_logits) if are_probabilities else table


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    """Return finite logits, of the same shape, whose softmax gives these probabilities."""
    return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))


def _sums_to_one(values: np.ndarray) -> np.ndarray:
    return np.abs(values.sum(axis=1) - 1) <= _SUM_TOLERANCE


def _read_array(path: Path, reference: pd.DataFrame) -> np.ndarray:
    try:
        values = np.load(path, allow_pickle=False).astype(np.float64)
    except (OSError, ValueError, EOFError):
        raise InputError(f"{path}: cannot be read as an array of numbers; save it with numpy.save") from None
    wanted = (len(reference), reference.label.nunique())
    if values.shape != wanted:
        raise InputError(f"{path}: has the shape {values.shape}; give a row for each clip of the list: {wanted}")
    return values


def _read_table(path: Path, reference: pd.DataFrame, *, may_have_other_rows: bool) -> Output:
    text = read_text(path)
    with error_context(path):
        table = parse_table(text, lambda cells: len(cells) > 2 and "filename" in map(letters, cells))
        if table is None:
            raise InputError(
                f"has the columns {abbreviate(likely_header(text), 12)}, but needs filename and one for each class; "
                "rename them, or add a header as the first line"
            )
        true_labels = reference.label.unique().tolist()
        positions, class_positions = _find_columns(table.header, true_labels)
        answered = _answered_clips(table, positions)
        rows = matching_rows(answered, reference, may_have_other_rows=may_have_other_rows)
        numbers = pd.DataFrame({label: _numbers(table, position)[rows] for label, position in class_positions.items()})
        numbers = _without_remarks(numbers, true_labels, path)
        labels = numbers.columns.tolist()
        stated = None
        if "scene_label" in positions:
            stated = _stated_labels(answered.iloc[rows], labels)
    return Output(labels, numbers.to_numpy(np.float64), stated)


def _spelt_as_in(labels: Sequence[str], names: Iterable[str]) -> dict[str, str]:
    """Return for each name the one label that it equals, apart from case and marks, or else the name itself."""
    spellings = {}
    for name in names:
        alike = [label for label in labels if label.casefold() == name.casefold()]
        if not alike and letters(name) and not letters(name).isdecimal():  # The sign matters in `-1`.
            alike = [label for label in labels if letters(label) == letters(name)]
        spellings[name] = alike[0] if len(alike) == 1 else name
    return spellings


def _find_columns(header: list[str], true_labels: list[str]) -> tuple[dict[str, int], dict[str, int]]:
    """Return the positions of the columns that describe a clip, and of those that may be classes."""
    is_ours = any(heading.startswith("p(") for heading in header)
    positions: dict[str, int] = {}
    class_positions: dict[str, int] = {}
    for position, heading in enumerate(header):
        if heading.startswith("p("):
            found, name = class_positions, heading[2:-1]
        elif letters(heading) in _HEADINGS and (is_ours or heading not in true_labels):
            found, name = positions, _HEADINGS[letters(heading)]
        elif heading and not is_ours:
            found, name = class_positions, heading
        else:
            continue
        if found is class_positions:
            name = _spelt_as_in(true_labels, [name])[name]
        if name in found:
            raise InputError(f"has the column {name} twice; keep one")
        found[name] = position
    return positions, class_positions


def _answered_clips(table: TextTable, positions: dict[str, int]) -> pd.DataFrame:
    """Return the table's rows as clips, labelled as the system states."""
    columns: dict = {"filename": table.column(positions["filename"], is_path=True)}
    if "scene_label" in positions:
        columns["label"] = table.column(positions["scene_label"])
    if "start" in positions and "end" in positions:
        starts, ends = table.column(positions["start"]), table.column(positions["end"])
        columns["start"], columns["end"] = times.parse_spans(starts, ends, table.lines).T
    return clip_table(columns)


def _numbers(table: TextTable, position: int) -> np.ndarray:
    """Return a column's numbers, with NaN for any other cell."""
    cells = [row[position].replace(",", ".") for row in table.rows]
    return pd.to_numeric(np.array(cells, object), errors="coerce").astype(np.float64)


def _without_remarks(numbers: pd.DataFrame, true_labels: list[str], path: Path) -> pd.DataFrame:
    """Drop the columns that are not classes. A system may know more classes than the reference has."""
    is_true_class = numbers.columns.isin(true_labels)
    could_be_class = ((numbers >= 0) & (numbers <= 1)).all().to_numpy()
    kept = numbers.loc[:, is_true_class | could_be_class]
    true_classes = numbers.loc[:, is_true_class]
    if not _sums_to_one(kept.to_numpy()).all() and _sums_to_one(true_classes.to_numpy()).all():
        kept = true_classes  # The others are such as a column of confidences.
    unused = numbers.columns.difference(kept.columns)
    if len(unused):
        logger.info(f"{path}: passing over the columns {abbreviate(unused)}")
    return kept


def _stated_labels(answered: pd.DataFrame, labels: list[str]) -> np.ndarray:
    stated = answered.label.map(_spelt_as_in(labels, answered.label.unique()))
    is_unknown = ~stated.isin(labels)
    if is_unknown.any():
        names = abbreviate(answered.filename[is_unknown])
        raise InputError(f"the scene_label of {names} has no column; use one of {abbreviate(labels, 12)}")
    return stated.to_numpy()

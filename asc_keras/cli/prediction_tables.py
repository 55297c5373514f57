"""What `predict` prints: rows of JSON, of CSV or of an aligned table, each as soon as its answer is known."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asc_keras.common.text import aligned, width

if TYPE_CHECKING:
    from asc_keras.runtime import ModelCard, Prediction, Segment

Answer = tuple[Path, "Prediction | Segment"]

_LONGEST_REASON = "(unfamiliar)"
_TIME_WIDTH = 8
_SCORE_WIDTH = 11


def json_row(path: Path, answer: "Prediction | Segment") -> dict[str, Any]:
    """Return what `--json` gives for a recording, a window or a segment."""
    from asc_keras.runtime import Segment

    times = {} if answer.start is None else {"start": answer.start, "end": answer.end}
    row = {"file": str(path), **times, "label": answer.label}
    if isinstance(answer, Segment):
        return {**row, "confidence": answer.confidence}
    return {**row, "reason": answer.reason, "familiarity": answer.familiarity, "probabilities": answer.probabilities}


def columns_for(card: "ModelCard", *, has_times: bool, of_segments: bool) -> list[str]:
    """Return the headings of a table of answers."""
    times = ["start", "end"] if has_times else []
    if of_segments:
        return ["file", *times, "label", "confidence"]
    familiarity = [] if card.familiarity_threshold is None else ["familiarity"]
    return ["file", *times, "label", "probability", *familiarity]


def csv_lines(answers: Iterable[Answer], columns: list[str], labels: Sequence[str]) -> Iterator[str]:
    """Yield the table as CSV. Predictions also have their reason for no label, and each label's probability."""
    from asc_keras.common.tables import csv_line

    if "probability" in columns:
        columns = [*columns, "reason", *(f"p({label})" for label in labels)]
    yield csv_line(columns)
    for path, answer in answers:
        row = {**json_row(path, answer), "probability": answer.confidence}
        row.update({f"p({label})": value for label, value in row.get("probabilities", {}).items()})
        cells = [row[column] for column in columns]
        yield csv_line([round(cell, 6) if isinstance(cell, float) else cell for cell in cells])


def aligned_lines(
    answers: Iterable[Answer], columns: list[str], labels: Sequence[str], files: Sequence[Path]
) -> Iterator[str]:
    """Yield the table for a terminal. Its widths are fixed beforehand, since its rows are not known yet."""
    text_widths = {
        "file": max(width(str(name)) for name in (*files, "file")),
        "label": max(width(label) for label in (*labels, _LONGEST_REASON)),
    }

    def cell(column: str, value: str | float) -> str:
        if column in text_widths:
            return aligned(str(value), text_widths[column])
        is_time = column in ("start", "end")
        text = value if isinstance(value, str) else f"{value:.{2 if is_time else 3}f}"
        return text.rjust(_TIME_WIDTH if is_time else _SCORE_WIDTH)

    for number, (path, answer) in enumerate(answers):
        if number == 0:
            yield "  ".join(cell(column, column) for column in columns)
        row = {**json_row(path, answer), "probability": answer.confidence}
        if answer.label is None:
            row["label"] = f"({row['reason']})"
        yield "  ".join(cell(column, row[column]) for column in columns)

"""A comparison as text, CSV, Markdown, LaTeX or a page. In each of them, users' text stays text."""

import re
from collections.abc import Sequence
from typing import Literal, get_args
from urllib.parse import quote

import pandas as pd

from asc_keras.common import text
from asc_keras.common.errors import InputError, argument, suggest
from asc_keras.common.tables import csv_text
from asc_keras.evaluation.comparing.tables import (
    Systems,
    Table,
    choices_text,
    comparison_notes,
    narrow_tables,
    review_text,
    setting_keys,
    setting_text,
    wide_tables,
)

Format = Literal["text", "csv", "markdown", "latex"]
FORMATS: tuple[Format, ...] = get_args(Format)

_NEGATIVE_PERCENTAGE = re.compile(r"-[\d.]+%")
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$#@]")
_LATEX_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # At the start of a row, these would be read as arguments of the \\ before them.
        "[": "{[}",
        "*": "{*}",
    }
)


def format_comparison(systems: Systems, format: Format = "text") -> str:
    """Return the rows of `compare` as a table.

    Args:
        systems: What `experiment.compare` returned.
        format: `text`, `markdown` and `latex` have rounded figures, and notes below them. `csv` has every figure in
            full, with shares from 0 to 1, and no notes; `comparison_notes` gives them.

    Returns:
        Lines that each end in a line break.

    Example:
        >>> from asc_keras.experiment import compare
        >>> print(format_comparison(compare(["runs/a"]), "markdown"))
        | system | log loss | accuracy | 95% interval | runs | bytes | on disk | MACs |
        |:--|--:|--:|--:|--:|--:|--:|--:|
        | runs/a | ... | 100.0% | ...
    """
    if format not in FORMATS:
        raise InputError(f"{argument('format')} is {format}; {suggest(str(format), FORMATS)}")
    if format == "csv":
        return _csv(systems)
    notes = [text.printable(note) for note in comparison_notes(systems)]
    if format == "text":
        blocks = [text.table(table.rows, texts=table.texts) for table in narrow_tables(systems)]
    elif format == "markdown":
        blocks = [_markdown_table(table) for table in wide_tables(systems)]
        notes = [_as_markdown(note) for note in notes]
    else:
        blocks = [_latex_table(table) for table in wide_tables(systems)]
        notes = [f"% {note}" for note in notes]
    return "\n\n".join("\n".join(lines) for lines in [*blocks, notes] if lines) + "\n"


def comparison_page(title: str, systems: Systems, reports: Sequence[str], opening: Sequence[str]) -> str:
    """Return the rows of `compare` as an HTML page.

    Args:
        title: The page's heading.
        systems: The rows.
        reports: The path of each row's own report, from the page's folder. Any further rows have none.
        opening: Sentences for the top of the page.
    """
    from asc_keras.evaluation.pages import render_page

    return render_page(
        __package__,
        "comparison.html",
        title=title,
        opening=opening,
        tables=narrow_tables(systems),
        links=[quote(path) for path in reports],
        chosen=[system["chosen"] for system in systems],
        notes=comparison_notes(systems),
    )


def _csv(systems: Systems) -> str:
    keys = setting_keys(systems)
    rows = []
    for system in systems:
        low, high = system["interval"] or (None, None)
        figures = {key: value for key, value in system.items() if key not in ("settings", "interval")}
        figures |= {"interval_low": low, "interval_high": high, "pretrained": " and ".join(system["pretrained"])}
        figures |= {"chosen_by_fold": choices_text(system), "review": review_text(system)}
        figures |= {"uncounted": " and ".join(system.get("uncounted", []))}
        settings = {text.printable(key): setting_text(system, key) for key in keys}
        row = {"name": system["name"], **settings, **figures}
        rows.append({key: text.printable(cell) if isinstance(cell, str) else cell for key, cell in row.items()})
    return csv_text(pd.DataFrame(rows, dtype=object))


def _markdown_table(table: Table) -> list[str]:
    lines = [f"| {' | '.join(map(_as_markdown, row))} |" for row in table.rows]
    alignments = [":--" if column < table.texts else "--:" for column in range(len(table.rows[0]))]
    return [lines[0], f"|{'|'.join(alignments)}|", *lines[1:]]


def _as_markdown(words: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", words)


def _latex_table(table: Table) -> list[str]:
    """Return a `tabular` that needs no package."""
    titles, *rows = (" & ".join(map(_as_latex, row)) + r" \\" for row in table.rows)
    alignments = "l" * table.texts + "r" * (len(table.rows[0]) - table.texts)
    return [rf"\begin{{tabular}}{{{alignments}}}", r"\hline", titles, r"\hline", *rows, r"\hline", r"\end{tabular}"]


def _as_latex(words: str) -> str:
    if _NEGATIVE_PERCENTAGE.fullmatch(words):  # A hyphen is too short for a minus.
        return "$-$" + _as_latex(words[1:])
    return re.sub("-(?=-)", "-{}", words.translate(_LATEX_ESCAPES))  # Two hyphens would become a dash.

"""Showing users' text on a terminal."""

import re
import unicodedata
from collections.abc import Sequence

# Control codes, undecodable bytes, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return a label or file name with an escape, such as `\\x1b`, for anything that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def width(text: str) -> int:
    """Return how many columns a text takes on a terminal."""
    return sum(map(_character_width, printable(text)))


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Cf"):  # Accents and invisible marks.
        return 0
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 2
    return 1


def aligned(text: str, columns: int, *, right: bool = False) -> str:
    """Return a text made printable, and padded with spaces to a number of columns."""
    gap = " " * (columns - width(text))
    return gap + printable(text) if right else printable(text) + gap


def table(rows: Sequence[Sequence[str]], *, texts: int = 1) -> list[str]:
    """Return rows of cells as aligned lines. The first `texts` columns are aligned left, and the others right."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [aligned(cell, widths[column], right=column >= texts) for column, cell in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return lines


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 file" or "1,170 files"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"

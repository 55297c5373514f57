"""Users' text on a terminal."""

import re
import unicodedata
from collections.abc import Sequence

# Control codes, undecodable bytes, and the marks that reorder or break a line.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text from a label or file name, with anything that a terminal would act on spelt out."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def width(text: str) -> int:
    """In columns: Chinese characters take two, and accents none."""
    return sum(
        0 if unicodedata.category(char) in ("Mn", "Cf") else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in printable(text)
    )


def aligned(text: str, columns: int, *, right: bool = False) -> str:
    gap = " " * (columns - width(text))
    return gap + printable(text) if right else printable(text) + gap


def table(rows: Sequence[Sequence[str]], *, texts: int = 1) -> list[str]:
    """Aligned lines. The first `texts` columns keep to the left, and the numbers after them to the right."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(aligned(cell, widths[column], right=column >= texts) for column, cell in enumerate(row)).rstrip()
        for row in rows
    ]

"""`review`: the clips whose labels are probably wrong, or the stretches that are most worth labelling."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import asc_keras
from asc_keras.cli.arguments import DATA_HELP, MODEL_HELP
from asc_keras.cli.command import Argument, Result, command
from asc_keras.common.text import table

if TYPE_CHECKING:
    from asc_keras.review import Finding, Review

_ROWS_SHOWN = 15


@command(
    "review",
    "find wrong labels, or what to label next, and correct them in a browser",
    Argument("--data", metavar="PATH", required=True, help=f"{DATA_HELP}; with --model, unlabelled recordings"),
    Argument("--out", metavar="FOLDER", default="review", help="where to put the page (default: ./review)"),
    Argument("--model", help=f"offer the stretches that this model is least sure of: {MODEL_HELP}"),
    Argument("--top", type=int, metavar="N", help="how many clips the page shows (default: 5000; with --model, 200)"),
)
def review(arguments: Namespace) -> Result:
    options = {} if arguments.top is None else {"top": arguments.top}
    if arguments.model is None:
        found = asc_keras.review.review_labels(arguments.data, arguments.out, **options)
    else:
        found = asc_keras.review.review_unlabelled(arguments.data, arguments.model, arguments.out, **options)
    return Result(map(asdict, found.findings), _lines(found))


def _lines(found: "Review") -> Iterator[str]:
    from asc_keras.review.findings import PROBLEM_TITLES

    first = [finding for finding in found.findings if finding.problems or finding.label is None][:_ROWS_SHOWN]
    if first:
        yield from table([["file", "label", "suggested", "problems", "confidence"], *map(_row, first)], texts=4)
        yield ""
    yield from found.summary
    counts = Counter(problem for finding in found.findings for problem in finding.problems)
    for problem, title in PROBLEM_TITLES.items():
        if counts[problem] and problem != "doubtful":
            yield f"{title}: {counts[problem]:,}"
    yield f"To listen, decide and save a list, open {found.page.absolute().as_uri()}"


def _row(finding: "Finding") -> list[str]:
    name = finding.file if finding.start is None else f"{finding.file} from {finding.start:g} to {finding.end:g} s"
    confidence = "" if finding.confidence is None else f"{finding.confidence:.2f}"
    return [name, finding.label or "", finding.suggested or "", ", ".join(finding.problems), confidence]

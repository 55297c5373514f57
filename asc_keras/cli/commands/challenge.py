"""`score` and `submit`: the files of the DCASE challenge."""

from argparse import Namespace

import asc_keras
from asc_keras.cli.command import Argument, Result, command
from asc_keras.cli.score_tables import scores_text


@command(
    "score",
    "score any system's output file against a list",
    Argument("output", help="a challenge output file, a run's predictions.csv, or a .npy array"),
    Argument("--reference", required=True, metavar="LIST", help="the labelled list, or a TAU folder"),
)
def score(arguments: Namespace) -> Result:
    scores = asc_keras.challenge.score_output(arguments.output, arguments.reference)
    return Result(scores, scores_text(scores))


@command(
    "submit",
    "predict an evaluation set and write a DCASE submission",
    Argument("run", help="a run folder"),
    Argument("--data", required=True, metavar="PATH", help="the evaluation set"),
    Argument("--out", required=True, metavar="FOLDER", help="where to write task1/LABEL/"),
    Argument("--year", type=int, help="(default: the run's budget's)"),
    Argument("--author", action="append", default=[], help='"Lastname, Firstname, email, Institute"'),
    Argument("--label", help="such as Lastname_Institute_task1a_1 (default: from the first author)"),
    Argument("--results", metavar="RUN", help="the run whose scores to report, if RUN was --final"),
)
def submit(arguments: Namespace) -> Result:
    files = asc_keras.challenge.submit(
        arguments.run,
        arguments.data,
        arguments.out,
        authors=arguments.author,
        year=arguments.year,
        label=arguments.label,
        results=arguments.results,
    )
    return Result({"files": files}, [f"wrote {path}" for path in files])

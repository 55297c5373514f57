"""`evaluate`: a model's scores on labelled clips."""

from argparse import Namespace

import asc_keras
from asc_keras.cli.arguments import DATA_HELP, MODEL
from asc_keras.cli.command import Argument, Result, command
from asc_keras.cli.score_tables import scores_text


@command(
    "evaluate",
    "score a model on labelled clips",
    MODEL,
    Argument("--data", metavar="PATH", help=f"{DATA_HELP} (default: the run's own test clips)"),
    Argument("--fold", type=int, metavar="K", help="score this fold"),
    Argument("--include-training", action="store_true", help="score clips that trained the model too"),
)
def evaluate(arguments: Namespace) -> Result:
    scores = asc_keras.artifacts.evaluate(
        arguments.model, arguments.data, fold=arguments.fold, include_training=arguments.include_training
    )
    return Result(scores, scores_text(scores))

"""`run` and `compare`: training, and runs side by side."""

from argparse import Namespace
from typing import TYPE_CHECKING

import asc_keras
from asc_keras.cli.arguments import DATA, DEFAULT_EXPERIMENT_HELP, SET, expand_patterns, parse_overrides, parse_sweep
from asc_keras.cli.command import Argument, Result, command
from asc_keras.cli.next_steps import closing_data, closing_lines
from asc_keras.cli.score_tables import scores_text
from asc_keras.cli.summary_tables import comparison_text, summary_text, sweep_text

if TYPE_CHECKING:
    from asc_keras.runs import Run


def fold(text: str) -> int | str:
    """Read the value of `--fold`. argparse puts this function's name in its message."""
    return text if text == "all" else int(text)


@command(
    "run",
    "extract features, train, export and score; given again, resume; given several, compare them",
    Argument("experiment", nargs="*", help=DEFAULT_EXPERIMENT_HELP),
    DATA,
    SET,
    Argument("--out", metavar="RUN", help="the run folder (default: runs/EXPERIMENT)"),
    Argument("--fold", type=fold, metavar="K|all", help="test on this fold, or make a run for each"),
    Argument("--seeds", type=int, default=1, metavar="N", help="repeat with this many seeds"),
    Argument("--sweep", action="append", default=[], metavar="KEY=A,B,...", help="try each value of a setting"),
    Argument("--jobs", type=int, metavar="N", help="the most runs that train at once (default: to suit the cores)"),
    Argument("--final", action="store_true", help="train on all clips; in a finished run, add that model in final/"),
    Argument("--with-sound", action="store_true", help="also write a report that holds the sound of the mistakes"),
)
def run(arguments: Namespace) -> Result:
    experiments = expand_patterns(arguments.experiment)
    options = {
        "data": arguments.data,
        "out": arguments.out,
        "fold": arguments.fold,
        "seeds": arguments.seeds,
        "sweep": parse_sweep(arguments.sweep),
        "jobs": arguments.jobs,
        "final": arguments.final,
        "with_sound": arguments.with_sound,
        "overrides": parse_overrides(arguments.set),
    }
    if len(experiments) > 1:
        systems = asc_keras.experiment.run_and_compare(experiments, **options)
        return Result(systems, comparison_text(systems))
    return _result_of(asc_keras.experiment.run(*experiments, **options), arguments.plugin)


@command(
    "compare",
    "put runs side by side",
    Argument("runs", nargs="+", metavar="RUN", help="folders of runs, of folds or seeds, or of sweeps"),
    Argument("--format", choices=["text", "csv", "markdown", "latex"], default="text", help="the table's form"),
    Argument("--plot", metavar="FILE", help="also draw accuracy against bytes and MACs"),
)
def compare(arguments: Namespace) -> Result:
    systems = asc_keras.experiment.compare(expand_patterns(arguments.runs), plot=arguments.plot)
    return Result(systems, comparison_text(systems, arguments.format))


def _result_of(finished: "Run", plugins: list[str]) -> Result:
    if not finished.report.exists() and not finished.summary.exists():
        return Result({"run": None}, [])  # This is one of several hosts, and the chief has the results.
    scores = finished.scores or {}
    if "sweep" in scores:
        return Result({"run": str(finished.path), **scores}, sweep_text(finished, plugins))
    data = {"run": str(finished.path), **closing_data(finished), **scores}
    closing = closing_lines(finished, plugins=plugins)
    if "runs" in scores:
        return Result(data, summary_text(scores) + closing)
    lines = scores_text(scores) if scores else []
    return Result({**data, "model": str(finished.tflite_model)}, lines + closing)

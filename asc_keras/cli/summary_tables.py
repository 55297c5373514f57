"""Several runs as lines of text: folds and seeds, sweeps, and comparisons."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import asc_keras
from asc_keras.cli.next_steps import closing_lines
from asc_keras.cli.score_tables import scores_text
from asc_keras.cli.shell import command_line
from asc_keras.common.messages import logger
from asc_keras.common.text import table

if TYPE_CHECKING:
    from asc_keras.evaluation.comparing import Format
    from asc_keras.runs import Run


def summary_text(summary: Mapping[str, Any]) -> list[str]:
    """Return the scores of each fold or seed, their mean and standard deviation, and then the pooled scores."""
    scores_by_name = {**summary["runs"], "mean": summary, "standard deviation": summary["standard_deviation"]}
    rows = [["", "accuracy", "log loss"]]
    for name, scores in scores_by_name.items():
        if scores:
            rows.append([name, f"{scores['accuracy']:.1%}", f"{scores['log_loss']:.3f}"])
    heading = "The answers of all the runs, pooled:"
    if summary["seeds"] > 1:
        heading = f"The answers of all the runs, pooled. A clip has {summary['seeds']}, and counts once in an interval:"
    return [*table(rows), "", heading, "", *scores_text(summary["pooled"])]


def sweep_text(folder: "Run", plugins: Sequence[str]) -> list[str]:
    """Return the comparison of a finished sweep's combinations, and what to do with the chosen one, if any."""
    from asc_keras.runs.summary import chosen_run, read_sweep_summary

    sweep = read_sweep_summary(folder) or {}
    lines = [*comparison_text(asc_keras.experiment.compare([folder])), "", f"The sweep's report is {folder.report}"]
    if sweep["nested"]:
        return [*lines, *_final_model_lines(folder, sweep["chosen_for_final"], plugins)]
    if sweep["chosen"] is None:
        return [*lines, sweep["reason"]]
    return [*lines, *closing_lines(chosen_run(folder), plugins=plugins)]


def comparison_text(systems: Sequence[Mapping[str, Any]], format: "Format" = "text") -> list[str]:
    """Return the rows of `compare` as a table. CSV has no place for notes, so they are logged."""
    from asc_keras.evaluation.comparing import comparison_notes, format_comparison

    if format == "csv":
        for note in comparison_notes(systems):
            logger.info(note)
    return format_comparison(systems, format).removesuffix("\n").split("\n")


def _final_model_lines(folder: "Run", combination: str, plugins: Sequence[str]) -> list[str]:
    """Return the next step after a sweep whose folds chose differently, and which so has no single model."""
    if folder.final.report.exists():
        return [f"These scores are not those of {folder.final.tflite_model}, which learnt from all the data."]
    arguments: list[str | Path] = ["run", "--final", "--out", folder.path]
    for plugin in plugins:
        arguments += ["--plugin", Path(plugin)]
    purpose = f"To train {combination}, which has the lowest mean validation loss, on all the data:"
    return ["", purpose, f"  {command_line(arguments)}"]

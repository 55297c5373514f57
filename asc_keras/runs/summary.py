"""`summary.json`: the mean and the spread of several runs' scores."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from asc_keras.common.errors import InputError, argument
from asc_keras.runs.resuming import holds_another_run
from asc_keras.runs.run import SUMMARY_FORMAT, Run
from asc_keras.runs.stored_files import write_json

_SUMMARISED = ("accuracy", "log_loss", "macro_log_loss")
_NAMES_OF_INNER_RUNS = ("fold-*", "seed-*", "seed-*/fold-*")


def inner_runs(folder: Run) -> list[Run]:
    """Return the runs with work in them under a folder of folds or seeds, also before it has its summary."""
    paths = [path for pattern in _NAMES_OF_INNER_RUNS for path in sorted(folder.path.glob(pattern))]
    return [run for run in map(Run, paths) if run.holds_work]


def check_folder_for_summary(folder: Run, names: Collection[str]) -> None:
    """Refuse a folder that holds anything but some of the runs with these names."""
    summary = folder.read_summary()
    if folder.record_file.exists() or (folder.summary.exists() and summary is None):
        remedy = f"choose another {argument('out')}"
        raise InputError(f"{folder.path}: holds a single run, or another summary.json; {remedy}")
    if summary is not None and not set(summary["runs"]) <= set(names):
        raise holds_another_run(folder, "other folds or seeds")


def write_summary(folder: Run, scores_by_run: Mapping[str, Mapping[str, Any]]) -> None:
    """Write the summary of the runs under `folder`, given each one's scores by the name of its folder."""
    by_run = {name: {key: scores[key] for key in _SUMMARISED} for name, scores in scores_by_run.items()}
    table = pd.DataFrame(by_run).T
    summary = {
        "format": SUMMARY_FORMAT,
        **table.mean().to_dict(),
        "standard_deviation": table.std().to_dict() if len(table) > 1 else None,
        "runs": by_run,
    }
    pretrained = {name for scores in scores_by_run.values() for name in scores.get("pretrained", [])}
    if pretrained:
        summary["pretrained"] = sorted(pretrained)
    write_json(folder.summary, summary)

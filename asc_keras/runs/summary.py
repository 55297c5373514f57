"""`summary.json`: the scores of several folds or seeds, or of a sweep."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from asc_keras.common.errors import InputError, argument
from asc_keras.common.tables import write_table
from asc_keras.runs.answers import pooled_scores, read_answers, shared_groups
from asc_keras.runs.resuming import SWEEP_FILE, check_is_no_sweep, holds_another_run
from asc_keras.runs.run import SUMMARY_FORMAT, Run
from asc_keras.runs.stored_files import write_json

SUMMARISED = ("accuracy", "log_loss", "macro_log_loss")
_NAMES_OF_INNER_RUNS = ("fold-*", "seed-*", "seed-*/fold-*")


def inner_runs(folder: Run) -> list[Run]:
    """Return the runs with work in them under a folder of folds or seeds, also before it has its summary."""
    paths = [path for pattern in _NAMES_OF_INNER_RUNS for path in sorted(folder.path.glob(pattern))]
    return [run for run in map(Run, paths) if run.holds_work]


def overall_scores(scores: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the part of `Run.scores` that is over all test clips. A summary of format 1 may have only means."""
    return scores.get("pooled", scores)


def check_folder_for_summary(folder: Run, names: Collection[str]) -> None:
    """Refuse a folder that holds anything but some of the runs with these names."""
    check_is_no_sweep(folder)
    summary = _own_summary(folder)
    if summary is not None and not set(summary["runs"]) <= set(names):
        raise holds_another_run(folder, "other folds or seeds")


def check_folder_for_sweep(folder: Run) -> None:
    """Refuse a folder that holds runs but no sweep."""
    summary = _own_summary(folder)
    if inner_runs(folder) or (summary is not None and "sweep" not in summary):
        raise holds_another_run(folder, "folds or seeds but no sweep")


def check_holds_no_repeats(folder: Run) -> None:
    """Refuse the folder of folds or seeds, finished or not, for a single run."""
    runs = [] if folder.is_begun else inner_runs(folder)
    if not runs:
        return
    steps = [step for run in runs for step in run.path.relative_to(folder.path).parts]
    seeds = {step for step in steps if step.startswith("seed-")}
    repeats = {}
    if any(step.startswith("fold-") for step in steps):
        repeats["folds"] = f"{argument('fold')} all"
    if seeds:  # Before the summary is written, some seeds may not have begun.
        repeats["seeds"] = f"{argument('seeds')} {len(seeds)}" if folder.summary.exists() else argument("seeds")
    remedy = f"give {' and '.join(repeats.values())} again, or choose another {argument('out')}"
    raise InputError(f"{folder.path}: holds a run for each of several {' and '.join(repeats)}; {remedy}")


def write_summary(folder: Run, names: Collection[str], extras: Mapping[str, Any]) -> None:
    """Write `summary.json` and `predictions.csv` for finished folds or seeds. The arguments are `summarise`'s."""
    summary, predictions = summarise(folder, names, extras)
    write_table(folder.predictions, predictions)
    write_json(folder.summary, {"format": SUMMARY_FORMAT, **summary})


def summarise(folder: Run, names: Collection[str], extras: Mapping[str, Any]) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the summary of finished folds or seeds, and all their predictions.

    Args:
        folder: The folder that holds the runs.
        names: The runs' folders within it.
        extras: Further keys for the pooled scores.
    """
    runs = [Run(folder.path / name) for name in names]
    clips, predictions = read_answers(runs)
    groups = shared_groups(clips)
    seeds = clips.seed.nunique()
    pooled = pooled_scores(predictions, groups, seeds)
    origins = pd.DataFrame({"run": clips.run.map(dict(enumerate(names))), "group": groups})

    scores_by_run = {name: run.scores or {} for name, run in zip(names, runs, strict=True)}
    by_run = {name: {key: scores[key] for key in SUMMARISED} for name, scores in scores_by_run.items()}
    table = pd.DataFrame(by_run).T
    summary: dict[str, Any] = {
        **{key: float(table[key].mean()) for key in SUMMARISED},
        "standard_deviation": table.std().to_dict() if len(table) > 1 else None,
        "runs": by_run,
        "seeds": seeds,
        "pooled": {**pooled, **extras},
    }
    pretrained = {name for scores in scores_by_run.values() for name in scores.get("pretrained", [])}
    if pretrained:
        summary["pretrained"] = sorted(pretrained)
    return summary, origins.join(predictions)


def read_sweep_summary(folder: Run) -> dict[str, Any] | None:
    """Return the key `sweep` of a finished sweep's summary, or None for any other folder."""
    return (folder.read_summary() or {}).get("sweep")


def chosen_run(folder: Run, fold: int | None = None) -> Run:
    """Return the combination that a sweep's validation clips chose. Any other folder is returned as it is.

    Args:
        folder: The folder of a sweep, or any other.
        fold: The fold that will be tested on, if any. In a sweep over folds, only its own validation clips may choose.

    Raises:
        InputError: If the folder holds a sweep that has chosen none.
    """
    sweep = read_sweep_summary(folder)
    if sweep is None:
        return folder
    name = sweep["chosen_by_fold"].get(str(fold), sweep["chosen_for_final"])
    if name is None:
        example = folder.path / next(iter(sweep["combinations"]))
        raise InputError(f"{folder.path}: is a sweep that chose nothing; give one of its folders, such as {example}")
    return Run(folder.path / name)


def _own_summary(folder: Run) -> dict[str, Any] | None:
    """Return the folder's summary if it has one, and refuse a folder in which a summary would replace other work."""
    remedy = f"choose another {argument('out')}"
    if folder.path.exists() and not folder.path.is_dir():
        raise InputError(f"{folder.path}: is a file; give a folder as {argument('out')}")
    summary = folder.read_summary()
    if folder.record_file.exists() or (folder.summary.exists() and summary is None):
        raise InputError(f"{folder.path}: holds a single run, or another summary.json; {remedy}")
    is_ours = summary is not None or inner_runs(folder) or (folder.path / SWEEP_FILE).exists()
    files = folder.existing_files()
    if files and not is_ours:
        raise InputError(f"{folder.path}: is no run but holds {files[0].name}; {remedy}")
    return summary

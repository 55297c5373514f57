"""A sweep's `summary.json` and report. Only validation clips choose, and the order is that of the values.

One fold's validation clips are other folds' test clips. So each fold chooses for itself, and the sweep's score is
that of each fold's own choice. This is nested cross-validation.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from asc_keras.artifacts.scoring import pooled_extras
from asc_keras.common.files import write_text
from asc_keras.evaluation.comparing import comparison_page
from asc_keras.experiment.comparison import compare
from asc_keras.experiment.repeats.combinations import Values
from asc_keras.runs import Run
from asc_keras.runs.digests import data_digest
from asc_keras.runs.run import SUMMARY_FORMAT
from asc_keras.runs.stored_files import write_json
from asc_keras.runs.summary import SUMMARISED, overall_scores, summarise

_RunsByCombination = Mapping[str, Sequence[Run]]


def write_sweep_summary(folder: Run, combinations: Mapping[str, Values], failures: Mapping[str, str]) -> None:
    """Write the summary and the report of a sweep.

    Args:
        folder: The sweep's folder.
        combinations: The values of each finished combination, by the name of its folder.
        failures: The message of each combination that failed a check.
    """
    folders = {name: Run(folder.path / name) for name in combinations}
    results = {name: {"values": values, **_result_of(folders[name])} for name, values in combinations.items()}
    runs = {name: inner.runs() for name, inner in folders.items()}
    obstacle = _obstacle_to_choosing(runs)
    chosen_by_fold = {} if obstacle else _choices_of_folds(runs)
    chosen_for_final = None if obstacle else _with_lowest_loss(runs)
    is_nested = len(set(chosen_by_fold.values())) > 1
    chosen = None if is_nested else chosen_for_final

    scores = {key: results[chosen][key] if chosen else None for key in SUMMARISED}
    nested = None
    if is_nested:
        nested = _summary_of_choices(folder, runs, chosen_by_fold)
        pooled = nested.pop("pooled")
        scores = {**_main_scores(pooled), "pooled": pooled}

    reason = obstacle or _reason(chosen, chosen_by_fold)
    sweep = {
        "keys": list(next(iter(combinations.values()))),
        "chosen": chosen,
        "chosen_by_fold": chosen_by_fold,
        "chosen_for_final": chosen_for_final,
        "reason": reason,
        "nested": nested,
        "combinations": results,
        "failed": dict(failures),
    }
    summary = {
        "format": SUMMARY_FORMAT,
        **scores,
        "standard_deviation": None,
        "runs": {_name_within(folder, run): _main_scores(run.scores or {}) for own in runs.values() for run in own},
        "sweep": sweep,
    }
    write_json(folder.summary, summary)
    write_text(folder.report, _page(folder, list(combinations), [reason, *failures.values()]))


def _page(folder: Run, names: Sequence[str], opening: Sequence[str]) -> str:
    """Return the report. People pass it on, so it names each row without the path above it."""
    systems = [system for system in compare([folder]) if not system["published"]]
    for system in systems:
        system["name"] = Path(system["name"]).name
        if system["compared_with"]:
            system["compared_with"] = Path(system["compared_with"]).name
    links = [f"{name}/{folder.report.name}" for name in names]
    return comparison_page(folder.path.absolute().name, systems, links, opening)


def _name_within(folder: Run, run: Run) -> str:
    return run.path.relative_to(folder.path).as_posix()


def _main_scores(scores: Mapping[str, Any]) -> dict[str, float]:
    return {key: scores[key] for key in SUMMARISED}


def _result_of(folder: Run) -> dict[str, Any]:
    """Return a combination's pooled scores on the test clips, and its mean scores on the validation clips."""
    tested = overall_scores(folder.scores or {})
    return {**_main_scores(tested), "interval": tested["interval"], "validation": _validation_scores(folder.runs())}


def _validation_scores(runs: Sequence[Run]) -> dict[str, float] | None:
    """Return the runs' mean scores on their validation clips, or None if any has no such clips."""
    validated = [(run.scores or {}).get("validation", {}) for run in runs]
    if not all(validated):
        return None
    return {key: float(np.mean([of_run[key] for of_run in validated])) for key in SUMMARISED}


def _obstacle_to_choosing(runs: _RunsByCombination) -> str | None:
    """Return a sentence on why no combination can be chosen, or None if one can."""
    if not all(map(_validation_scores, runs.values())):
        return (
            "Nothing is chosen, since that takes validation clips, and choosing by test clips would flatter the score. "
            "For a choice, sweep into a new folder with split.validation_fraction=0.2."
        )
    validation_sets = {frozenset(data_digest(run.clips("validation")) for run in own) for own in runs.values()}
    if len(validation_sets) > 1:
        return "Nothing is chosen, since the combinations were validated on different clips."
    return None


def _with_lowest_loss(runs: _RunsByCombination) -> str:
    """Return the combination whose runs have the lowest mean macro log loss on their validation clips."""
    losses = {name: (_validation_scores(own) or {})["macro_log_loss"] for name, own in runs.items()}
    return min(losses, key=lambda name: losses[name])


def _choices_of_folds(runs: _RunsByCombination) -> dict[str, str]:
    """Return the combination that each fold's own runs choose, by the fold's number. A single split has none."""
    by_fold: dict[str, dict[str, list[Run]]] = {}
    for name, own in runs.items():
        for run in own:
            by_fold.setdefault(_fold_of(run), {}).setdefault(name, []).append(run)
    if len(by_fold) == 1:
        return {}
    return {fold: _with_lowest_loss(runs_of_fold) for fold, runs_of_fold in by_fold.items()}


def _fold_of(run: Run) -> str:
    return str(run.settings.split.fold)


def _summary_of_choices(folder: Run, runs: _RunsByCombination, chosen_by_fold: Mapping[str, str]) -> dict[str, Any]:
    """Return the summary of the runs that were chosen, each by its own fold."""
    chosen = [run for fold, name in chosen_by_fold.items() for run in runs[name] if _fold_of(run) == fold]
    summary, _ = summarise(folder, [_name_within(folder, run) for run in chosen], pooled_extras(chosen))
    return summary


def _reason(chosen: str | None, chosen_by_fold: Mapping[str, str]) -> str:
    if chosen is None:
        return "Each fold chose the combination with the lowest macro log loss on its own validation clips."
    clips = "Every fold's own validation clips" if chosen_by_fold else "The validation clips"
    return f"{clips} choose {chosen}, which has the lowest macro log loss on them."

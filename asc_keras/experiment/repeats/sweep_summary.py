"""A sweep's `summary.json` and report. Only validation clips choose, and the order is that of the values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from asc_keras.common.files import write_text
from asc_keras.evaluation.comparing import comparison_page
from asc_keras.experiment.comparison import compare
from asc_keras.experiment.repeats.combinations import Values
from asc_keras.runs import Run
from asc_keras.runs.digests import data_digest
from asc_keras.runs.run import SUMMARY_FORMAT
from asc_keras.runs.stored_files import write_json
from asc_keras.runs.summary import SUMMARISED


def write_sweep_summary(folder: Run, combinations: Mapping[str, Values], failures: Mapping[str, str]) -> None:
    """Write the summary and the report of a sweep.

    Args:
        folder: The sweep's folder.
        combinations: The values of each finished combination, by the name of its folder.
        failures: The message of each combination that failed a check.
    """
    folders = {name: Run(folder.path / name) for name in combinations}
    results = {name: {"values": values, **_result_of(folders[name])} for name, values in combinations.items()}
    chosen, reason = _choose(folders, results)
    runs = {run.path.relative_to(folder.path).as_posix(): run for inner in folders.values() for run in inner.runs()}
    sweep = {
        "keys": list(next(iter(combinations.values()))),
        "chosen": chosen,
        "reason": reason,
        "combinations": results,
        "failed": dict(failures),
    }
    summary = {
        "format": SUMMARY_FORMAT,
        **{key: results[chosen][key] if chosen else None for key in SUMMARISED},
        "standard_deviation": None,
        "runs": {name: _main_scores(run.scores or {}) for name, run in runs.items()},
        "sweep": sweep,
    }
    write_json(folder.summary, summary)
    write_text(folder.report, _page(folder, list(combinations), [reason, *failures.values()]))


def _page(folder: Run, names: Sequence[str], opening: Sequence[str]) -> str:
    """Return the report. People pass it on, so it names each combination without the path above it."""
    systems = compare([folder])[: len(names)]  # Published rows may follow.
    for system, name in zip(systems, names, strict=True):
        system["name"] = name
        if system["compared_with"]:
            system["compared_with"] = Path(system["compared_with"]).name
    links = [f"{name}/{folder.report.name}" for name in names]
    return comparison_page(folder.path.absolute().name, systems, links, opening)


def _main_scores(scores: Mapping[str, Any]) -> dict[str, float]:
    return {key: scores[key] for key in SUMMARISED}


def _result_of(folder: Run) -> dict[str, Any]:
    """Return a combination's pooled scores on the test clips, and its mean scores on the validation clips."""
    scores = folder.scores or {}
    tested = scores.get("pooled", scores)
    validated = [(run.scores or {}).get("validation", {}) for run in folder.runs()]
    validation = None
    if all(validated):
        validation = {key: float(np.mean([of_run[key] for of_run in validated])) for key in SUMMARISED}
    return {**_main_scores(tested), "interval": tested["interval"], "validation": validation}


def _choose(folders: Mapping[str, Run], results: Mapping[str, Mapping[str, Any]]) -> tuple[str | None, str]:
    """Return the combination with the lowest macro log loss on the validation clips, if any, and a sentence on why."""
    if not all(result["validation"] for result in results.values()):
        return None, (
            "Nothing is chosen, since that takes validation clips, and choosing by test clips would flatter the score. "
            "For a choice, sweep into a new folder with split.validation_fraction=0.2."
        )
    validation_sets = {_validation_digests(folder) for folder in folders.values()}
    if len(validation_sets) > 1:
        return None, "Nothing is chosen, since the combinations were validated on different clips."
    chosen = min(results, key=lambda name: results[name]["validation"]["macro_log_loss"])
    return chosen, f"The validation clips choose {chosen}, which has the lowest macro log loss on them."


def _validation_digests(folder: Run) -> frozenset[str]:
    return frozenset(data_digest(run.clips("validation")) for run in folder.runs())

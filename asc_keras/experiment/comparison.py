"""`compare`: runs side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

import pandas as pd

from asc_keras.challenge.published_results import PublishedResult, results_published_on
from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike, atomic_write, picture_path
from asc_keras.common.messages import logger
from asc_keras.config import load_experiment
from asc_keras.config.differences import differing_settings
from asc_keras.evaluation.comparing import PairedTest, accuracy_shares, holm_adjusted, paired_test
from asc_keras.overlap import KnownClips, overlaps
from asc_keras.runs import Run
from asc_keras.runs.answers import pooled_scores, read_test_clips, shared_groups
from asc_keras.runs.summary import overall_scores, read_sweep_summary

_NAME_OF_NESTED_ROW = "(chosen in each fold)"


class System(TypedDict):
    """A row of the comparison. Accuracies are macro, from 0 to 1. What does not apply to a row is None."""

    name: str
    runs: int | None
    seeds: int | None
    log_loss: float | None
    accuracy: float
    """Of several runs, this and `log_loss` are means."""
    accuracy_spread: float | None
    """The standard deviation over folds and seeds."""
    pooled_log_loss: float | None
    pooled_accuracy: float
    """Of all the runs' answers together. The interval and the difference are of this accuracy."""
    interval: list[float] | None
    validation_log_loss: float | None
    """The macro log loss on a sweep's validation clips."""
    chosen: bool
    """Whether a sweep's validation clips chose this row."""
    chosen_by_fold: dict[str, str] | None
    """In the row that pools the different choices of a sweep's folds, the combination that each fold chose."""
    compared_with: str | None
    """The first row that was tested on the same clips."""
    difference: float | None
    p_value: float | None
    adjusted_p_value: float | None
    """By Holm's method, where there are several tests."""
    compares: Literal["files", "recipes"] | None
    """`recipes` if both rows have several seeds, so that the test allows for the luck of training."""
    bytes: int | None
    macs: int | None
    """None if the model has `uncounted` operations, since the rest may be a small part of its work."""
    uncounted: list[str]
    file_bytes: int | None
    published: bool
    pretrained: list[str]
    review: dict[str, int] | None
    """How many test clips a review relabelled or dropped, as in `metrics.json`."""
    settings: dict[str, Any]
    """The settings in which the rows differ, by dotted key."""


@dataclass(eq=False)
class _Tested:
    """The runs behind a row, with their scores and what their sweep says of them."""

    name: str
    runs: list[Run]
    scores: dict[str, Any]
    validation_log_loss: float | None = None
    is_chosen: bool = False
    chosen_by_fold: dict[str, str] | None = None

    @cached_property
    def clips(self) -> pd.DataFrame:
        """A row for each test clip and seed."""
        return read_test_clips(self.runs)

    @cached_property
    def predictions(self) -> pd.DataFrame | None:
        """The answer for each row of `clips`, or None if a run's `predictions.csv` cannot be used."""
        tables = []
        for number, run in enumerate(self.runs):
            try:
                tables.append(run.read_predictions(self.clips[self.clips.run == number]))
            except InputError:
                state = "is not as the run wrote it" if run.predictions.exists() else "is missing"
                logger.warning(f"{run.predictions}: {state}, so {self.name} has no paired test")
                return None
        return pd.concat(tables, ignore_index=True)


def compare(runs: Sequence[PathLike], *, plot: PathLike | None = None) -> list[System]:
    """Put finished runs side by side, and test each against the first that has the same test clips.

    Args:
        runs: The folders of runs, of several folds or seeds, or of sweeps.
        plot: A `.png`, `.svg` or `.pdf` file in which to draw accuracy against bytes and MACs.

    Returns:
        A row for each folder, and for each combination of a sweep, in the order given. A sweep whose folds chose
        differently has one more, for their choices together. Where all were tested on TAU 2020 Mobile's official
        list, the published rows follow. `evaluation.comparing.format_comparison` makes a table of them.

    Example:
        >>> [(row["name"], row["accuracy"]) for row in compare(["runs/a"])]
        [('runs/a', 1.0)]
    """
    if not runs:
        raise InputError(f"{argument('runs', 'RUN')} is empty; give at least one run folder")
    tested = [one for path in runs for one in _tested_in(Run(path))]
    systems = [_row_of_run(one) for one in tested]
    settings = differing_settings([[run.settings for run in one.runs] for one in tested])
    for system, own_settings in zip(systems, settings, strict=True):
        system["settings"] = own_settings

    test_sets = _by_test_set(tested)
    _add_paired_tests(dict(zip(tested, systems, strict=True)), test_sets)
    if len(test_sets) == 1:
        systems += map(_row_of_publication, results_published_on(tested[0].clips.filename))
    else:
        logger.warning("these runs were tested on different clips or labels, so their scores are not comparable")
    if plot:
        from asc_keras.evaluation.comparing.plot import accuracy_against_cost

        with atomic_write(picture_path(plot)) as temporary:
            accuracy_against_cost([dict(system) for system in systems]).savefig(temporary, dpi=120)
    return systems


def run_and_compare(experiments: Sequence[PathLike], *, out: PathLike | None = None, **options: Any) -> list[System]:
    """Run several experiments and compare them.

    Args:
        experiments: Bundled names or YAML files.
        out: The folder under which each gets a run folder of its own name; by default `runs`.
        options: The other arguments of `run`.

    Returns:
        The rows of `compare`.
    """
    from asc_keras.experiment.stages import run

    experiments_by_folder = {Path(out or "runs", Path(experiment).stem): experiment for experiment in experiments}
    if len(experiments_by_folder) < len(experiments):
        raise InputError("two of the experiments have the same name, and so the same folder; rename one")
    if options.get("final"):
        raise InputError(f"{argument('final')} leaves no scores to compare; leave it out")
    for experiment in experiments:  # A mistake in the last should not wait for the others to train.
        load_experiment(experiment, options.get("overrides"))
    return compare([run(experiment, out=folder, **options) for folder, experiment in experiments_by_folder.items()])


def _tested_in(folder: Run) -> list[_Tested]:
    folder.check_finished()
    sweep = read_sweep_summary(folder)
    if sweep is None:
        return [_tested_of(folder)]
    tested = []
    for name, result in sweep["combinations"].items():
        one = _tested_of(Run(folder.path / name))
        one.validation_log_loss = (result["validation"] or {}).get("macro_log_loss")
        one.is_chosen = name == sweep["chosen"]
        tested.append(one)
    if sweep["nested"]:
        runs = [Run(folder.path / name) for name in sweep["nested"]["runs"]]
        scores = {**sweep["nested"], "pooled": (folder.scores or {})["pooled"]}
        name = str(folder.path / _NAME_OF_NESTED_ROW)
        tested.append(_Tested(name, runs, scores, is_chosen=True, chosen_by_fold=sweep["chosen_by_fold"]))
    return tested


def _tested_of(folder: Run) -> _Tested:
    scores = folder.scores
    if scores is None:
        raise InputError(f"{folder.path}: holds no scores; give a run that has test clips")
    return _Tested(str(folder.path), folder.runs(), scores)


def _by_test_set(tested: Sequence[_Tested]) -> list[list[_Tested]]:
    """Return the rows in lists, each of which was tested on the same clips and labels."""
    test_sets: list[list[_Tested]] = []
    for one in tested:
        for alike in test_sets:
            if _can_be_paired(alike[0].clips, one.clips):
                alike.append(one)
                break
        else:
            test_sets.append([one])
    return test_sets


def _add_paired_tests(systems: Mapping[_Tested, System], test_sets: Sequence[Sequence[_Tested]]) -> None:
    for alike in test_sets:
        if len(alike) == 1:
            continue
        answered = [one for one in alike if one.predictions is not None]
        for one in answered[1:]:
            test = _paired_test(answered[0], one)
            system = systems[one]
            system["compared_with"] = answered[0].name
            system["difference"] = test.difference
            system["p_value"] = test.p_value
            system["compares"] = "recipes" if test.counts_seeds else "files"

    paired = [system for system in systems.values() if system["p_value"] is not None]
    p_values = [system["p_value"] for system in systems.values() if system["p_value"] is not None]
    if len(paired) > 1:
        for system, adjusted in zip(paired, holm_adjusted(p_values), strict=True):
            system["adjusted_p_value"] = adjusted


def _paired_test(first: _Tested, second: _Tested) -> PairedTest:
    shares = []
    for one, clips in zip((first, second), _with_shared_groups(first.clips, second.clips), strict=True):
        assert one.predictions is not None
        is_right = one.predictions.label == one.predictions.predicted
        shares.append(accuracy_shares(clips.label, is_right, clips.group, clips.seed))
    return paired_test(*shares)


def _with_shared_groups(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return two tables of test clips with group numbers that hold across both."""
    both = pd.concat([first, second.assign(run=second.run + first.run.max() + 1)], ignore_index=True)
    groups = shared_groups(both)
    return first.assign(group=groups[: len(first)]), second.assign(group=groups[len(first) :])


def _can_be_paired(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Return whether two tables of test clips have the same clips and labels."""
    if not _are_same_clips(first, second):
        return False
    sides = _with_shared_groups(first, second)
    first_sizes, second_sizes = (side.groupby(["group", "label"]).size() / side.seed.nunique() for side in sides)
    return first_sizes.equals(second_sizes)


def _are_same_clips(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Return whether each clip of either table is in the other too. Sharing a group is not enough."""
    first = KnownClips(one.assign(group=""))
    second = KnownClips(other.assign(group=""))
    return _times_of(first) == _times_of(second) and _are_all_among(first, second) and _are_all_among(second, first)


def _times_of(clips: KnownClips) -> set[tuple[float, float]]:
    """Return the starts and ends of the stretches, since `overlaps` ties all the stretches of one file."""
    times = clips.table[["start", "end"]].fillna(-1)
    return set(times.itertuples(index=False, name=None))


def _are_all_among(clips: KnownClips, others: KnownClips) -> bool:
    found = overlaps(clips, others, across_published_folds=True)["clip"]
    return found.nunique() == len(clips)


def _row_of_run(tested: _Tested) -> System:
    scores, runs = tested.scores, tested.runs
    seeds = tested.clips.seed.nunique()
    pooled = overall_scores(scores)
    if "interval" not in pooled and tested.predictions is not None:  # Version 0.1.0 did not pool a summary's runs.
        pooled = pooled_scores(tested.predictions, shared_groups(tested.clips), seeds)
    spread = scores.get("standard_deviation")
    record = runs[0].record
    return _row(
        name=tested.name,
        runs=len(runs),
        seeds=seeds,
        log_loss=scores["log_loss"],
        accuracy=scores["accuracy"],
        accuracy_spread=spread["accuracy"] if spread else None,
        pooled_log_loss=pooled["log_loss"],
        pooled_accuracy=pooled["accuracy"],
        interval=pooled.get("interval"),
        validation_log_loss=tested.validation_log_loss,
        chosen=tested.is_chosen,
        chosen_by_fold=tested.chosen_by_fold,
        bytes=record.bytes,
        macs=None if record.uncounted else record.macs,
        uncounted=record.uncounted,
        file_bytes=record.file_bytes,
        pretrained=record.pretrained,
        review=pooled.get("review"),
    )


def _row_of_publication(result: PublishedResult) -> System:
    return _row(
        name=f"{result.name} (published)",
        log_loss=result.log_loss,
        accuracy=result.accuracy,
        pooled_log_loss=result.log_loss,
        pooled_accuracy=result.accuracy,
        bytes=result.bytes,
        published=True,
    )


def _row(**known: Any) -> System:
    """Return a row with every key, so that all rows have the same columns."""
    defaults: dict[str, Any] = {"chosen": False, "published": False, "uncounted": [], "pretrained": [], "settings": {}}
    return cast(System, dict.fromkeys(System.__annotations__) | defaults | known)

"""Which runs are to be made, and where."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from asc_keras import datasets
from asc_keras.common.errors import InputError, argument
from asc_keras.config import Experiment, load_experiment
from asc_keras.experiment.data import front_end_of, list_clips
from asc_keras.runs import Run
from asc_keras.runs.summary import check_folder_for_summary

if TYPE_CHECKING:
    from keras.callbacks import Callback

MOST_RUNS = 10_000


class RunOne(Protocol):
    """The function that makes or resumes a single run. Worker processes must be able to import it."""

    def __call__(
        self, settings: Experiment, run: Run, *, recipe_name: str | None, callbacks: Sequence["Callback"]
    ) -> None: ...


@dataclass(frozen=True)
class Repeats:
    """How an experiment is repeated.

    Attributes:
        run_one: Makes one run.
        all_folds: Whether each fold gets a run.
        seeds: How many seeds each fold gets.
        jobs: The most runs that train at once, or None to suit the machine.
        callbacks: Keras callbacks, which serve each run in turn.
    """

    run_one: RunOne
    all_folds: bool = False
    seeds: int = 1
    jobs: int | None = None
    callbacks: Sequence["Callback"] = ()

    @property
    def has_summary(self) -> bool:
        """Whether one experiment gives several runs, under a summary."""
        return self.all_folds or self.seeds > 1


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """One run. Its `name` is its folder within the command's, and its `combination` is "" outside a sweep."""

    name: str
    combination: str
    settings: Experiment
    recipe_name: str | None
    run: Run

    @property
    def is_finished(self) -> bool:
        """Whether the run has nothing left to train."""
        return self.run.keras_model.exists() and self.run.report.exists()


def plan_runs(
    settings: Experiment, recipe_name: str | None, folder: Run, repeats: Repeats, combination: str = ""
) -> list[PlannedRun]:
    """Return a run for each fold and seed of one experiment, after checking that their folder may take them."""
    if os.environ.get("TF_CONFIG"):
        raise InputError("TF_CONFIG trains one run at a time; start each fold, seed or setting by itself")
    if settings.split.final:
        remedy = f"leave it out, or {argument('seeds')}, {argument('fold')} and {argument('sweep')}"
        raise InputError(f"{argument('final')} leaves no scores to sum up; {remedy}")
    settings_by_name = _settings_by_name(settings, repeats)
    if repeats.has_summary:
        check_folder_for_summary(Run(folder.path / combination), settings_by_name)

    planned = []
    for inner_name, own_settings in settings_by_name.items():
        name = "/".join(filter(None, [combination, inner_name]))
        planned.append(PlannedRun(name, combination, own_settings, recipe_name, Run(folder.path / name)))
    return planned


def check_count(runs: int) -> None:
    """Refuse more runs than any machine would finish."""
    if runs > MOST_RUNS:
        raise InputError(f"that makes {runs:,} runs, and the most is {MOST_RUNS:,}; use fewer seeds or values")


def lacks_test_clips(settings: Experiment) -> InputError:
    """Return the error for data that leaves a summary without scores."""
    return InputError(f"{settings.data}: has no test clips, so there are no scores to sum up; add some")


def _settings_by_name(settings: Experiment, repeats: Repeats) -> dict[str, Experiment]:
    folds: Sequence[int | None] = [settings.split.fold]
    if repeats.all_folds:
        clips = list_clips(settings, front_end_of(settings))
        folds = datasets.folds(clips, settings.split.folds)
    check_count(repeats.seeds * len(folds))
    plan = {}
    for seed in range(settings.seed, settings.seed + repeats.seeds):
        for fold in folds:
            steps = []
            if repeats.seeds > 1:
                steps.append(f"seed-{seed}")
            if repeats.all_folds:
                steps.append(f"fold-{fold}")
            plan["/".join(steps)] = load_experiment(settings, {"seed": seed, "split.fold": fold})
    return plan

"""A run for each fold and each seed, under one summary."""

import os
from collections.abc import Callable, Sequence

from asc_keras import datasets
from asc_keras.common.errors import InputError, argument
from asc_keras.common.messages import logger
from asc_keras.config import Experiment, load_experiment
from asc_keras.experiment.data import front_end_of, list_clips
from asc_keras.runs import Run
from asc_keras.runs.summary import check_folder_for_summary, write_summary


def run_repeats(
    settings: Experiment, folder: Run, run_one: Callable[[Experiment, Run], None], *, all_folds: bool, seeds: int
) -> None:
    """Call `run_one` for each fold and seed, in a folder of its own under `folder`, and write their summary."""
    if os.environ.get("TF_CONFIG"):
        raise InputError("TF_CONFIG trains one run at a time; start each fold or seed by itself")
    if settings.split.final:
        remedy = f"leave it out, or {argument('seeds')} and {argument('fold')}"
        raise InputError(f"{argument('final')} leaves no scores to average; {remedy}")
    plan = _settings_by_name(settings, all_folds, seeds)
    check_folder_for_summary(folder, plan)

    scores_by_run = {}
    for number, (name, own_settings) in enumerate(plan.items(), 1):
        logger.info(f"{name} ({number} of {len(plan)})")
        run = Run(folder.path / name)
        run_one(own_settings, run)
        scores = run.scores
        if scores is None:
            raise InputError(f"{settings.data}: has no test clips, so there are no scores to average; add some")
        scores_by_run[name] = scores
    write_summary(folder, scores_by_run)


def _settings_by_name(settings: Experiment, all_folds: bool, seeds: int) -> dict[str, Experiment]:
    folds: Sequence[int | None] = [settings.split.fold]
    if all_folds:
        clips = list_clips(settings, front_end_of(settings))
        folds = datasets.folds(clips, settings.split.folds)
    plan = {}
    for seed in range(settings.seed, settings.seed + seeds):
        for fold in folds:
            steps = []
            if seeds > 1:
                steps.append(f"seed-{seed}")
            if all_folds:
                steps.append(f"fold-{fold}")
            plan["/".join(steps)] = load_experiment(settings, {"seed": seed, "split.fold": fold})
    return plan

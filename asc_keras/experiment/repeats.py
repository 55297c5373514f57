"""A run for each fold and each seed, under one summary."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger
from asc_keras.experiment.data import all_clips, front_end_of
from asc_keras.experiment.run_folder import FORMAT, RunFolder, write_json
from asc_keras.experiment.schema import Experiment

_SUMMARISED = ["accuracy", "log_loss", "macro_log_loss"]


def repeat(
    settings: Experiment,
    folder: RunFolder,
    run: Callable[[Experiment, RunFolder], None],
    *,
    all_folds: bool,
    seeds: int,
) -> None:
    if settings.split.final:
        raise InputError("--final leaves no scores to average; leave it out, or --seeds and --fold")
    plan, by_run = dict(_plan(settings, all_folds, seeds)), {}
    folder.check_usable_for_summary(plan)
    for number, (name, each) in enumerate(plan.items(), 1):
        logger.info(f"{name} ({number} of {len(plan)})")
        run(each, inner := RunFolder(folder.path / name))
        if inner.scores is None:
            raise InputError(f"{settings.data}: has no test clips, so there are no scores to average; add some")
        by_run[name] = {key: inner.scores[key] for key in _SUMMARISED}
    table = pd.DataFrame(by_run).T
    spread = table.std().to_dict() if len(plan) > 1 else None
    summary = {"format": FORMAT, **table.mean().to_dict(), "standard_deviation": spread, "runs": by_run}
    pretrained = inner.facts().get("pretrained")
    write_json(folder.summary, summary | ({"pretrained": pretrained} if pretrained else {}))


def _plan(settings: Experiment, all_folds: bool, seeds: int) -> Iterator[tuple[str, Experiment]]:
    folds: Sequence[int | None] = [settings.split.fold]
    if all_folds:
        folds = datasets.folds(all_clips(settings, front_end_of(settings)), settings.split.folds)
    for seed in range(settings.seed, settings.seed + seeds):
        for fold in folds:
            name = PurePosixPath(f"seed-{seed}" if seeds > 1 else "", f"fold-{fold}" if all_folds else "")
            yield (
                str(name),
                settings.model_copy(update={"seed": seed, "split": settings.split.model_copy(update={"fold": fold})}),
            )

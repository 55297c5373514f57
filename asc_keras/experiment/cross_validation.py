"""A run for each fold, under one summary."""

from collections.abc import Callable

import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import InputError
from asc_keras.common.progress import note
from asc_keras.experiment.data import all_clips, front_end_of
from asc_keras.experiment.run_folder import FORMAT, RunFolder, write_json
from asc_keras.experiment.schema import Experiment

_SUMMARISED = ("accuracy", "log_loss", "macro_log_loss")


def cross_validate(settings: Experiment, folder: RunFolder, run: Callable[[Experiment, RunFolder], None]) -> None:
    if folder.record.exists():
        raise InputError(f"{folder.path}: holds a single run; choose another --out")
    by_fold: dict[int, dict[str, float]] = {}
    folds = datasets.folds(all_clips(settings, front_end_of(settings)), settings.split.folds)
    for fold in folds:
        note(f"fold {fold} ({len(by_fold) + 1} of {len(folds)})")
        fold_folder = RunFolder(folder.path / f"fold-{fold}")
        run(settings.model_copy(update={"split": settings.split.model_copy(update={"fold": fold})}), fold_folder)
        by_fold[fold] = {key: dict(fold_folder.scores or {})[key] for key in _SUMMARISED}
    table = pd.DataFrame(by_fold).T
    spread = table.std().to_dict() if len(folds) > 1 else None
    write_json(
        folder.summary, {"format": FORMAT, **table.mean().to_dict(), "standard_deviation": spread, "folds": by_fold}
    )

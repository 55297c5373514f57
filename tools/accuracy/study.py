"""The tasks, and an experiment's runs on their folds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import asc_keras
from asc_keras import Run, datasets

# Each task's number of folds. `esc10-one-fold` trains on the fold that the others test on, and tests on the rest.
TASKS = {"esc10": 5, "esc10-one-fold": 5, "esc50": 5, "scenes": 4}


@dataclass(frozen=True)
class Study:
    """One experiment, with some changes to its settings, on some or all folds."""

    data: Path
    scenes: Path | None
    out: Path
    experiment: str
    overrides: dict[str, Any]
    folds: list[int] | None

    def runs(self, task: str) -> dict[int, Run]:
        """Return the task's finished runs by fold, after training those that are missing."""
        folds = [fold for fold in range(1, TASKS[task] + 1) if self.folds is None or fold in self.folds]
        return {fold: self._run(task, fold) for fold in folds}

    def _run(self, task: str, fold: int) -> Run:
        run = Run(self.out / task / f"fold-{fold}")
        if run.report.exists():
            return run
        if task == "esc10-one-fold":
            return asc_keras.run(self.experiment, data=self._one_fold_list(fold), out=run, overrides=self.overrides)
        data = self.scenes if task == "scenes" else self.data / task
        return asc_keras.run(self.experiment, data=data, fold=fold, out=run, overrides=self.overrides)

    def _one_fold_list(self, fold: int) -> Path:
        clips = datasets.load(self.data / "esc10")
        clips["split"] = np.where(clips.fold == str(fold), "train", "test")
        path = self.out / "esc10-one-fold" / f"fold-{fold}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        clips[["filename", "label", "group", "split"]].to_csv(path, index=False)
        return path

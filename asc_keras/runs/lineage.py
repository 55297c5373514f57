"""The earlier runs that a run learns from: the one that it starts from, and its teachers."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from asc_keras.common.errors import InputError, error_context
from asc_keras.common.hashes import content_hashes
from asc_keras.common.parallel import results_or_raise
from asc_keras.config import Experiment
from asc_keras.overlap import KnownClips
from asc_keras.runs.learnt import learnt_clips
from asc_keras.runs.run import Run
from asc_keras.runs.summary import chosen_run

_MODEL_SUFFIXES = (".keras", ".tflite", ".npy", ".npz")


@dataclass(frozen=True)
class Lineage:
    """A run's sources, each found and read once.

    Attributes:
        starting_run: The run whose weights are fine-tuned, if any.
        teachers: Runs, and the paths of tables of logits.
    """

    starting_run: Run | None = None
    teachers: tuple[Run | Path, ...] = ()

    @classmethod
    def of(cls, settings: Experiment) -> Self:
        """Find the sources that the settings name. Under a summary of folds, those of the settings' fold are taken."""
        starting_run = None
        if settings.training.start_from:
            with error_context("training.start_from"):
                starting_run = _runs_at(Path(settings.training.start_from), settings.split.fold)[0]
        teachers: list[Run | Path] = []
        with error_context("distillation.teachers"):
            for path in map(Path, settings.distillation.teachers):
                if path.is_file() and path.suffix not in _MODEL_SUFFIXES:
                    teachers.append(path)
                else:
                    teachers.extend(_runs_at(path, settings.split.fold))
        return cls(starting_run, tuple(teachers))

    @property
    def runs(self) -> list[Run]:
        """The starting run, then the teachers that are runs."""
        return [source for source in (self.starting_run, *self.teachers) if isinstance(source, Run)]

    @cached_property
    def learnt(self) -> dict[Run, KnownClips]:
        """What each of `runs` learnt from. A starting run that also teaches is read once."""
        return {run: learnt_clips(run) for run in dict.fromkeys(self.runs)}

    def pretrained_weights(self) -> list[str]:
        """Return the names of the outside weights that the sources draw on."""
        return [name for run in self.runs for name in run.record.pretrained]

    def content_hashes(self) -> list[str]:
        """Return a hash of each source's weights or logits, by which a replaced source is noticed."""
        tables = [teacher for teacher in self.teachers if isinstance(teacher, Path)]
        files = [*(run.keras_model for run in self.runs), *tables]
        return results_or_raise(content_hashes(files))


def _runs_at(path: Path, fold: int | None) -> list[Run]:
    """Return a run, or those under a summary. Of a summary over folds, only the ones that were tested on `fold`."""
    if not path.exists():
        raise InputError(f"{path}: does not exist; check the path")
    if not path.is_dir():
        raise InputError(f"{path}: is no run folder; give one, or as a teacher, a CSV file of logits")
    folder = chosen_run(Run(path), fold)
    folder.check_finished()
    runs = folder.runs()
    runs_of_fold = [run for run in runs if run.settings.split.fold == fold]
    return runs_of_fold or runs

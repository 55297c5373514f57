"""The earlier runs that a run learns from, and what it inherits: their training clips and pretrained weights."""

from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.messages import logger
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Experiment
from asc_keras.store import content_hashes

_HELD_OUT = ("validation", "test")


def runs_at(path: str, fold: int | None) -> list[RunFolder]:
    """A run, or those under a summary. Of a summary over folds, only the ones that were tested on `fold`."""
    folder = RunFolder(path)
    if not folder.path.exists():
        raise InputError(f"{path}: does not exist; check the path")
    if not folder.path.is_dir():
        raise InputError(f"{path}: is no run folder; give one, or as a teacher, a CSV file of logits")
    folder.check_finished()
    return [each for each in folder.runs() if load_experiment(each.experiment).split.fold == fold] or folder.runs()


def is_table(teacher: str) -> bool:
    return Path(teacher).is_file() and Path(teacher).suffix not in (".keras", ".tflite", ".npy", ".npz")


def starting_run(settings: Experiment) -> RunFolder | None:
    with error_context("training.start_from"):
        return runs_at(settings.training.start_from, settings.split.fold)[0] if settings.training.start_from else None


def sources(settings: Experiment) -> list[RunFolder]:
    """The run to start from, and the teachers that are runs."""
    with error_context("distillation.teachers"):
        folders = [each for each in settings.distillation.teachers if not is_table(each)]
        teachers = [run for each in folders for run in runs_at(each, settings.split.fold)]
    return [*filter(None, [starting_run(settings)]), *teachers]


def with_sides_of(earlier: RunFolder, clips: pd.DataFrame, *, is_drawn: bool) -> pd.DataFrame:
    """The split, changed so that no clip that a run learnt from validates, or if the split was drawn, tests."""

    def with_their_groups(chosen: pd.Series) -> pd.Series:
        return chosen.groupby(datasets.leakage_groups(clips)).transform("any")

    seen = with_their_groups(earlier.has_seen(clips))
    validated, tested = (with_their_groups(clips.audio_hash.isin(earlier.clips(side).audio_hash)) for side in _HELD_OUT)
    to_train = seen & (((clips.split == "test") & is_drawn) | ((clips.split == "validation") & ~validated))
    sides = np.select([to_train, tested & ~seen & is_drawn], ["train", "test"], clips.split)
    if lost := sorted(set(clips.label[clips.split == "test"]) - set(clips.label[sides == "test"])):
        logger.info(
            f"there is nothing to test {abbreviate(lost)} on, since {earlier.path} learnt from those clips; add new ones"
        )
    return datasets.split(clips.assign(split=sides))


def record(settings: Experiment, folder: RunFolder, pretrained: list[str]) -> None:
    """Write down what the run inherits, so that it outlives the runs that it came from."""
    runs = sources(settings)
    files = [*(str(each.keras_model) for each in runs), *filter(is_table, settings.distillation.teachers)]
    folder.inherit(
        [each.seen() for each in runs],
        pretrained=sorted({*pretrained, *(name for each in runs for name in each.facts().get("pretrained", []))}),
        source_hashes=list(map(str, content_hashes(files))),
    )

"""The earlier runs that a run learns from, and what it inherits: their training clips and pretrained weights."""

from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import InputError, about
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Experiment
from asc_keras.store import content_hashes


def runs_at(path: str, fold: int | None) -> list[RunFolder]:
    """A run, or those under a summary. Of a summary over folds, only the ones that were tested on `fold`."""
    folder = RunFolder(path)
    if not folder.path.is_dir():
        raise InputError(f"{path}: is no run folder; give one, since it tells what its model was trained on")
    folder.check_finished()
    return [each for each in folder.runs() if load_experiment(each.experiment).split.fold == fold] or folder.runs()


def is_table(teacher: str) -> bool:
    return Path(teacher).is_file() and Path(teacher).suffix not in (".keras", ".tflite")


def starting_run(settings: Experiment) -> RunFolder | None:
    with about("training.start_from"):
        return runs_at(settings.training.start_from, settings.split.fold)[0] if settings.training.start_from else None


def sources(settings: Experiment) -> list[RunFolder]:
    """The run to start from, and the teachers that are runs."""
    with about("distillation.teachers"):
        folders = [each for each in settings.distillation.teachers if not is_table(each)]
        teachers = [run for each in folders for run in runs_at(each, settings.split.fold)]
    return [*filter(None, [starting_run(settings)]), *teachers]


def with_sides_of(earlier: RunFolder, clips: pd.DataFrame) -> pd.DataFrame:
    """A drawn split, changed so that a run's test clips still test and its training clips do not."""

    def with_their_units(chosen: pd.Series) -> pd.Series:
        return chosen.groupby(datasets.units(clips)).transform("any")

    seen = with_their_units(earlier.has_seen(clips))
    tested = with_their_units(clips.audio_hash.isin(earlier.clips("test").audio_hash))
    sides = np.select([seen & (clips.split == "test"), tested & ~seen], ["train", "test"], clips.split)
    return datasets.split(clips.assign(split=sides))


def check_unseen(settings: Experiment, test: pd.DataFrame) -> None:
    for run in sources(settings):
        if (seen := run.has_seen(test)).any():
            raise InputError(
                f"{run.path}: learnt from {seen.sum():,} of this run's test clips or their groups, such as "
                f"{test.filename[seen].iloc[0]}; give a run with the same --data, --fold and split settings"
            )


def record(settings: Experiment, folder: RunFolder, pretrained: list[str]) -> None:
    """Write down what the run inherits, so that it outlives the runs that it came from."""
    runs = sources(settings)
    files = [*(str(each.keras_model) for each in runs), *filter(is_table, settings.distillation.teachers)]
    folder.inherit(
        [each.seen() for each in runs],
        pretrained=sorted({*pretrained, *(name for each in runs for name in each.facts().get("pretrained", []))}),
        source_hashes=list(map(str, content_hashes(files))),
    )

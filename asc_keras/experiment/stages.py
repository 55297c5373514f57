"""The main job: features, training, export, size check and scores."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from asc_keras import datasets
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.experiment.data import Clips, all_clips, front_end_of, listed_clips, split_clips
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.repeats import repeat
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Experiment
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.store import FeatureStore

Overrides = Mapping[str, Any] | None


def run(
    experiment: PathLike | None = None,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    fold: int | Literal["all"] | None = None,
    seeds: int = 1,
    final: bool = False,
    overrides: Overrides = None,
) -> RunFolder:
    """Take an experiment from audio to a scored `.tflite` file. Given again, it resumes.

    Args:
        experiment: A bundled experiment's name, or a YAML file. By default `small_data`, or without data, `demo`.
        data: A TAU folder, a folder of class folders, or a list file.
        out: The run folder; by default `runs/<experiment>`.
        fold: The fold to test on. `"all"` makes a run `fold-K` for each, under one summary.
        seeds: Above 1, a run `seed-S` for each of this many seeds, under one summary.
        final: Train on every labelled clip, and write no scores.
        overrides: Settings by dotted key, such as `{"training.epochs": 62}`.

    Raises:
        InputError: If a setting or a file cannot be used.
        CheckFailed: If the model is over its budget, diverges, or differs from its export.
    """
    settings = _settings(experiment, data, overrides, None if fold == "all" else fold, final)
    folder = RunFolder(Path("runs", Path(_chosen(experiment, data, overrides)).stem) if out is None else out)
    if seeds < 1:
        raise InputError(f"--seeds is {seeds}; use 1 or more")
    if fold == "all" or seeds > 1:
        if os.environ.get("TF_CONFIG"):
            raise InputError("TF_CONFIG trains one run at a time; give each fold or seed its own command")
        repeat(settings, folder, _run_one, all_folds=fold == "all", seeds=seeds)
    else:
        _run_one(settings, folder)
    return folder


def extract_features(
    experiment: PathLike | None = None,
    *,
    data: PathLike | None = None,
    shard: tuple[int, int] = (1, 1),
    overrides: Overrides = None,
) -> dict[str, Any]:
    """Fill the store for every clip of the data, and say what it holds.

    Args:
        shard: `(i, n)` takes every n-th clip, for one of n hosts. They may count from 0 or from 1.
    """
    index, count = shard
    if count < 1 or not 0 <= index <= count:
        raise InputError(f"--shard is {index}/{count}; write I/N, with I from 1 to N")
    settings = _settings(experiment, data, overrides)
    front_end = front_end_of(settings)
    store = FeatureStore(front_end)
    stored = store.clips(all_clips(settings, front_end).filename.tolist()[index % count :: count])
    size = sum(clip.file_bytes for clip in set(stored))
    return {"clips": len(stored), "extracted": store.extracted, "bytes": size, "folder": str(store.folder)}


def inspect_data(
    experiment: PathLike | None = None,
    *,
    data: PathLike | None = None,
    fold: int | None = None,
    overrides: Overrides = None,
) -> datasets.Survey:
    """What `run` would find in the data, and how it would split it."""
    settings = _settings(experiment, data, overrides, fold)
    front_end = front_end_of(settings)
    return split_clips(settings, Clips.extract(listed_clips(settings, front_end), front_end)).survey()


def _chosen(experiment: PathLike | None, data: PathLike | None, overrides: Overrides) -> PathLike:
    return experiment or ("small_data" if data is not None or "data" in (overrides or {}) else "demo")


def _settings(
    experiment: PathLike | None,
    data: PathLike | None,
    overrides: Overrides,
    fold: int | None = None,
    final: bool = False,
) -> Experiment:
    arguments = {"data": data, "split.fold": fold, "split.final": final or None}
    given = {key: value for key, value in arguments.items() if value is not None}
    return load_experiment(_chosen(experiment, data, overrides), {**(overrides or {}), **given})


def _run_one(settings: Experiment, folder: RunFolder) -> None:
    front_end = front_end_of(settings)
    table = listed_clips(settings, front_end)
    start_tensorflow()
    from asc_keras.experiment import finishing, parts, preparing, training_stage

    job = preparing.prepare(settings, front_end, table, folder)
    if not job.hardware.is_chief:
        training_stage.train_if_needed(job)
        return
    with folder.held():
        folder.check_usable(job.settings, parts.with_all_options)  # Again, with what was learnt and under the lock.
        folder.begin(job.settings, job.clips.table, parts.own_code(job.settings))
        training_stage.train_if_needed(job)
        finishing.export_and_score(job)

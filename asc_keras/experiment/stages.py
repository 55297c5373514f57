"""The main job: features, training, export, size check and scores."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from asc_keras import datasets
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.progress import note
from asc_keras.experiment.data import Clips, all_clips, front_end_of, listed_clips, split_clips
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.repeats import repeat
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Choice, Experiment
from asc_keras.experiment.sizing import embedding_size
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.features import FrontEnd, OpenL3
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
    folder = RunFolder(Path("runs", Path(_chosen(experiment, data)).stem) if out is None else out)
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


def _chosen(experiment: PathLike | None, data: PathLike | None) -> PathLike:
    return experiment or ("demo" if data is None else "small_data")


def _settings(
    experiment: PathLike | None,
    data: PathLike | None,
    overrides: Overrides,
    fold: int | None = None,
    final: bool = False,
) -> Experiment:
    arguments = {"data": data, "split.fold": fold, "split.final": final or None}
    given = {key: value for key, value in arguments.items() if value is not None}
    return load_experiment(_chosen(experiment, data), {**(overrides or {}), **given})


def _run_one(settings: Experiment, folder: RunFolder) -> None:
    front_end = front_end_of(settings)
    table = listed_clips(settings, front_end)
    start_tensorflow()
    from asc_keras.experiment import parts
    from asc_keras.experiment.finishing import finish
    from asc_keras.experiment.training_stage import train_if_needed

    settings = parts.with_all_options(settings.model_copy(update={"features": Choice(**front_end.spec())}))
    hardware = parts.hardware(settings)
    _check_early(settings, front_end)
    if hardware.is_chief:
        folder.check_usable(settings, parts.with_all_options)
    clips = split_clips(settings, Clips.extract(table, front_end))
    for line in clips.survey().lines():
        note(line)
    settings, front_end, clips = _fitted(settings, front_end, clips)
    if not hardware.is_chief:
        train_if_needed(settings, front_end, clips, folder, hardware)
        return
    with folder.held():
        folder.check_usable(settings, parts.with_all_options)  # Now with what was learnt, and under the lock.
        folder.begin(settings, clips.table, parts.own_code(settings))
        train_if_needed(settings, front_end, clips, folder, hardware)
        finish(settings, front_end, clips, folder)


def _check_early(settings: Experiment, front_end: FrontEnd) -> None:
    """What would otherwise be refused only after extraction."""
    from asc_keras.export.waveform import checked_log_mel

    if settings.compression.quantization_aware and not settings.training.start_from:
        raise InputError("compression.quantization_aware needs a trained model; set training.start_from to its run")
    if settings.export.input == "waveform":
        checked_log_mel(front_end)
    if isinstance(front_end, OpenL3):
        embedding_size(front_end, settings.rules()).enforce("OpenL3 alone")


def _fitted(settings: Experiment, front_end: FrontEnd, clips: Clips) -> tuple[Experiment, FrontEnd, Clips]:
    """All three with what is learnt from the training clips: the clip length, and any scaling of features."""
    seconds = settings.clip_seconds or clips.side("train").typical_seconds()
    clips = clips.of_at_least(seconds, front_end)
    front_end = front_end.fitted_to(clips.side("train").stored)
    return (
        settings.model_copy(update={"clip_seconds": seconds, "features": Choice(**front_end.spec())}),
        front_end,
        clips,
    )

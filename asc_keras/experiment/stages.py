"""The main job: features, training, export, size check and scores."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from asc_keras import datasets
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.progress import note
from asc_keras.common.tables import write_table
from asc_keras.evaluation import predictions_table, suggest_threshold
from asc_keras.experiment.data import Clips, all_clips, front_end_of, listed_clips, split_clips
from asc_keras.experiment.exporting import write_tflite
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.opening import load_classifier, open_keras
from asc_keras.experiment.repeats import repeat
from asc_keras.experiment.run_folder import RunFolder, write_json
from asc_keras.experiment.schema import Choice, Experiment
from asc_keras.experiment.sizing import embedding_size, measure_model, size
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.features import FrontEnd, OpenL3
from asc_keras.runtime import Classifier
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
        experiment: A bundled experiment's name, or a YAML file. By default `own_data`, or without data, `demo`.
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
        repeat(settings, folder, _run_one, all_folds=fold == "all", seeds=seeds)
    else:
        _run_one(settings, folder)
    return folder


def extract_features(
    experiment: PathLike | None = None, *, data: PathLike | None = None, overrides: Overrides = None
) -> dict[str, Any]:
    """Fill the store for every clip of the data, and say what it holds."""
    settings = _settings(experiment, data, overrides)
    front_end = front_end_of(settings)
    store = FeatureStore(front_end)
    stored = store.clips(all_clips(settings, front_end).filename.tolist())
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
    return experiment or ("demo" if data is None else "own_data")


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
    from asc_keras.experiment.training_stage import train_and_save

    settings = _resolved(settings, front_end)
    folder.check_usable(settings)
    clips = split_clips(settings, Clips.extract(table, front_end))
    for line in clips.survey().lines():
        note(line)
    seconds = settings.clip_seconds or clips.side("train").typical_seconds()
    clips = clips.of_at_least(seconds, front_end)
    front_end = front_end.fitted_to(clips.side("train").stored)
    settings = settings.model_copy(update={"clip_seconds": seconds, "features": Choice(**front_end.spec())})
    if seconds < ((rules := settings.rules()).seconds or 0):
        raise InputError(
            f"clip_seconds is {seconds:g}, but {rules.name} counts the MACs of {rules.seconds:g} s; use that"
        )
    folder.begin(settings, clips.table, parts.own_code(settings))
    if not folder.keras_model.exists():
        train_and_save(settings, front_end, clips, folder)
        folder.tflite_model.unlink(missing_ok=True)
    if not folder.tflite_model.exists():
        _export(settings, front_end, clips.side("train"), folder)
    if settings.budget != "none":
        size(folder.tflite_model, rules=rules).enforce(folder.tflite_model)
    if clips.side("test") and not folder.metrics.exists():
        _score(settings, clips, folder)
    if not folder.report.exists():
        _report(settings, clips.side("test"), folder)


def _resolved(settings: Experiment, front_end: FrontEnd) -> Experiment:
    """The settings with every default written out, once all that can be checked without the audio has been."""
    from asc_keras.experiment import parts
    from asc_keras.export.waveform import checked_log_mel

    if settings.export.input == "waveform":
        checked_log_mel(front_end)
    if isinstance(front_end, OpenL3):
        embedding_size(front_end, settings.rules()).enforce("OpenL3 alone")
    return parts.with_all_options(settings.model_copy(update={"features": Choice(**front_end.spec())}))


def _export(settings: Experiment, front_end: FrontEnd, training: Clips, folder: RunFolder) -> None:
    model, card = open_keras(folder.keras_model)
    assert card is not None
    card = replace(card, front_end=front_end, input=settings.export.input)  # OpenL3's weights may have moved.
    for outdated in (folder.metrics, folder.predictions, folder.report):
        outdated.unlink(missing_ok=True)
    files, spare_macs = training.table.filename.tolist(), settings.rules().max_macs is not None
    export = write_tflite(model, card, folder.tflite_model, settings.export.precision, files, spare_macs=spare_macs)
    folder.add_facts(export_difference=export.largest_difference)


def _score(settings: Experiment, clips: Clips, folder: RunFolder) -> None:
    classifier, test = Classifier(folder.tflite_model), clips.side("test")
    scores, probabilities = test.score(classifier)
    beside: dict[str, float | None] = {}
    if settings.export.precision == "int8":
        beside["float_accuracy"] = test.score(load_classifier(folder.keras_model))[0]["accuracy"]
    if validation := clips.side("validation"):
        beside["suggested_threshold"] = suggest_threshold(validation.score(classifier)[0]["coverage"])
    write_table(folder.predictions, predictions_table(test.table, probabilities, classifier.labels))
    write_json(folder.metrics, {**scores, **beside})


def _report(settings: Experiment, test: Clips, folder: RunFolder) -> None:
    from asc_keras.experiment.reporting import write_report

    model, card = open_keras(folder.keras_model)
    measured = measure_model(model, card, settings.rules(), settings.export.precision)
    zeros = sum(int((each == 0).sum()) for each in model.get_weights())
    costs = {name: getattr(measured, name) for name in ("parameters", "bytes", "macs")}
    folder.add_facts(
        **costs, non_zero_parameters=measured.parameters - zeros, file_bytes=folder.tflite_model.stat().st_size
    )
    write_report(folder, measured, test)

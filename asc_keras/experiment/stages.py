"""The main job: features, training, export, size check and scores."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asc_keras.common.errors import CheckFailed
from asc_keras.common.files import PathLike
from asc_keras.common.progress import note
from asc_keras.common.tables import write_table
from asc_keras.complexity import Complexity, measure
from asc_keras.evaluation import Scores, predictions_table
from asc_keras.experiment.data import Clips, all_clips, front_end_of, listed_clips, split_clips
from asc_keras.experiment.exporting import write_tflite
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.opening import keras_classifier, load_classifier, open_keras
from asc_keras.experiment.run_folder import RunFolder, write_json
from asc_keras.experiment.schema import Choice, Experiment
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.features import FrontEnd, OpenL3
from asc_keras.runtime import Classifier, ModelCard
from asc_keras.store import FeatureStore

if TYPE_CHECKING:
    import keras


def run(
    experiment: PathLike = "demo",
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    fold: int | None = None,
    final: bool = False,
    overrides: Mapping[str, Any] | None = None,
) -> RunFolder:
    """Take an experiment from audio to a scored `.tflite` file. Given again, it resumes.

    Args:
        experiment: A bundled experiment's name, or a YAML file.
        data: A TAU folder, a folder of class folders, or a list file.
        out: The run folder; by default `runs/<experiment>`.
        fold: The fold to test on.
        final: Train on every labelled clip, and write no scores.
        overrides: Settings by dotted key, such as `{"training.epochs": 62}`.

    Raises:
        InputError: If a setting or a file cannot be used.
        CheckFailed: If the model is over its budget, diverges, or differs from its export.
    """
    arguments = {"data": data, "split.fold": fold, "split.final": final or None}
    settings = load_experiment(experiment, _with_arguments(overrides, arguments))
    folder = RunFolder(Path("runs", Path(experiment).stem) if out is None else out)
    front_end = front_end_of(settings)
    table = listed_clips(settings, front_end)
    settings = settings.model_copy(update={"features": Choice(**front_end.spec())})
    start_tensorflow()
    from asc_keras.experiment import parts
    from asc_keras.export.waveform import checked_log_mel

    settings = parts.with_all_options(settings)
    folder.check_usable(settings)
    if settings.export.input == "waveform":
        checked_log_mel(front_end)
    if isinstance(front_end, OpenL3) and settings.budget != "none":
        raise CheckFailed(f"OpenL3 alone takes 9 MB, over the budget of {settings.budget}; set budget: none")
    clips = split_clips(settings, Clips.extract(table, front_end))
    if settings.clip_seconds is None:
        settings = settings.model_copy(update={"clip_seconds": clips.side("train").typical_seconds()})
    folder.begin(settings, clips.table, parts.own_code(settings))
    if not folder.keras_model.exists():
        _train(settings, front_end, clips, folder)
    if not folder.tflite_model.exists():
        _export(settings, front_end, clips.side("train"), folder)
    if settings.budget != "none":
        _enforce(measure(folder.tflite_model, settings.budget), str(folder.tflite_model))
    if (test := clips.side("test")) and not folder.metrics.exists():
        _score(settings, test, folder)
    return folder


def extract_features(
    experiment: PathLike, *, data: PathLike | None = None, overrides: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Fill the store for every clip of the data, and say what it holds."""
    settings = load_experiment(experiment, _with_arguments(overrides, {"data": data}))
    front_end = front_end_of(settings)
    store = FeatureStore(front_end)
    stored = store.clips(all_clips(settings, front_end).filename.tolist())
    size = sum(clip.file_bytes for clip in set(stored))
    return {"clips": len(stored), "extracted": store.extracted, "bytes": size, "folder": str(store.folder)}


def _with_arguments(overrides: Mapping[str, Any] | None, arguments: dict[str, Any]) -> dict[str, Any]:
    return {**(overrides or {}), **{key: value for key, value in arguments.items() if value is not None}}


def _train(settings: Experiment, front_end: FrontEnd, clips: Clips, folder: RunFolder) -> None:
    from asc_keras.experiment import parts
    from asc_keras.export import save_keras
    from asc_keras.pipeline import TrainingBatches
    from asc_keras.training import train

    assert settings.clip_seconds is not None
    training, validation = clips.side("train"), clips.side("validation")
    batches = TrainingBatches(
        training.table,
        front_end,
        clip_seconds=settings.clip_seconds,
        batch_size=settings.training.batch_size,
        crop_fraction=settings.training.crop_fraction,
        crops_per_clip=settings.training.crops_per_clip,
        max_crops_per_recording=settings.training.max_crops_per_recording,
        augmentations=parts.augmentations(settings),
        seed=settings.seed,
        stored=training.stored,
    )
    card = ModelCard(batches.labels, front_end, settings.clip_seconds)
    hardware = parts.hardware(settings)
    recipe = parts.recipe(settings, card, batches.example_shape)
    trial = parts.trial_model(settings, recipe, batches.example_shape, len(card.labels))
    if settings.budget != "none":
        _enforce(measure(trial, settings.budget, settings.export.precision, card.input_shape), settings.model.name)

    def validator(model: "keras.Model") -> Callable[[], Scores]:
        classifier = keras_classifier(model, card)
        return lambda: validation.score(classifier)[0]

    counts = ", ".join(f"{count:,} {side}" for side, count in clips.table.split.value_counts().items())
    note(f"training {settings.model.name} on {hardware}; {len(card.labels)} classes; clips: {counts}")
    folder.add_facts(device=hardware.device, precision=hardware.precision)
    trained = train(recipe, batches, folder.path, hardware, validator if validation else None)
    folder.add_facts(epoch=trained.epoch)
    save_keras(trained.model, folder.keras_model, card)


def _export(settings: Experiment, front_end: FrontEnd, training: Clips, folder: RunFolder) -> None:
    model, card = open_keras(folder.keras_model)
    assert card is not None
    card = replace(card, front_end=front_end, input=settings.export.input)  # Weights may have moved.
    files = training.table.filename.tolist()
    export = write_tflite(model, card, folder.tflite_model, settings.export.precision, files)
    folder.add_facts(export_difference=export.largest_difference)


def _enforce(size: Complexity, what: str) -> None:
    if not size.within_budget:
        raise CheckFailed(
            f"{what} takes {size.bytes:,} B in {size.precision}, over the {size.max_bytes:,} B of {size.rules}; "
            "make it smaller, or set budget: none"
        )


def _score(settings: Experiment, test: Clips, folder: RunFolder) -> None:
    classifier = Classifier(folder.tflite_model)
    scores, probabilities = test.score(classifier)
    write_table(folder.predictions, predictions_table(test.table, probabilities, classifier.labels))
    beside = {}
    if settings.export.precision == "int8":
        beside["float_accuracy"] = test.score(load_classifier(folder.keras_model))[0]["accuracy"]
    write_json(folder.metrics, {**scores, **beside})

"""Working with a finished model: a run folder, a `.keras` file or a `.tflite` file."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from asc_keras import datasets
from asc_keras.common.errors import InputError, about, some, suggest
from asc_keras.common.files import PathLike
from asc_keras.common.progress import hushed, note
from asc_keras.complexity import Complexity, Precision, measure
from asc_keras.evaluation import Scores
from asc_keras.experiment.data import Clips
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import MAX_CLIP_SECONDS
from asc_keras.features import LogMel
from asc_keras.runtime import Classifier, ModelCard, Network
from asc_keras.store import FeatureStore, StoredClip

if TYPE_CHECKING:
    import keras

    from asc_keras.export import Export

T = TypeVar("T")

_CHECKED_CLIPS = 16


def start_tensorflow() -> None:
    """Import TensorFlow and let it look for devices, without its announcements."""
    with hushed():
        import_module("tensorflow").config.list_physical_devices()


def load_model(model: PathLike) -> "keras.Model":
    """The Keras model of a run folder or a `.keras` file. No code in the file runs."""
    return _open_keras(model)[0]


def load_classifier(model: PathLike) -> Classifier:
    """Like `Classifier(model)`, but a `.keras` file works too, at the cost of loading TensorFlow."""
    if Path(model).suffix != ".keras":
        return Classifier(model)
    network, card = _open_keras(model)
    if card is None:
        raise InputError(f"{model}: holds no labels or feature settings; export it with labels= and front_end=")
    return keras_classifier(network, card)


def keras_classifier(model: "keras.Model", card: ModelCard) -> Classifier:
    from asc_keras.export import forward_function

    return Classifier(Network(forward_function(model, card.input_shape), card))


def evaluate(model: PathLike, data: PathLike, *, fold: int | None = None) -> Scores:
    """Score a model on the data's test clips, or on all of them where it has no split.

    For a model in its run folder, clips that it was trained on are left out.
    """
    classifier = load_classifier(model)
    table = datasets.load(data)
    with about(data):
        table = datasets.given_split(table, fold)
        table = table[table.split.isin(["test", ""])]
        if table.empty:
            raise InputError("has no test clips; give data that the model has not seen")
        if unknown := sorted(set(table.label) - set(classifier.labels)):
            raise InputError(f"the model has no class {some(unknown)}; it knows {some(classifier.labels, 12)}")
    clips = Clips.extract(table, classifier.card.front_end)
    if (folder := _run_of(model)) and (seen := clips.table.audio_hash.isin(folder.seen_hashes())).any():
        if seen.all():
            raise InputError(f"{data}: {model} was trained on all of these clips; give data that it has not seen")
        note(f"leaving out {seen.sum():,} clips that the model was trained on")
        clips = clips.where(~seen)
    return clips.score(classifier)[0]


def size(
    model: PathLike,
    *,
    rules: str = "dcase2021",
    precision: Precision | None = None,
    seconds: float | None = None,
) -> Complexity:
    """Measure a saved model, or a registered one by name.

    A run folder stands for its `.tflite` file, unless `precision` or `seconds` asks for another.
    """
    path, as_exported = Path(model), precision is None and seconds is None
    if path.suffix == ".tflite" or (path.is_dir() and as_exported and _run_of(path)):
        if not as_exported:
            raise InputError(f"{path}: has its precision and length fixed; leave out --precision and --seconds")
        return measure(RunFolder(path).tflite_model if path.is_dir() else path, rules)
    network, card = _open_keras(path) if path.suffix or _run_of(path) else (_named(str(model)), None)
    return measure(network, rules, precision or "float16", _input_shape(network, card, seconds))


def export_model(
    model: PathLike,
    out: PathLike,
    *,
    precision: Precision = "float16",
    seconds: float | None = None,
    data: PathLike | None = None,
) -> "Export":
    """Write a `.tflite` file, checked on clips of `data`, or else on the run's own training clips."""
    if Path(out).suffix != ".tflite":
        raise InputError(f"{out}: does not end in .tflite; give such a name as --out")
    folder = _run_of(model)
    if folder and Path(out).resolve() == folder.tflite_model.resolve() and folder.tflite_model.exists():
        raise InputError(f"{out}: is the file that the run's scores belong to; choose another --out")
    network, card = _open_keras(model)
    shape = _input_shape(network, card, seconds)
    if card is None:
        from asc_keras.export import to_tflite

        note(f"{model} has no labels or feature settings, so the file is for a bare interpreter")
        return to_tflite(network, out, precision, shape)
    source = data or (folder.split if folder else None)
    stored = FeatureStore(card.front_end).clips(_training_files(source)) if source else []
    return write_tflite(network, replace(card, input_shape=shape), Path(out), precision, stored)


def write_tflite(
    model: "keras.Model", card: ModelCard, path: Path, precision: Precision, clips: Sequence[StoredClip]
) -> "Export":
    from asc_keras.export import to_tflite

    examples = [next(card.front_end.windows(clip, card.input_shape[1])) for clip in _spread(clips)]
    export = to_tflite(
        model,
        path,
        precision,
        card.input_shape,
        labels=card.labels,
        front_end=card.front_end,
        examples=examples or None,
    )
    checked_on = f"{export.examples} clips" if examples else "noise, for want of clips (pass --data)"
    note(f"{path}: {export.file_bytes:,} B, within {export.largest_difference:.1g} of Keras on {checked_on}")
    return export


def _spread(items: Sequence[T]) -> list[T]:
    """A few from all over a list, which is often sorted by class."""
    return [items[int(index)] for index in np.linspace(0, len(items) - 1, min(len(items), _CHECKED_CLIPS))]


def _training_files(data: PathLike) -> list[str]:
    table = datasets.given_split(datasets.load(data))
    return [name for name in _spread(table.filename[table.split != "test"].tolist()) if Path(name).exists()]


def _run_of(model: PathLike) -> RunFolder | None:
    """The run that a model is, or lies in."""
    folder = RunFolder(model if Path(model).is_dir() else Path(model).parent)
    is_inside = Path(model).is_dir() or Path(model).is_file()
    return folder if is_inside and "format" in folder.facts() else None


def _open_keras(model: PathLike) -> tuple["keras.Model", ModelCard | None]:
    path = RunFolder(model).keras_model if Path(model).is_dir() else Path(model)
    if path.suffix != ".keras":
        raise InputError(f"{model}: is not a Keras model; give a run folder or a .keras file")
    start_tensorflow()
    from asc_keras.export import load_keras, read_card

    return load_keras(path), read_card(path)


def _named(name: str) -> "keras.Model":
    start_tensorflow()
    from asc_keras.models import MODELS

    if name not in MODELS:
        raise InputError(f"{name}: is no run folder, model file or model's name; {suggest(name, MODELS)}")
    builder = MODELS.bind(name, {})
    has_defaults = all(each.default is not each.empty for each in inspect.signature(builder).parameters.values())
    return builder() if has_defaults else builder((256, None, 3), 10)


def _input_shape(model: "keras.Model", card: ModelCard | None, seconds: float | None) -> tuple[int, ...]:
    if seconds is None and card:
        return card.input_shape
    if seconds is not None and not 0 < seconds <= MAX_CLIP_SECONDS:
        raise InputError(f"--seconds is {seconds:g}; use more than 0 and at most {MAX_CLIP_SECONDS}")
    if seconds is not None and None not in model.input_shape[1:]:
        raise InputError(f"the model takes only {model.input_shape[1:]}; leave out --seconds")
    frames = (card.front_end if card else LogMel()).input_shape(seconds or 10)[1]
    return tuple(size or frames for size in model.input_shape[1:])

"""Exporting a finished model, with real clips to check it on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from asc_keras import audio, datasets
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.progress import note
from asc_keras.complexity import Precision
from asc_keras.experiment.embeddings import embedding_model, has_weights
from asc_keras.experiment.opening import input_shape_for, open_keras, run_of
from asc_keras.features import OpenL3
from asc_keras.runtime import ModelCard, embedding
from asc_keras.store import FeatureStore

if TYPE_CHECKING:
    import keras

    from asc_keras.export import Export

T = TypeVar("T")

_CHECKED_CLIPS = 16


def export_model(
    model: PathLike,
    out: PathLike,
    *,
    precision: Precision = "float16",
    seconds: float | None = None,
    data: PathLike | None = None,
) -> "Export":
    """Write a `.tflite` file, checked on clips of `data`, or else on the run's own training clips."""
    out, folder = Path(out), run_of(model)
    if out.suffix != ".tflite":
        raise InputError(f"{out}: does not end in .tflite; give such a name as --out")
    if (owner := run_of(out)) and out.name == owner.tflite_model.name:
        raise InputError(f"{out}: is the file that a run's scores belong to; choose another --out")
    network, card = open_keras(model)
    if card is None:
        from asc_keras.export import to_tflite

        note(f"{model} has no labels or feature settings, so the file is for a bare interpreter")
        return to_tflite(network, out, precision, input_shape_for(network, None, seconds))
    if seconds is not None:
        card = replace(card, input_shape=input_shape_for(network, card.front_end, seconds))
    source = data or (folder.split if folder else None)
    return write_tflite(network, card, out, precision, _training_files(source, card) if source else [])


def write_tflite(
    model: "keras.Model", card: ModelCard, path: Path, precision: Precision, training_files: Sequence[str]
) -> "Export":
    from asc_keras.export import to_tflite

    front_end = card.front_end
    files = [name for name in _spread(training_files, _CHECKED_CLIPS) if Path(name).exists()]
    if isinstance(front_end, OpenL3):
        _write_embedding(front_end, embedding.embedding_path(path), files)
    examples = [next(front_end.windows(clip, card.input_shape[1])) for clip in FeatureStore(front_end).clips(files)]
    export = to_tflite(
        model, path, precision, card.input_shape, labels=card.labels, front_end=front_end, examples=examples or None
    )
    checked_on = f"{export.examples} clips" if examples else "noise, for want of clips (pass --data)"
    note(f"{path}: {export.file_bytes:,} B, within {export.largest_difference:.1g} of Keras on {checked_on}")
    return export


def _write_embedding(front_end: OpenL3, path: Path, files: list[str]) -> None:
    from asc_keras.export import to_tflite

    if front_end.precomputed_suffix and not has_weights(front_end):
        note("without OpenL3's weights there is no embedding network to export, so the model takes .npz files only")
        return
    recordings = [] if front_end.precomputed_suffix else files[:3]
    examples = [next(front_end.spectrograms(audio.stream(name, front_end.sample_rate_hz)))[-1] for name in recordings]
    metadata = {embedding.ENTRY: embedding.network_id(front_end)}
    export = to_tflite(embedding_model(front_end), path, "float16", examples=examples or None, metadata=metadata)
    note(f"{path}: {export.file_bytes:,} B; OpenL3's weights (CC BY 4.0), converted to float16")


def _spread(items: Sequence[T], most: int) -> list[T]:
    """A few from all over a list, which is often sorted by class."""
    return [items[int(index)] for index in np.linspace(0, len(items) - 1, min(len(items), most))]


def _training_files(data: PathLike, card: ModelCard) -> list[str]:
    table = datasets.given_split(datasets.load(data, suffix=card.front_end.precomputed_suffix))
    return table.filename[table.split != "test"].tolist()

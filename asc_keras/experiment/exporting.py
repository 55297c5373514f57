"""Exporting a finished model, with real clips to calibrate and check it on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from asc_keras import audio, datasets
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.complexity import Precision
from asc_keras.experiment.data import Clips
from asc_keras.experiment.embeddings import write_embedding
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.opening import input_shape_for, keras_classifier, open_keras, run_of
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Experiment
from asc_keras.features import OpenL3
from asc_keras.runtime import Classifier, ModelCard
from asc_keras.runtime.card import InputForm
from asc_keras.store import clips_of_at_least, content_hashes

if TYPE_CHECKING:
    import keras

_CHECKED_CLIPS, _CALIBRATING_CLIPS = 16, 128


@dataclass(frozen=True)
class Exported:
    """A written file. An int8 one is scored beside its float model, where there are test clips."""

    path: Path
    file_bytes: int
    largest_difference: float
    description: tuple[str, ...] = ()
    accuracy: float | None = None
    float_accuracy: float | None = None


def export_model(
    model: PathLike,
    out: PathLike,
    *,
    precision: Precision | None = None,
    input: InputForm = "features",
    seconds: float | None = None,
    data: PathLike | None = None,
) -> Exported:
    """Write a `.tflite` file, calibrated and checked on training clips: those of `data`, or the run's own.

    Args:
        precision: By default the run's, in which it met its budget, or else float16.
    """
    out = Path(out)
    if out.suffix != ".tflite":
        raise InputError(f"{out}: does not end in .tflite; give such a name as --out")
    if (owner := run_of(out)) and out.name == owner.tflite_model.name:
        raise InputError(f"{out}: is the file that a run's scores belong to; choose another --out")
    network, card = open_keras(model)
    run = run_of(model)
    settings = load_experiment(run.experiment) if run else Experiment()
    precision = precision or settings.export.precision
    shape = input_shape_for(network, card.front_end if card else None, seconds)
    if card is None:
        return _export_foreign(network, out, precision, input, shape, data)
    card = replace(card, seconds=seconds or card.seconds, input=input)
    training, test = _training_and_test(run, data, card)
    exported = write_tflite(network, card, out, precision, training, spare_macs=settings.rules().max_macs is not None)
    if precision != "int8" or test.empty:
        return exported
    clips = Clips.extract(test, card.front_end).of_at_least(card.seconds)
    pair = (Classifier(out), keras_classifier(network, card))
    accuracy, float_accuracy = (clips.score(each)[0]["accuracy"] for each in pair)
    return replace(exported, accuracy=accuracy, float_accuracy=float_accuracy)


def write_tflite(
    model: "keras.Model",
    card: ModelCard,
    path: Path,
    precision: Precision,
    training_files: Sequence[str],
    *,
    spare_macs: bool,
) -> Exported:
    from asc_keras.export import to_tflite
    from asc_keras.export.waveform import checked_log_mel

    front_end = card.front_end
    files = _spread(training_files, _CALIBRATING_CLIPS if precision == "int8" else _CHECKED_CLIPS)
    if card.input == "waveform":
        checked_log_mel(front_end)
        examples = [next(card.inputs(audio.stream(name, front_end.sample_rate_hz))).copy() for name in files]
    else:
        if isinstance(front_end, OpenL3):
            write_embedding(front_end, path, files)
        examples = [
            next(front_end.windows(clip, card.input_shape[1]))
            for clip in clips_of_at_least(card.seconds, front_end, files)
        ]
    export = to_tflite(
        model,
        path,
        precision,
        labels=card.labels,
        front_end=front_end.portable(),
        seconds=card.seconds,
        input=card.input,
        examples=examples or None,
        spare_macs=spare_macs,
    )
    checked_on = f"{export.examples} clips" if examples else "noise, for want of clips (pass --data)"
    closeness = f"within {export.largest_difference:.1g} of Keras on {checked_on}"
    logger.info(f"{path}: {export.file_bytes:,} B in {precision}, {closeness}")
    return Exported(path, export.file_bytes, export.largest_difference, tuple(card.describe()))


def _export_foreign(
    model: "keras.Model",
    out: Path,
    precision: Precision,
    input: InputForm,
    shape: tuple[int, ...] | None,
    data: PathLike | None,
) -> Exported:
    from asc_keras.export import to_tflite

    if precision == "int8" or input == "waveform" or data:
        raise InputError(
            f"{model.name} has no feature settings, so it cannot be given audio; "
            "call export.to_tflite from Python with labels=, front_end= and examples="
        )
    logger.info(f"{model.name} has no labels or feature settings, so the file is for a bare interpreter")
    export = to_tflite(model, out, precision, shape)
    return Exported(out, export.file_bytes, export.largest_difference)


def _spread(files: Sequence[str], most: int) -> list[str]:
    """A few from all over a list, which is often sorted by class."""
    return [files[int(index)] for index in np.linspace(0, len(files) - 1, min(len(files), most))]


def _training_and_test(run: RunFolder | None, data: PathLike | None, card: ModelCard) -> tuple[list[str], pd.DataFrame]:
    """The run's test clips are the test clips, and never calibrate, even if `data` has them as training clips."""
    sources = [each for each in (data, run and run.split) if each]
    tables = [datasets.given_split(datasets.load(each, suffix=card.front_end.precomputed_suffix)) for each in sources]
    if not tables:
        return [], pd.DataFrame()
    training = tables[0].filename[tables[0].split != "test"].tolist()
    if not data and (gone := {name for name in training if not Path(name).exists()}):
        logger.info(f"{len(gone):,} of the run's {len(training):,} training clips have moved; pass --data to use them")
        training = [name for name in training if name not in gone]
    if run and data:
        tested = set(run.clips("test").audio_hash)
        training = [name for name, each in zip(training, content_hashes(training), strict=True) if each not in tested]
    test = tables[-1][tables[-1].split == "test"]
    return training, test if all(Path(name).exists() for name in test.filename) else pd.DataFrame()

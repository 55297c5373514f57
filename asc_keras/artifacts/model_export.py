"""`export`: writing a finished model as a `.tflite` file, with real clips to calibrate and check it on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from asc_keras.artifacts.export_clips import CLIPS_TO_CALIBRATE_ON, can_be_scored, spread, training_and_test_clips
from asc_keras.artifacts.input_shape import input_shape_for
from asc_keras.artifacts.saved_model import SavedModel, keras_classifier
from asc_keras.artifacts.scoring import score_clips
from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.common.settings import InputForm
from asc_keras.complexity import Precision
from asc_keras.config import Experiment
from asc_keras.features import FrontEnd
from asc_keras.runs import Run
from asc_keras.runs.locations import remember_location
from asc_keras.runtime import Classifier, ModelCard
from asc_keras.store import ClipSet

if TYPE_CHECKING:
    import keras

_CLIPS_TO_CHECK_ON = 16


@dataclass(frozen=True)
class Exported:
    """A written file.

    Attributes:
        largest_difference: Between its outputs and the Keras model's.
        description: Lines that say what the file takes and gives.
        accuracy, float_accuracy: For an int8 file, its own and the Keras model's on the test clips, if there are any.
    """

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
    """Write a `.tflite` file, calibrated and checked on training clips.

    Args:
        model: A run folder or a `.keras` file.
        out: The file to write.
        precision: By default the run's, in which it met its budget, or else float16.
        input: `"waveform"` puts the front end inside the file, so that it takes sound.
        seconds: The length of the file's input; by default the run's.
        data: The clips to calibrate and check on; by default the run's own. The run's test clips are never used.

    Returns:
        The file's path and size, and how close it is to the Keras model.

    Example:
        >>> export_model("runs/a", "scenes.tflite", input="waveform").description[0]
        'input: float32 (1, 16000), mono sound of 1 s at 16,000 Hz'
    """
    out = Path(out)
    _check_target(out)
    saved = SavedModel.open(model)
    card = saved.keras_card
    run = saved.run
    settings = run.settings if run else Experiment()
    precision = precision or settings.export.precision
    shape = input_shape_for(saved.keras_model, card.front_end if card else None, seconds)
    if card is None:
        if precision == "int8" or input == "waveform" or data:
            remedy = "call export.to_tflite from Python with labels=, front_end= and examples="
            raise InputError(f"{saved.path}: has no feature settings, so it cannot be given audio; {remedy}")
        return _export_without_card(saved.keras_model, out, precision, shape)

    card = replace(card, seconds=seconds or card.seconds, input=input, run_id=run.id if run else card.run_id)
    if run:
        remember_location(run)
    training, test = training_and_test_clips(run, data, card)
    spare_macs = settings.rules().max_macs is not None
    exported = write_tflite(saved.keras_model, card, out, precision, training, spare_macs=spare_macs)
    logger.info(f"{out}: {exported.file_bytes:,} B in {precision}")
    if precision != "int8" or not can_be_scored(test, out):
        return exported
    clips = ClipSet(test, card.front_end, card.seconds)
    return replace(
        exported,
        accuracy=score_clips(Classifier(out), clips)["accuracy"],
        float_accuracy=score_clips(keras_classifier(saved.keras_model, card), clips)["accuracy"],
    )


def write_tflite(
    model: "keras.Model", card: ModelCard, path: Path, precision: Precision, training: pd.DataFrame, *, spare_macs: bool
) -> Exported:
    """Export a model, and beside it any network of its front end. `training` is a table of clips, perhaps empty."""
    from asc_keras.export import to_tflite

    front_end = card.front_end
    sample = spread(training, CLIPS_TO_CALIBRATE_ON if precision == "int8" else _CLIPS_TO_CHECK_ON)
    if card.input == "waveform":
        front_end.check_fits_in_file()
    else:
        _write_front_end_network(front_end, path, sample)
    examples = None if sample.empty else _first_inputs(ClipSet(sample, front_end, card.seconds), card)
    portable_card = replace(card, front_end=front_end.portable())
    export = to_tflite(model, path, precision, card=portable_card, examples=examples, spare_macs=spare_macs)
    checked_on = f"{export.examples} clips" if examples else f"noise, for want of clips (pass {argument('data')})"
    logger.info(f"the exported model is within {export.largest_difference:.1g} of Keras on {checked_on}")
    return Exported(path, export.file_bytes, export.largest_difference, tuple(card.describe()))


def _check_target(out: Path) -> None:
    if out.suffix != ".tflite":
        raise InputError(f"{out}: does not end in .tflite; give such a name as {argument('out')}")
    owner = Run(out.parent)
    if out.name.lower() == owner.tflite_model.name and owner.is_begun:  # Windows and macOS ignore case.
        raise InputError(f"{out}: is the file that a run's scores belong to; choose another {argument('out')}")


def _export_without_card(
    model: "keras.Model", out: Path, precision: Precision, shape: tuple[int, ...] | None
) -> Exported:
    from asc_keras.export import to_tflite

    logger.warning(f"{model.name} has no labels or feature settings, so the file is for a bare interpreter")
    export = to_tflite(model, out, precision, shape)
    return Exported(out, export.file_bytes, export.largest_difference)


def _write_front_end_network(front_end: FrontEnd, model_path: Path, clips: pd.DataFrame) -> None:
    from asc_keras.export import to_tflite

    network = front_end.network
    if network is None:
        return
    if not network.is_available:
        takes = f"{front_end.precomputed_suffix} files only"
        logger.warning(f"without {network.name}'s weights its network cannot be exported, so the model takes {takes}")
        return
    path = network.path_beside(model_path)
    examples = network.examples(clips.filename.tolist()[:3])
    export = to_tflite(network.build(), path, "float16", examples=examples or None, metadata=network.metadata)
    logger.info(f"{path.name}: {export.file_bytes:,} B; {network.name}'s weights ({network.licence}) in float16")


def _first_inputs(clips: ClipSet, card: ModelCard) -> list[np.ndarray]:
    """Return what the file takes for the start of each clip."""
    if card.input == "waveform":
        return [next(card.inputs(clips.samples(row))).copy() for row in range(len(clips))]
    return [next(card.front_end.windows(frames, card.input_shape[1])) for frames in clips.features]

"""`export --for`: writing a finished model as a folder that listens on a microcontroller, or in a browser."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from asc_keras.artifacts.export_clips import can_be_scored, spread, training_and_test_clips
from asc_keras.artifacts.input_shape import input_shape_for
from asc_keras.artifacts.model_export import write_tflite
from asc_keras.artifacts.model_ram import file_suits_micro
from asc_keras.artifacts.saved_model import SavedModel
from asc_keras.artifacts.scoring import predict_clips
from asc_keras.common.errors import InputError, argument, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.parallel import map_on_all_cores, results_or_raise
from asc_keras.complexity import Precision
from asc_keras.config import Experiment
from asc_keras.deploy import micro
from asc_keras.deploy.micro.planning import check_timing
from asc_keras.deploy.micro.simulation import Simulation
from asc_keras.evaluation import score
from asc_keras.features.windows import Frames, looped
from asc_keras.runtime import Classifier, ModelCard
from asc_keras.store import ClipSet

if TYPE_CHECKING:
    from asc_keras.deploy.web import WebPage

_CLIPS_TO_CHECK_ON = 6
_MOST_CLIPS_TO_SCORE = 100


@dataclass(frozen=True)
class ExportedForMicro:
    """A folder for a firmware project.

    Attributes:
        path: The folder.
        ram_bytes: All its static RAM: the arenas, the state and the buffers.
        ram: The parts of that.
        model_bytes: The flash that its models take.
        macs_per_second: The multiply-accumulates for each second of sound.
        window_seconds, hop_seconds: How much sound an answer is about, and how often one comes.
        is_streamed: Whether it runs a row at a time. If not, it holds a whole window.
        checked_clips: How many real clips it was checked on, beside quiet and silent sound.
        windowed_difference: How far its probabilities lay from the windowed file's on those clips, on average.
        runtime_difference: The largest difference between its outputs in TensorFlow Lite Micro and in LiteRT. It is
            None if the `tflite-micro` package is not installed, and `ram_bytes` is then an upper estimate.
        scored_clips: How many test clips were scored. They are up to 100, from all over the test set.
        accuracy, windowed_accuracy: Its own and the windowed int8 file's on those clips, if there are any.
    """

    path: Path
    ram_bytes: int
    ram: micro.Ram
    model_bytes: int
    macs_per_second: int
    window_seconds: float
    hop_seconds: float
    is_streamed: bool
    checked_clips: int
    windowed_difference: float
    runtime_difference: float | None
    scored_clips: int = 0
    accuracy: float | None = None
    windowed_accuracy: float | None = None


def export_for_micro(
    model: PathLike,
    out: PathLike,
    *,
    seconds: float | None = None,
    hop: float | None = None,
    data: PathLike | None = None,
) -> ExportedForMicro:
    """Write a folder of C that classifies a stream of 16-bit samples with TensorFlow Lite Micro.

    Args:
        model: A run folder, a `.keras` file or an int8 `.tflite` file. A model that is not in int8 is quantised.
        out: The folder to write.
        seconds: The length of the window that an answer is about; by default the run's.
        hop: The seconds from one answer to the next; by default about 1.
        data: The clips to calibrate and check on; by default the run's own. The run's test clips are never used.

    Returns:
        The folder's RAM, flash and work, and how close its answers are to the model's.

    Raises:
        InputError: If the model's front end or one of its operators has no form in C.
        CheckFailed: If its answers are off, or it is over the run's `budget.max_ram_bytes`. Nothing is then written.

    Example:
        >>> exported = export_for_micro("runs/a", "firmware")
        >>> exported.ram_bytes < 58_000, (exported.path / "asc.h").exists()
        (True, True)
    """
    micro.check_folder(out)
    saved = SavedModel.open(model)
    is_ready = file_suits_micro(saved, seconds)
    card = _card_of(saved, seconds, from_keras=not is_ready)
    with error_context(saved.path):
        check_timing(card, seconds, hop)
    training, test = training_and_test_clips(saved.run, data, card)
    to_check_on = ClipSet(spread(training, _CLIPS_TO_CHECK_ON), card.front_end, card.seconds)
    recordings = [_start_of(to_check_on, row, card.samples) for row in range(len(to_check_on))]
    limit = _settings_of(saved).rules().max_ram_bytes

    with _file_of(saved, None if is_ready else replace(card, input="features"), "int8", training) as path:
        folder = micro.write_micro_folder(path, out, recordings, seconds=seconds, hop=hop, max_ram_bytes=limit)
        windowed = Classifier(path)
    plan = folder.plan
    exported = ExportedForMicro(
        path=folder.path,
        ram_bytes=folder.ram.total,
        ram=folder.ram,
        model_bytes=plan.model_bytes,
        macs_per_second=plan.macs_per_second,
        window_seconds=plan.blocks * plan.hop_seconds,
        hop_seconds=plan.hop_seconds,
        is_streamed=plan.why_not_streamed is None,
        checked_clips=len(recordings),
        windowed_difference=folder.windowed_difference,
        runtime_difference=folder.runtime_difference,
    )
    test = spread(test, _MOST_CLIPS_TO_SCORE)
    if not can_be_scored(test, folder.path):
        return exported
    clips = ClipSet(test, card.front_end, card.seconds)
    return replace(
        exported,
        scored_clips=len(clips),
        accuracy=_accuracy(_predict_on_stream(plan, clips), clips, card),
        windowed_accuracy=_accuracy(predict_clips(windowed, clips), clips, card),
    )


def export_for_web(
    model: PathLike,
    out: PathLike,
    *,
    precision: Precision | None = None,
    seconds: float | None = None,
    data: PathLike | None = None,
) -> "WebPage":
    """Write a static page that listens to the microphone and shows the model's answer.

    Args:
        model: A run folder, a `.keras` file, or a `.tflite` file that takes a waveform.
        out: The folder to write.
        precision: By default the run's, or else float16.
        seconds: The length of the window that an answer is about; by default the run's.
        data: The clips to calibrate and check on; by default the run's own.

    Returns:
        The folder, the size of its model, and the steps that serve it.
    """
    from asc_keras.deploy import web

    web.check_folder(out)
    saved = SavedModel.open(model)
    if saved.keras_file is None and precision is None and seconds is None:
        return web.write_web_page(saved.path, out)
    card = replace(_card_of(saved, seconds, from_keras=True), input="waveform")
    training, _ = training_and_test_clips(saved.run, data, card)
    with _file_of(saved, card, precision or _settings_of(saved).export.precision, training) as path:
        return web.write_web_page(path, out)


def _settings_of(saved: SavedModel) -> Experiment:
    return saved.run.settings if saved.run else Experiment()


def _card_of(saved: SavedModel, seconds: float | None, *, from_keras: bool) -> ModelCard:
    """Return the card of the file that the folder will be made from."""
    if from_keras and saved.keras_file is None:
        remedy = "give its run folder or its .keras file"
        raise InputError(f"{saved.path}: has another precision or length than this folder needs; {remedy}")
    card = saved.keras_card if from_keras else saved.card
    if card is None:
        raise InputError(f"{saved.path}: holds no labels or feature settings; export it with labels= and front_end=")
    if not from_keras:
        return card
    input_shape_for(saved.keras_model, card.front_end, seconds)  # This refuses a length that the model cannot take.
    return replace(card, seconds=seconds or card.seconds, run_id=saved.run.id if saved.run else card.run_id)


@contextmanager
def _file_of(saved: SavedModel, card: ModelCard | None, precision: Precision, training: pd.DataFrame) -> Iterator[Path]:
    """Yield a temporary export of the Keras model with this card, or without a card, the model's own file."""
    if card is None:
        assert saved.tflite_file is not None
        yield saved.tflite_file
        return
    if precision == "int8" and training.empty:
        raise InputError(f"{saved.path}: int8 is calibrated on training clips; pass {argument('data')}")
    spare_macs = _settings_of(saved).rules().max_macs is not None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        yield write_tflite(saved.keras_model, card, path, precision, training, spare_macs=spare_macs).path


def _start_of(clips: ClipSet, row: int, samples: int) -> np.ndarray:
    """Return at most so many of a clip's first samples."""
    sound = np.empty(0, np.float32)
    for block in clips.samples(row):
        sound = np.concatenate([sound, block])
        if len(sound) >= samples:
            break
    return sound[:samples]


def _predict_on_stream(plan: micro.Plan, clips: ClipSet) -> np.ndarray:
    """Return `(clips, classes)`: the mean of the answers with a full window, while a clip plays round and round."""
    simulation = Simulation(plan)
    least_frames = plan.rows_for(plan.early_answers + 1) + plan.front_end.spec.context_frames

    def predict(frames: Frames) -> np.ndarray:
        features = plan.front_end.rows_of(looped(frames, 0, max(len(frames), least_frames)))
        answers = simulation.answers(features)[plan.early_answers :]
        return np.mean([outputs[0].ravel() for outputs in answers], axis=0)

    return np.array(results_or_raise(map_on_all_cores("scoring", predict, clips.features)))


def _accuracy(probabilities: np.ndarray, clips: ClipSet, card: ModelCard) -> float:
    return score(clips.table.label, probabilities, card.labels)["accuracy"]

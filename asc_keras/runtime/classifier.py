"""Predicting with an exported model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asc_keras import audio, tflite
from asc_keras.common.errors import InputError, about
from asc_keras.common.files import PathLike
from asc_keras.common.parallel import Workers, on_all_cores
from asc_keras.features import OpenL3
from asc_keras.features.windows import Frames
from asc_keras.runtime.card import ENTRY, ModelCard
from asc_keras.runtime.embedding import with_exported_network


@dataclass(frozen=True)
class Prediction:
    """The likeliest label, and every label's probability."""

    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Network:
    """A function from one window's features to probabilities, with its card."""

    forward: Callable[[np.ndarray], np.ndarray]
    card: ModelCard


class Classifier:
    """Labels recordings of any length, rate and channel count. Threads may share one.

    A recording shorter than the model's input is looped. A longer one is covered by windows, whose
    probabilities are averaged.

    Args:
        model: A `.tflite` file that this library wrote, or a run folder.
    """

    def __init__(self, model: PathLike | Network) -> None:
        self._network = model if isinstance(model, Network) else _open(Path(model))
        self.card = self._network.card
        self.labels = self.card.labels

    def predict(self, path: PathLike) -> Prediction:
        if Path(path).is_dir():
            raise InputError(f"{path}: is a folder, not a recording; give a file, or a folder that holds some")
        frames, _ = self.card.front_end.extract_file(Path(path))
        probabilities = self.probabilities(frames)
        return Prediction(
            self.labels[probabilities.argmax()], dict(zip(self.labels, probabilities.tolist(), strict=True))
        )

    def predict_all(self, paths: Sequence[PathLike]) -> list[tuple[Path, Prediction | InputError]]:
        """Each file, and each recording in each folder, with its prediction or what is wrong with it."""
        files = [file for path in map(Path, paths) for file in self._recordings(path)]
        workers: Workers = "one" if self.card.front_end.workers == "one" else "threads"
        return list(zip(files, on_all_cores("predicting", self.predict, files, workers), strict=True))

    def probabilities_of_all(self, recordings: Sequence[Frames]) -> np.ndarray:
        """`probabilities` on all cores: `(recordings, classes)`."""
        rows = on_all_cores("predicting", self.probabilities, recordings)
        for row in rows:
            if isinstance(row, InputError):
                raise row
        return np.array(rows)

    def probabilities(self, frames: Frames) -> np.ndarray:
        """Float64 `(classes,)` for what the front end extracted from one recording."""
        windows = self.card.front_end.windows(frames, self.card.input_shape[1])
        return np.array([self._network.forward(window) for window in windows], np.float64).mean(axis=0)

    def _recordings(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        suffix = self.card.front_end.precomputed_suffix
        return (suffix and audio.find(path, [suffix])) or audio.find(path) or [path]


def _open(path: Path) -> Network:
    path = path / "model.tflite" if path.is_dir() else path
    content = tflite.read(path)
    with about(path):
        interpreter = tflite.Interpreter(content)
        card = ModelCard.from_bytes(tflite.metadata(content, ENTRY))
    if isinstance(card.front_end, OpenL3):
        card = replace(card, front_end=with_exported_network(card.front_end, path))
    return Network(interpreter, card)

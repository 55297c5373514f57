"""Predicting with an exported model."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from asc_keras import audio, tflite
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.parallel import Workers, map_in_order, map_on_all_cores
from asc_keras.features import OpenL3
from asc_keras.features.windows import Frames
from asc_keras.runtime.card import ENTRY, ModelCard
from asc_keras.runtime.embedding import with_exported_network
from asc_keras.runtime.spans import Span, spans


@dataclass(frozen=True)
class Prediction:
    """The likeliest label, and every label's probability.

    Attributes:
        label: None for "not sure", when the likeliest is below the classifier's `min_confidence`.
        start, end: In seconds, for a window of a timeline or stream.
    """

    label: str | None
    probabilities: dict[str, float]
    start: float | None = None
    end: float | None = None

    @property
    def confidence(self) -> float:
        return max(self.probabilities.values())


@dataclass(frozen=True)
class Network:
    """A function from one input to probabilities, with its card."""

    forward: Callable[[np.ndarray], np.ndarray]
    card: ModelCard


class Classifier:
    """Labels recordings of any length, rate and channel count. Threads may share one.

    A recording shorter than the model's input is looped. A longer one is covered by windows, whose
    probabilities are averaged.

    Args:
        model: A `.tflite` file that this library wrote, or a run folder.
        min_confidence: The probability below which a prediction has no label.
    """

    def __init__(self, model: PathLike | Network, *, min_confidence: float = 0.0) -> None:
        if not 0 <= min_confidence <= 1:
            raise InputError(f"--min-confidence is {min_confidence:g}; use a probability from 0 to 1")
        self.network = model if isinstance(model, Network) else _open(Path(model))
        self.card = self.network.card
        self.labels = self.card.labels
        self.min_confidence = min_confidence
        self._rate = self.card.front_end.sample_rate_hz

    def predict(self, recording: PathLike | ArrayLike, sample_rate: int | None = None) -> Prediction:
        """Label a file, or floats `(samples,)` or `(samples, channels)` at `sample_rate`."""
        if not isinstance(recording, str | os.PathLike):
            if sample_rate is None:
                raise InputError("sample_rate is missing; pass the rate of the samples")
            return self._predict(audio.mono_blocks([recording], sample_rate, self._rate))
        path = Path(recording)
        if path.is_dir():
            raise InputError(f"{path}: is a folder, not a recording; give a file, or a folder that holds some")
        if self.card.input == "waveform":
            return self._predict(audio.stream(path, self._rate))
        return self._prediction(self.probabilities(self.card.front_end.extract_file(path, self.card.seconds)[0]))

    def predict_all(self, paths: PathLike | Sequence[PathLike]) -> list[tuple[Path, Prediction | InputError]]:
        """Each of `recordings_in(paths)`, on all cores, with its prediction or what is wrong with it."""
        files = self.recordings_in(paths)
        return list(zip(files, map_on_all_cores("predicting", self.predict, files, self._workers), strict=True))

    def timeline(self, path: PathLike, window: float | None = None, hop: float | None = None) -> Iterator[Prediction]:
        """Predictions along a file of any length, on all cores and in constant memory.

        Args:
            window: Seconds in each; by default the model's input. Without gaps, the last ends with the recording.
            hop: Seconds from one to the next; by default `window`.
        """
        blocks = audio.stream(path, self._rate, max_hours=math.inf)
        return map_in_order(self._predict_span, self._spans(blocks, window, hop), self._workers)

    def stream(
        self, chunks: Iterable[ArrayLike], sample_rate: int, window: float | None = None, hop: float | None = None
    ) -> Iterator[Prediction]:
        """`timeline` for audio that arrives in chunks of any size. Each window is answered once it is full."""
        copies = (np.array(chunk) for chunk in chunks)  # Audio libraries reuse their buffers.
        blocks = audio.mono_blocks(copies, sample_rate, self._rate)
        return map(self._predict_span, self._spans(blocks, window, hop))

    def probabilities(self, frames: Frames) -> np.ndarray:
        """Float64 `(classes,)` for what the front end extracted from one recording."""
        return self._averaged(self.card.front_end.windows(frames, self.card.input_shape[1]))

    def probabilities_of_samples(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Return float64 `(classes,)` for one recording, given as blocks of mono samples at the front end's rate."""
        return self._averaged(self.card.inputs(blocks))

    def recordings_in(self, paths: PathLike | Sequence[PathLike]) -> list[Path]:
        """The files among `paths`, and the recordings in its folders."""
        suffix = self.card.front_end.precomputed_suffix
        files = []
        for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
            files += (path.is_dir() and ((suffix and audio.find(path, [suffix])) or audio.find(path))) or [path]
        return files

    @property
    def _workers(self) -> Workers:
        return "one" if self.card.front_end.workers == "one" else "threads"

    def _spans(self, blocks: Iterable[np.ndarray], window: float | None, hop: float | None) -> Iterator[Span]:
        return spans(blocks, self._rate, self.card.seconds if window is None else window, hop)

    def _predict_span(self, span: Span) -> Prediction:
        start, end = span.start / self._rate, (span.start + len(span.samples)) / self._rate
        return replace(self._predict([span.samples]), start=start, end=end)

    def _predict(self, blocks: Iterable[np.ndarray]) -> Prediction:
        return self._prediction(self._averaged(self.card.inputs(blocks)))

    def _averaged(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        return np.array([self.network.forward(each) for each in inputs], np.float64).mean(axis=0)

    def _prediction(self, probabilities: np.ndarray) -> Prediction:
        label = self.labels[probabilities.argmax()] if probabilities.max() >= self.min_confidence else None
        return Prediction(label, dict(zip(self.labels, probabilities.tolist(), strict=True)))


def _open(path: Path) -> Network:
    path = path / "model.tflite" if path.is_dir() else path
    content = tflite.read(path)
    with error_context(path):
        interpreter = tflite.Interpreter(content)
        card = ModelCard.from_bytes(tflite.metadata(content, ENTRY))
    if isinstance(card.front_end, OpenL3):
        card = replace(card, front_end=with_exported_network(card.front_end, path))
    return Network(interpreter, card)

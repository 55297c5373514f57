"""Predicting with an exported model."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate, argument
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.common.parallel import Workers, map_in_order, map_on_all_cores
from asc_keras.features import Arrays
from asc_keras.features.windows import Frames
from asc_keras.runtime.bandwidth import note_narrow_sound
from asc_keras.runtime.network import Network, Outputs
from asc_keras.runtime.prediction import Prediction, Reason
from asc_keras.runtime.segments import Segment, Smoother
from asc_keras.runtime.segments.gaps import split_at_gaps
from asc_keras.runtime.shared_work import SharedWork, is_worth_sharing
from asc_keras.runtime.spans import SHORTEST_SECONDS, Span, pieces, span_bounds, spans, window_and_hop
from asc_keras.runtime.spool import Spool
from asc_keras.streaming import NotStreamable

_NAME_OF_SAMPLES = "the audio"
# Longer windows wait on disk, and a few for each core would fill it.
_LONGEST_PARALLEL_WINDOW_SECONDS = 600
_HOPS_IN_WINDOW_OF_SEGMENTS = 5
_LONGEST_BRIDGED_SILENCE_SECONDS = 1


class Classifier:
    """Labels recordings of any length, sample rate and channel count. Threads may share one.

    A recording shorter than the model's input is looped. A longer one is covered by windows, whose probabilities are
    averaged, leaving out windows of digital silence. A recording that is silent throughout gets no label.

    Args:
        model: A `.tflite` file that this library wrote, or a run folder.
        min_confidence: The probability below which a prediction has no label.
        known_only: Give no label to a sound whose familiarity is below the threshold stored in the model.
        share_work: Let overlapping windows of a timeline share their work, where the model allows it. That is
            several times faster, but a window's probabilities then differ a little from those of `predict`.

    Attributes:
        labels: The classes, in the order of the model's outputs.
        card: The model's labels, front end and input length.

    Raises:
        InputError: If the model cannot be read, or `known_only` is asked of a model without familiarity.

    Example:
        >>> prediction = Classifier("runs/a").predict("street.wav")
        >>> prediction.label, prediction.confidence > 0.5
        ('NA', True)
    """

    def __init__(
        self,
        model: PathLike | Network,
        *,
        min_confidence: float = 0.0,
        known_only: bool = False,
        share_work: bool = True,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise InputError(f"{argument('min_confidence')} is {min_confidence:g}; use a probability from 0 to 1")
        self.network = model if isinstance(model, Network) else Network.open(model)
        self.card = self.network.card
        if known_only and self.card.familiarity_threshold is None:
            raise InputError(
                f"{argument('known_only')} needs a model that computes familiarity, and this one does not; "
                f"train one with the experiment pretrained, or use {argument('min_confidence')}"
            )
        self.labels = self.card.labels
        self.min_confidence = min_confidence
        self.known_only = known_only
        self.share_work = share_work
        self._front_end = self.card.front_end
        self._rate = self._front_end.sample_rate_hz
        self._has_noted_narrow_samples = False
        self._is_streamable = True  # Until it proves otherwise.

    def predict(self, recording: PathLike | ArrayLike, sample_rate: int | None = None) -> Prediction:
        """Label one recording.

        Args:
            recording: A file of up to 12 hours, or floats between -1 and 1, `(samples,)` or `(samples, channels)`.
                A model that was trained on arrays takes one such array, or its `.npy` file.
            sample_rate: The rate of the floats, in Hz. A file states its own.

        Raises:
            InputError: If the recording cannot be used.
        """
        if isinstance(recording, str | os.PathLike):
            prediction, bandwidth_hz = self._predict_file(Path(recording))
            note_narrow_sound(self.card, {str(recording): bandwidth_hz})
            return prediction
        if sample_rate is None and isinstance(self._front_end, Arrays):
            return self.predict_frames(self._front_end.frames_of_array(recording))
        if sample_rate is None:
            raise InputError("sample_rate is missing; pass the rate of the samples")
        meter = audio.Meter()
        blocks = audio.mono_blocks([recording], sample_rate, self._rate, meter=meter)
        outputs = self.network.mean_outputs(self.card.inputs(blocks))
        self._note_bandwidth(meter, path=None)
        return self._prediction(outputs, is_silent=meter.is_silent)

    def predict_all(self, paths: PathLike | Sequence[PathLike]) -> list[tuple[Path, Prediction | InputError]]:
        """Label files, and the recordings in folders, on all cores.

        Returns:
            Each file with its prediction, or with the error that says why it cannot be used.

        Example:
            >>> {prediction.label for path, prediction in Classifier("runs/a").predict_all("recordings/NA")}
            {'NA'}
        """
        files = self.recordings_in(paths)
        results = map_on_all_cores("predicting", self._predict_file, files, self._workers)
        answers: list[tuple[Path, Prediction | InputError]] = []
        bandwidths_hz = {}
        for path, result in zip(files, results, strict=True):
            if isinstance(result, InputError):
                answers.append((path, result))
            else:
                prediction, bandwidth_hz = result
                answers.append((path, prediction))
                bandwidths_hz[str(path)] = bandwidth_hz
        note_narrow_sound(self.card, bandwidths_hz)
        return answers

    def timeline(
        self, path: PathLike, window: float | None = None, hop: float | None = None, *, split_at_silence: bool = False
    ) -> Iterator[Prediction]:
        """Yield predictions along a file of any length, on all cores and in constant memory.

        Unless the hop leaves gaps, the last window ends with the recording.

        Args:
            path: The recording.
            window: The length of each window in seconds, from 0.01 to 3,600. By default, the model's input length.
            hop: The seconds from one window's start to the next one's. By default, `window`.
            split_at_silence: Treat the sound between two silences as a recording of its own, as `segments` does. A
                silence counts if it lasts a hop or a second, and is covered by silent rows of that length.

        Example:
            >>> [(row.start, row.end) for row in Classifier("runs/a").timeline("street.wav", window=0.5)]
            [(0.0, 0.5), (0.5, 1.0)]
        """
        length, hop_samples = self._window_and_hop(window, hop)
        if self._front_end.is_precomputed(path):
            return self._precomputed_timeline(Path(path), length, hop_samples)
        meter = audio.Meter()
        blocks = audio.stream(path, self._rate, max_hours=math.inf, meter=meter)
        blocks = self._noting_bandwidth(blocks, meter, path)
        workers = "one" if length > _LONGEST_PARALLEL_WINDOW_SECONDS * self._rate else self._workers
        return self._timeline(blocks, length, hop_samples, workers, split_at_silence)

    def stream(
        self,
        chunks: Iterable[ArrayLike],
        sample_rate: int,
        window: float | None = None,
        hop: float | None = None,
        *,
        split_at_silence: bool = False,
    ) -> Iterator[Prediction]:
        """Yield a `timeline` of audio that arrives in chunks. Each window is answered as soon as it is full.

        Args:
            chunks: Floats between -1 and 1, `(samples,)` or `(samples, channels)`, of any size. They need never end.
            sample_rate: Their rate, in Hz.
            window: As in `timeline`.
            hop: As in `timeline`.
            split_at_silence: As in `timeline`.
        """
        length, hop_samples = self._window_and_hop(window, hop)
        copies = (np.array(chunk) for chunk in chunks)  # Audio libraries reuse their buffers.
        meter = audio.Meter()
        blocks = audio.mono_blocks(copies, sample_rate, self._rate, meter=meter)
        blocks = self._noting_bandwidth(blocks, meter, path=None)
        return self._timeline(blocks, length, hop_samples, None, split_at_silence)

    def segments(
        self, path: PathLike, window: float | None = None, hop: float | None = None, smoothing: float | None = None
    ) -> Iterator[Segment]:
        """Yield the stretches of one label in a file of any length, by smoothing its `timeline`.

        There are gaps for silence, for the model's background class, for unfamiliar sound with `known_only`, and in
        place of segments whose confidence is below `min_confidence`. The sound between two silences is judged as if it
        were a recording of its own.

        Args:
            path: The recording.
            window: As in `timeline`.
            hop: As in `timeline`, but at most the window, and by default a fifth of it.
            smoothing: For how many seconds another label must be certain before the label changes. A less certain
                one needs longer. By default, the window's length, or half of it if the model has a background class.

        Example:
            >>> [(row.start, row.end, row.label) for row in Classifier("runs/a").segments("street.wav")]
            [(0.0, 1.0, 'NA')]
        """
        smoother = self.smoother(window, hop, smoothing)
        return smoother.segments(self.timeline(path, smoother.window, smoother.hop, split_at_silence=True))

    def stream_segments(
        self,
        chunks: Iterable[ArrayLike],
        sample_rate: int,
        window: float | None = None,
        hop: float | None = None,
        smoothing: float | None = None,
    ) -> Iterator[Segment]:
        """Yield the `segments` of audio that arrives in chunks, as `stream` takes them.

        Each comes once its end is known. After a clear change that takes `smoother(...).delay` seconds.
        """
        smoother = self.smoother(window, hop, smoothing)
        timeline = self.stream(chunks, sample_rate, smoother.window, smoother.hop, split_at_silence=True)
        return smoother.segments(timeline)

    def smoother(
        self, window: float | None = None, hop: float | None = None, smoothing: float | None = None
    ) -> Smoother:
        """Return what `segments` applies to a timeline for these arguments, with their defaults filled in."""
        self._window_and_hop(window, hop)
        if window is None:
            window = self.card.seconds
        if hop is None:
            hop = max(window / _HOPS_IN_WINDOW_OF_SEGMENTS, SHORTEST_SECONDS)
        if smoothing is None:  # A brief event is in the windows for only about one window's length.
            smoothing = window if self.card.background is None else window / 2
        return Smoother(window, hop, smoothing, self.min_confidence, self.card.background)

    def streamed(self) -> "Classifier":
        """Return a classifier that answers for each input as the model does on a stream, to score that form.

        Raises:
            NotStreamable: If the model has no such form. The message names the layer that prevents it.
        """
        return Classifier(self.network.streamed(), min_confidence=self.min_confidence, known_only=self.known_only)

    def predict_frames(self, frames: Frames) -> Prediction:
        """Label one recording from the `(frames, bands)` that the front end extracted from it."""
        return self._prediction(self.network.mean_outputs(self.card.inputs_of_frames(frames)), is_silent=False)

    def probabilities(self, frames: Frames) -> np.ndarray:
        """Return float64 `(classes,)` for the `(frames, bands)` that the front end extracted from one recording."""
        return self.network.mean_outputs(self.card.inputs_of_frames(frames)).probabilities

    def probabilities_of_samples(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Return float64 `(classes,)` for one recording, given as blocks of mono samples at the front end's rate."""
        return self.network.mean_outputs(self.card.inputs(blocks)).probabilities

    def recordings_in(self, paths: PathLike | Sequence[PathLike]) -> list[Path]:
        """Return the files among `paths`, and the recordings in the folders among them. Other files are named."""
        if isinstance(paths, str | os.PathLike):
            paths = [paths]
        files = []
        for path in map(Path, paths):
            found = self._recordings_in_folder(path) if path.is_dir() else []
            if found:
                files += found
            else:  # A file, or a folder without recordings, for which predicting gives an error.
                files.append(path)
        return files

    def _recordings_in_folder(self, folder: Path) -> list[Path]:
        files = audio.all_files(folder)
        recordings = [path for path in files if path.suffix.lower() == self._front_end.precomputed_suffix]
        if not recordings and self._front_end.takes_audio:
            recordings, _ = audio.recordings_among(files)
        others = sorted(set(files) - set(recordings))
        if others:
            names = abbreviate(path.relative_to(folder) for path in others)
            logger.warning(f"{folder}: passing over {names}, which this model cannot read")
        return recordings

    @property
    def _workers(self) -> Workers:
        return "one" if self._front_end.workers == "one" else "threads"

    def _window_and_hop(self, window: float | None, hop: float | None) -> tuple[int, int]:
        return window_and_hop(self.card.seconds if window is None else window, hop, self._rate)

    def _predict_file(self, path: Path) -> tuple[Prediction, float | None]:
        """Return a file's prediction, and the bandwidth of its sound in Hz."""
        if path.is_dir():
            raise InputError(f"{path}: is a folder, not a recording; give a file, or a folder that holds some")
        if self._front_end.is_precomputed(path):
            frames, _ = self._front_end.extract_file(path)
            return self.predict_frames(frames), None
        meter = audio.Meter()
        blocks = audio.stream(path, self._rate, meter=meter)
        outputs = self.network.mean_outputs(self.card.inputs(blocks, name=path))
        return self._prediction(outputs, is_silent=meter.is_silent), meter.bandwidth_hz

    def _timeline(
        self, blocks: Iterator[np.ndarray], length: int, hop: int, workers: Workers | None, split_at_silence: bool
    ) -> Iterator[Prediction]:
        """Without `workers`, each window is answered before any later sound is read."""
        shared = self._shared_work(length, hop)
        if shared is None:
            timeline_of = partial(self._exact_timeline, length, hop, workers)
        else:
            timeline_of = partial(self._shared_timeline, shared, workers)
        if not split_at_silence:
            return timeline_of(blocks)
        shortest_gap = min(hop, _LONGEST_BRIDGED_SILENCE_SECONDS * self._rate)
        return self._timeline_with_gaps(blocks, timeline_of, shortest_gap)

    def _timeline_with_gaps(
        self, blocks: Iterator[np.ndarray], timeline_of: Callable[..., Iterator[Prediction]], shortest_gap: int
    ) -> Iterator[Prediction]:
        for stretch in split_at_gaps(blocks, self._rate, shortest_gap):
            if not stretch.is_gap:
                yield from timeline_of(stretch.blocks(), stretch.start)
                continue
            start = stretch.start
            for piece in pieces(stretch.blocks(), shortest_gap, shortest_gap):
                end = start + len(piece)
                yield self._prediction(self.network.outputs_of_silence, is_silent=True, bounds=(start, end))
                start = end

    def _exact_timeline(
        self, length: int, hop: int, workers: Workers | None, blocks: Iterator[np.ndarray], offset: int = 0
    ) -> Iterator[Prediction]:
        """`offset` is the position of the first block in the recording, in samples."""
        windows = (Span(offset + span.start, span.samples) for span in spans(blocks, length, hop))
        if workers is None:
            return map(self._predict_span, windows)
        return map_in_order(self._predict_span, windows, workers)

    def _predict_span(self, span: Span) -> Prediction:
        outputs = self.network.mean_outputs(self.card.inputs(span.samples.blocks()))
        is_silent = all(audio.is_silent(block) for block in span.samples.blocks())
        return self._prediction(outputs, is_silent, bounds=(span.start, span.start + len(span.samples)))

    def _shared_work(self, length: int, hop: int) -> SharedWork | None:
        if not self.share_work or not self._is_streamable:
            return None
        try:
            return SharedWork(self.network, length, hop) if is_worth_sharing(self.network, length, hop) else None
        except NotStreamable as reason:
            logger.debug(f"each window is computed by itself, as {reason}")
            self._is_streamable = False
            return None

    def _shared_timeline(
        self, shared: SharedWork, workers: Workers | None, blocks: Iterator[np.ndarray], offset: int = 0
    ) -> Iterator[Prediction]:
        beginning = Spool()
        for block in blocks:
            beginning.append(block)
            if len(beginning) >= shared.length:
                break
        if len(beginning) < shared.length:  # The whole recording is shorter than a window, and may need looping.
            yield self._predict_span(Span(offset, beginning))
            return
        for window, outputs, is_silent in shared.answers(chain(beginning.blocks(), blocks), workers):
            yield self._prediction(outputs, is_silent, bounds=(offset + window.start, offset + window.end))

    def _precomputed_timeline(self, path: Path, length: int, hop: int) -> Iterator[Prediction]:
        frames, seconds = self._front_end.extract_file(path)
        for first, last in span_bounds(round(seconds * self._rate), length, hop):
            start, end = first / self._rate, last / self._rate
            prediction = self.predict_frames(self._front_end.frames_between(frames, start, end))
            yield replace(prediction, start=start, end=end)

    def _prediction(self, outputs: Outputs, is_silent: bool, bounds: tuple[int, int] | None = None) -> Prediction:
        """`bounds` are a window's start and end, in samples."""
        reason = self._reason_for_no_label(outputs, is_silent)
        return Prediction(
            label=None if reason else self.labels[outputs.probabilities.argmax()],
            probabilities=dict(zip(self.labels, outputs.probabilities.tolist(), strict=True)),
            start=None if bounds is None else bounds[0] / self._rate,
            end=None if bounds is None else bounds[1] / self._rate,
            familiarity=outputs.familiarity,
            reason=reason,
        )

    def _reason_for_no_label(self, outputs: Outputs, is_silent: bool) -> Reason | None:
        if is_silent:
            return "silent"
        if self.known_only:
            assert outputs.familiarity is not None
            assert self.card.familiarity_threshold is not None
            if outputs.familiarity < self.card.familiarity_threshold:
                return "unfamiliar"
        is_sure = outputs.probabilities.max() >= self.min_confidence
        return None if is_sure else "not sure"

    def _noting_bandwidth(
        self, blocks: Iterator[np.ndarray], meter: audio.Meter, path: PathLike | None
    ) -> Iterator[np.ndarray]:
        """Pass the blocks on, and check their bandwidth once, as soon as the meter knows it."""
        for block in blocks:
            yield block
            if meter.has_heard_enough:
                break
        self._note_bandwidth(meter, path)
        yield from blocks

    def _note_bandwidth(self, meter: audio.Meter, path: PathLike | None) -> None:
        if path is not None:
            note_narrow_sound(self.card, {str(path): meter.bandwidth_hz})
        elif not self._has_noted_narrow_samples:  # An app may pass an array every second.
            self._has_noted_narrow_samples = note_narrow_sound(self.card, {_NAME_OF_SAMPLES: meter.bandwidth_hz})

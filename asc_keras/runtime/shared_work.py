"""Overlapping windows that share their work, so that each frame is extracted once and passes the layers once.

A window's first rows then hear the sound before it, where a window by itself has padding. Its answer depends on the
sound up to its end and on nothing later, so a file and a live stream give the same answers.

In a very quiet window, that padding is far louder than the sound, and the model's answer rests on it. So such a window
is computed by itself.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from asc_keras import audio, streaming
from asc_keras.common.cpu import usable_cores
from asc_keras.common.parallel import Workers, map_in_order
from asc_keras.features import FrontEnd
from asc_keras.features.front_end import FrameTiming
from asc_keras.features.windows import window_starts
from asc_keras.runtime.network import Network, Outputs
from asc_keras.runtime.spans import pieces

# With fewer hops in a window, copying rows between the stages costs more than is saved. Floats take longer to copy.
_LEAST_HOPS_IN_WINDOW = 2
_LEAST_HOPS_IN_WINDOW_OF_FLOATS = 3
_LONGEST_WINDOW_SECONDS = 120  # A window's rows are kept in memory.

_QUIET_POWER = 1e-7  # A mean square that is 70 dB below full scale.

# A file is cut into parts for the cores. Each part hears its first window anew, so it must be much longer than that.
_PART_IN_WINDOWS = 8
_MOST_SAMPLES_IN_PART = 2**22


@dataclass(frozen=True)
class Window:
    """One window of a recording. Positions are in samples from the start of the recording.

    Attributes:
        start: Where it starts.
        end: Where it ends.
        pieces: The samples up to its end, from some way before its start. The last piece is in no earlier window.
    """

    start: int
    end: int
    pieces: tuple[np.ndarray, ...]

    def samples_from(self, position: int) -> np.ndarray:
        """Return the samples from this position to the window's end."""
        return np.concatenate(self.pieces)[position - self.end :]

    def is_quiet(self) -> bool:
        """Return whether the window's power, without any constant offset, is 70 dB or more below full scale."""
        most_energy = _QUIET_POWER * (self.end - self.start)
        samples_left = self.end - self.start
        for piece in reversed(self.pieces):  # One loud piece spares a look at the whole window.
            if _least_energy(piece[-samples_left:]) > most_energy:
                return False
            samples_left -= len(piece)
            if samples_left <= 0:
                break
        return _energy(self.samples_from(self.start)) <= most_energy


Answer = tuple[Window, Outputs, bool]
"""A window, the network's outputs for it, and whether it is silent."""


def is_worth_sharing(network: Network, length: int, hop: int) -> bool:
    """Return whether windows of `length` samples, one every `hop`, are better shared than answered one by one.

    Raises:
        NotStreamable: If they would be, but the network has no streamed form.
    """
    card = network.card
    if network.content is None or not card.may_share_work:
        return False
    is_of_suitable_length = card.samples <= length <= _LONGEST_WINDOW_SECONDS * card.front_end.sample_rate_hz
    if not is_of_suitable_length or length < _LEAST_HOPS_IN_WINDOW * hop:
        return False
    is_int8 = any(rows.quantization is not None for stage in network.streamed_model.stages for rows in stage.outputs)
    return is_int8 or length >= _LEAST_HOPS_IN_WINDOW_OF_FLOATS * hop


class SharedWork:
    """Answers windows of `length` samples, one every `hop` samples, with a network's streamed form.

    Raises:
        NotStreamable: If the network has no such form, or would answer differently in it.
    """

    def __init__(self, network: Network, length: int, hop: int) -> None:
        self.length = length
        self._hop = hop
        self._network = network
        self._model = network.streamed_model
        if self._model.relies_on_padding:
            raise streaming.NotStreamable(
                f"the model's layers see {self._model.receptive_frames} frames at once, "
                f"which is much of its input of {self._model.window_frames}"
            )
        self._front_end = network.card.front_end
        assert self._front_end.frame_timing is not None
        self._timing = self._front_end.frame_timing
        frame_samples = self._timing.hop_samples
        # A window that is longer than the model's input is covered by several inputs, which start at these samples.
        first_frames = window_starts(1 + length // frame_samples, 1 + network.card.samples // frame_samples)
        self._input_offsets = [frame * frame_samples for frame in first_frames]
        self._stride_samples = self._model.stride_frames * frame_samples
        # A window's first rows hear at most this many samples from before it.
        self._lead_samples = self._model.receptive_frames * frame_samples + self._timing.reach_samples
        self._new_stream()  # This loads the stages, so that any refusal comes now.

    def answers(self, blocks: Iterable[np.ndarray], workers: Workers | None) -> Iterator[Answer]:
        """Yield the answer for each window of one recording.

        Args:
            blocks: Its mono samples, of which there are enough for a window.
            workers: With None, each is answered before the next is taken. Otherwise many are read ahead for the cores.
        """
        windows = self._windows(blocks)
        is_parallel = workers == "threads" and usable_cores() > 1
        if not is_parallel or _PART_IN_WINDOWS * self.length > _MOST_SAMPLES_IN_PART:
            return self._answers_in_turn(windows)
        return chain.from_iterable(map_in_order(self._answers_of_part, self._parts(windows)))

    def _windows(self, blocks: Iterable[np.ndarray]) -> Iterator[Window]:
        """Yield the windows that `spans` would cut, without joining their samples."""
        samples_kept = self.length + self._lead_samples + 2 * self._stride_samples
        recent: deque[np.ndarray] = deque(maxlen=math.ceil(samples_kept / self._hop) + 1)
        end = 0
        for piece in pieces(blocks, self.length, self._hop):
            recent.append(piece)
            end += len(piece)
            yield Window(end - self.length, end, tuple(recent))

    def _parts(self, windows: Iterator[Window]) -> Iterator[list[Window]]:
        windows_in_part = _PART_IN_WINDOWS * self.length // self._hop
        while part := list(islice(windows, windows_in_part)):
            yield part

    def _answers_of_part(self, part: list[Window]) -> list[Answer]:
        return list(self._answers_in_turn(part))

    def _answers_in_turn(self, windows: Iterable[Window]) -> Iterator[Answer]:
        """Answer windows that follow each other. A stream begins at the first of them, and again after quiet ones."""
        stream = None
        for window in windows:
            if window.is_quiet():
                stream = None
                samples = window.samples_from(window.start)
                yield window, self._network.outputs_of_samples(samples), audio.is_silent(samples)
                continue

            if stream is None:
                stream = self._new_stream()
                extractor = _Extractor(self._front_end, self._timing)
                first_sample = self._start_of_stream_for(window)
                new_samples = window.samples_from(first_sample)
            else:
                new_samples = window.pieces[-1]
            stream.push(*extractor.features(new_samples))
            first_frames = [(start - first_sample) // self._timing.hop_samples for start in self._input_starts(window)]
            yield window, self._network.mean_of(map(stream.outputs, first_frames)), False

    def _new_stream(self) -> streaming.Stream:
        frame_samples = self._timing.hop_samples
        chunk_frames = math.ceil((self._hop + self._timing.reach_samples) / frame_samples)
        return streaming.Stream(self._model, chunk_frames, history_frames=self.length // frame_samples + 2)

    def _start_of_stream_for(self, window: Window) -> int:
        """Return a sample from which a new stream gives this window the answer of one that heard the whole recording.

        It must come before all that the window's rows hear, at a point where the strides of the layers line up.
        """
        earliest_heard = window.start - self._lead_samples
        whole_strides = earliest_heard // self._stride_samples - 1
        return max(whole_strides, 0) * self._stride_samples

    def _input_starts(self, window: Window) -> list[int]:
        """Return where the inputs start whose outputs are averaged. As in `predict`, silent ones are left out."""
        offsets = self._input_offsets
        if len(offsets) > 1:
            samples = window.samples_from(window.start)
            input_samples = self._network.card.samples
            with_sound = [offset for offset in offsets if not audio.is_silent(samples[offset : offset + input_samples])]
            offsets = with_sound or offsets
        return [window.start + offset for offset in offsets]


def _energy(samples: np.ndarray) -> float:
    """Return the sum of the squared distances from the mean."""
    centred = samples - samples.sum() / len(samples)
    return float(centred @ centred)


def _least_energy(samples: np.ndarray) -> float:
    """Return a lower limit of `_energy` that needs no mean, since two unlike samples cannot both lie near it."""
    half = len(samples) // 2
    differences = samples[:half] - samples[half : 2 * half]
    return float(differences.dot(differences)) / 2


class _Extractor:
    """A front end on a stream. The newest frames are made as if the sound ended now, and again when it goes on."""

    def __init__(self, front_end: FrontEnd, timing: FrameTiming) -> None:
        self._front_end = front_end
        self._timing = timing
        self._samples = np.empty(0, np.float32)
        self._frames_given = 0  # Of those that `_samples` make.

    def features(self, new_samples: np.ndarray) -> tuple[np.ndarray, int]:
        """Return the next `(bands, frames, channels)`, and how many of the last of these frames may still change."""
        hop, reach = self._timing
        samples = np.concatenate([self._samples, new_samples])
        frames = self._front_end.extract(samples)
        features = self._front_end.finish(frames[self._frames_given :])
        complete_frames = (len(samples) - reach) // hop + 1
        settled = max(complete_frames - self._front_end.context_frames, self._frames_given)
        unsettled = features.shape[1] - (settled - self._frames_given)

        first_frame_kept = max(settled - math.ceil(reach / hop), 0)
        self._samples = samples[first_frame_kept * hop :]
        self._frames_given = settled - first_frame_kept
        return features, unsettled

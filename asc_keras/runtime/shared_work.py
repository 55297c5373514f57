"""Overlapping windows that share their work, so that each frame is extracted once and passes the layers once.

A window's first rows then hear the sound before it, where a window by itself has padding. Its answer depends on the
sound up to its end and on nothing later, so a file and a live stream give the same answers.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from asc_keras import audio, streaming
from asc_keras.audio.mono import joined
from asc_keras.common.cpu import usable_cores
from asc_keras.common.parallel import Workers, map_in_order
from asc_keras.features import FrontEnd
from asc_keras.features.front_end import FrameTiming
from asc_keras.features.windows import window_starts
from asc_keras.runtime.network import Network, Outputs

# With fewer hops in a window, copying rows between the stages costs more than is saved. Floats take longer to copy.
_LEAST_HOPS_IN_WINDOW = 2
_LEAST_HOPS_IN_WINDOW_OF_FLOATS = 3
_LONGEST_WINDOW_SECONDS = 120  # A window's rows are kept in memory.
_SAMPLES_THAT_SHOW_SOUND = 256  # Only if these few are silent is a whole window looked at.

# A file is cut into parts for the cores. Each part hears its first window anew, so it must be much longer than that.
_PART_IN_WINDOWS = 8
_MOST_SAMPLES_IN_PART = 2**22


@dataclass(frozen=True)
class Window:
    """What is needed of one window. Positions are in samples from the start of the recording.

    Attributes:
        start: Where it starts.
        new_samples: The samples up to its end that no earlier window had.
        input_starts: Where those of the model's inputs start whose outputs are averaged for it.
        is_silent: Whether it holds no sound.
    """

    start: int
    new_samples: np.ndarray
    input_starts: list[int]
    is_silent: bool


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
        first_frames = window_starts(1 + length // frame_samples, 1 + network.card.samples // frame_samples)
        self._input_offsets = [frame * frame_samples for frame in first_frames]
        self._new_stream()  # This loads the stages, so that any refusal comes now.

    def answers(self, blocks: Iterable[np.ndarray], workers: Workers | None) -> Iterator[tuple[Window, Outputs]]:
        """Yield the outputs for each window of one recording.

        Args:
            blocks: Its mono samples, of which there are enough for a window.
            workers: With None, each is answered before the next is taken. Otherwise many are read ahead for the cores.
        """
        windows = self._windows(blocks)
        is_parallel = workers == "threads" and usable_cores() > 1
        if not is_parallel or _PART_IN_WINDOWS * self.length > _MOST_SAMPLES_IN_PART:
            return self._answers_in_turn(windows, first_sample=0)
        return chain.from_iterable(map_in_order(self._answers_of_part, self._parts(windows)))

    def _new_stream(self) -> streaming.Stream:
        frame_samples = self._timing.hop_samples
        chunk_frames = math.ceil((self._hop + self._timing.reach_samples) / frame_samples)
        return streaming.Stream(self._model, chunk_frames, history_frames=self.length // frame_samples + 2)

    def _windows(self, blocks: Iterable[np.ndarray]) -> Iterator[Window]:
        """Yield the windows that `spans` would cut. Their samples are joined only where silence must be looked for."""
        recent: deque[np.ndarray] = deque(maxlen=math.ceil(self.length / self._hop) + 1)
        end = 0
        for new_samples in _pieces(blocks, self.length, self._hop):
            recent.append(new_samples)
            end += len(new_samples)
            is_silent = audio.is_silent(new_samples[:_SAMPLES_THAT_SHOW_SOUND])
            offsets = self._input_offsets
            if is_silent or len(offsets) > 1:
                samples = np.concatenate(recent)[-self.length :]
                is_silent = audio.is_silent(samples)
                inputs = {offset: samples[offset:][: self._network.card.samples] for offset in offsets}
                offsets = [offset for offset in offsets if not audio.is_silent(inputs[offset])] or offsets
            start = end - self.length
            yield Window(start, new_samples, [start + offset for offset in offsets], is_silent)

    def _answers_in_turn(self, windows: Iterable[Window], first_sample: int) -> Iterator[tuple[Window, Outputs]]:
        """Run one stream, which begins at this sample of the recording, through the windows."""
        frame_samples = self._timing.hop_samples
        stream = self._new_stream()
        extractor = _Extractor(self._front_end, self._timing)
        for window in windows:
            stream.push(*extractor.features(window.new_samples))
            first_frames = [(start - first_sample) // frame_samples for start in window.input_starts]
            yield window, self._network.mean_of(map(stream.outputs, first_frames))

    def _answers_of_part(self, part: tuple[list[Window], int]) -> list[tuple[Window, Outputs]]:
        return list(self._answers_in_turn(*part))

    def _parts(self, windows: Iterator[Window]) -> Iterator[tuple[list[Window], int]]:
        """Yield runs of windows, each with the sample at which a stream of its own must begin for the same answers."""
        stride = self._model.stride_frames * self._timing.hop_samples
        lead = self._model.receptive_frames * self._timing.hop_samples + self._timing.reach_samples + stride
        earlier = np.empty(0, np.float32)
        earlier_start = 0
        while part := list(islice(windows, _PART_IN_WINDOWS * self.length // self._hop)):
            first_sample = max(part[0].start - lead, 0) // stride * stride
            with_lead = np.concatenate([earlier[first_sample - earlier_start :], part[0].new_samples])
            part[0] = replace(part[0], new_samples=with_lead)
            earlier = np.concatenate([window.new_samples for window in part])
            earlier_start = first_sample
            yield part, first_sample


def _pieces(blocks: Iterable[np.ndarray], first_length: int, length: int) -> Iterator[np.ndarray]:
    """Cut the samples into a first piece, pieces of `length`, and any rest. Each comes as soon as it is full."""
    parts: list[np.ndarray] = []
    missing = first_length
    for block in blocks:
        while len(block) >= missing:
            yield joined([*parts, block[:missing]])
            block = block[missing:]
            parts = []
            missing = length
        if len(block):
            parts.append(block)
            missing -= len(block)
    if parts:
        yield joined(parts)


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
        frames = self._front_end.extract_finite([samples])
        features = self._front_end.finish(frames[self._frames_given :])
        complete_frames = (len(samples) - reach) // hop + 1
        settled = max(complete_frames - self._front_end.context_frames, self._frames_given)
        unsettled = features.shape[1] - (settled - self._frames_given)

        first_frame_kept = max(settled - math.ceil(reach / hop), 0)
        self._samples = samples[first_frame_kept * hop :]
        self._frames_given = settled - first_frame_kept
        return features, unsettled

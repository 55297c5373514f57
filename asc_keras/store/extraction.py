"""The work on one recording, which may run in a worker: extracting its clips, or checking those of version 0.1.0."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from asc_keras import audio
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.hashes import content_hash, file_stamp
from asc_keras.features import FrontEnd
from asc_keras.store import clip_file
from asc_keras.store.clip_file import Header


class Stretch(NamedTuple):
    """The part of a file whose features are wanted.

    Attributes:
        path: A recording, or a file of precomputed features.
        start: In seconds. NaN stands for the file's own start.
        end: In seconds. NaN stands for the file's own end.
        least_seconds: Shorter audio is looped to this length before it is extracted.
    """

    path: PathLike
    start: float = math.nan
    end: float = math.nan
    least_seconds: float = 0.0

    @property
    def is_whole_file(self) -> bool:
        return math.isnan(self.start) and math.isnan(self.end)

    @property
    def stated_seconds(self) -> float:
        """The length that the times give, or NaN if the stretch runs to the file's end."""
        return self.end if math.isnan(self.start) else self.end - self.start


class Job(NamedTuple):
    """A recording's hash, and each stretch to extract from it under the path of its file in the store."""

    audio_hash: str
    stretches: dict[str, Stretch]

    @property
    def recording(self) -> PathLike:
        first_stretch = next(iter(self.stretches.values()))
        return first_stretch.path


def extract(front_end: FrontEnd, job: Job) -> dict[str, Header]:
    """Extract and store a job's stretches, and return the header of each file that was written."""
    recording = job.recording
    changed = InputError(f"{recording}: changed while it was in use; run again once it is complete")
    stamp = _stamp_of(recording)
    if content_hash(recording) != job.audio_hash:
        raise changed
    headers = {}
    for target, frames, seconds, is_silent in _features_of(front_end, job):
        if _stamp_of(recording) != stamp:
            raise changed
        if not frames.size:
            raise InputError(f"{recording}: has a clip of {seconds:g} s, which is too short to give any features")
        headers[target] = clip_file.write(target, frames, seconds, is_silent=is_silent, exact=front_end.stored_exactly)
    return headers


def _features_of(front_end: FrontEnd, job: Job) -> Iterator[tuple[str, np.ndarray, float, bool]]:
    """Yield each stretch's path in the store, its frames, its length in seconds, and whether it is silent."""
    recording = job.recording
    targets = []
    spans = []
    least_seconds = []
    for target, stretch in job.stretches.items():
        if stretch.is_whole_file:  # It is streamed, so its audio is never held whole.
            meter = audio.Meter()
            frames, seconds = front_end.extract_file(recording, stretch.least_seconds, meter=meter)
            yield target, frames, seconds, meter.is_silent and not front_end.is_precomputed(recording)
        else:
            targets.append(target)
            spans.append((stretch.start, stretch.end))
            least_seconds.append(stretch.least_seconds)
    if spans:
        for index, frames, seconds, is_silent in front_end.extract_stretches(recording, spans, least_seconds):
            yield targets[index], frames, seconds, is_silent


def _stamp_of(path: PathLike) -> str | None:
    try:
        return file_stamp(os.stat(path))
    except OSError:
        return None


def check_unmarked(front_end: FrontEnd, recording: PathLike, target: str) -> Header | None:
    """Add the footer to a file that version 0.1.0 wrote, if its features are still right.

    That version always averaged the channels of the first track, which gives silence where they cancel.

    Args:
        front_end: The store's front end.
        recording: The file that the features come from.
        target: The path of their file in the store.

    Returns:
        The completed header, or None if the recording must be extracted again.
    """
    header = clip_file.read_header(target)
    if header is None:
        return None
    if front_end.is_precomputed(recording):
        header = header._replace(is_silent=False)
    elif audio.is_plain_mix(recording):
        header = header._replace(is_silent=_is_silent(recording, front_end.sample_rate_hz))
    else:
        return None
    with suppress(OSError):  # In a store that cannot be written to, the check is repeated next time.
        clip_file.add_footer(target, header)
    return header


def _is_silent(recording: PathLike, sample_rate: int) -> bool:
    meter = audio.Meter()
    for _ in audio.stream(recording, sample_rate, meter=meter):
        if not meter.is_silent:
            break
    return meter.is_silent

"""Every other format, through FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import chain

import av
import numpy as np

from asc_keras.audio.completeness import cut_short
from asc_keras.audio.source import BLOCK_FRAMES, Encoding, Source
from asc_keras.common.errors import InputError

# Not playlists, through which a file could make FFmpeg open other files or addresses.
_FORMATS = "aac,amr,ape,asf,au,caf,flac,matroska,mov,mp3,ogg,w64,wav,wv"
_OPTIONS = {"format_whitelist": _FORMATS, "ignore_length": "1"}  # A WAV comes here when its stated size is wrong.
_SLACK_SECONDS = 0.25  # Headers count the encoder's padding too.


@contextmanager
def opened(raw: BufferedReader) -> Iterator[Source]:
    raw.seek(0)
    try:
        with av.open(raw, "r", options=_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise InputError("has no audio track; remove it")
            track = container.streams.audio[0]
            if track.codec_context is None or not track.rate:
                raise InputError("cannot be decoded (unknown codec); export it again or remove it")
            codec = track.codec_context.codec
            seconds = _stated_seconds(container, track)
            encoding = Encoding(codec.canonical_name if codec.lossy else "lossless", track.rate, seconds)
            yield encoding, _blocks(container.decode(track), encoding)
    except av.FFmpegError as error:
        raise InputError(f"cannot be decoded ({error.strerror}); export it again or remove it") from None


def _stated_seconds(container: av.container.InputContainer, track: av.AudioStream) -> float | None:
    """None where FFmpeg would only guess from the bit rate or the file's size."""
    kind = container.format.name.partition(",")[0]
    if kind == "matroska" and container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    is_stated = kind in ("au", "flac", "mov") or (kind == "mp3" and track.start_time)  # That comes from a header.
    return float(track.duration * track.time_base) if is_stated and track.duration and track.time_base else None


def _blocks(frames: Iterator[av.AudioFrame], encoding: Encoding) -> Iterator[np.ndarray]:
    to_float = av.AudioResampler("flt", frame_size=BLOCK_FRAMES // 8)
    decoded, first_layout = 0, None
    for frame in chain(frames, [None]):  # None flushes.
        if frame is not None:
            first_layout = first_layout or frame.layout.nb_channels
            if (frame.sample_rate, frame.layout.nb_channels) != (encoding.sample_rate, first_layout):
                raise InputError("changes its sample rate or channels on the way; convert it to WAV")
            frame.pts = None
        for block in to_float.resample(frame):
            decoded += block.samples
            yield block.to_ndarray().reshape(block.samples, -1)
    if encoding.seconds and decoded / encoding.sample_rate < encoding.seconds - _SLACK_SECONDS:
        raise cut_short(f"{decoded / encoding.sample_rate:.1f}", f"{encoding.seconds:.1f} s")

"""Every format that libsndfile is not used for, through FFmpeg."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader, BytesIO
from itertools import chain
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from asc_keras.audio.completeness import cut_short
from asc_keras.audio.source import BLOCK_FRAMES, Encoding, Source
from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger

_OPTIONS = {
    # FFmpeg reads the open file that it is given. It may open nothing itself, so a playlist leads nowhere.
    "protocol_whitelist": "none",
    # A WAV comes here when its stated size is wrong.
    "ignore_length": "1",
}
# FFmpeg guesses these from a suffix or a byte or two, and then guesses their sample rate.
_HEADERLESS_FORMATS = ("alaw", "amrnb", "amrwb", "ea_cdata", "g729", "gsm", "mulaw", "s16le", "s8", "u16le", "u8")
_SLACK_SECONDS = 0.25  # Headers count the encoder's padding too.
_MOST_DAMAGED_SHARE = 0.02
_DAMAGE_WORTH_NAMING_SECONDS = 0.1  # The seam between two joined files costs less.


@contextmanager
def opened(raw: BufferedReader) -> Iterator[Source]:
    """Open a file's default audio track with FFmpeg."""
    try:
        with _open_container(raw) as container:
            track = _default_track(container)
            decoder = track.codec_context
            encoding = Encoding(
                codec=decoder.codec.canonical_name if decoder.codec.lossy else "lossless",
                sample_rate=decoder.sample_rate,
                seconds=_stated_seconds(container, track),
                channels=decoder.layout.nb_channels,
                track=container.streams.audio.index(track),
            )
            yield encoding, _float_blocks(_frames(raw, container, track), encoding.sample_rate)
    except av.FFmpegError as error:
        raise InputError(f"cannot be decoded ({error.strerror}); export it again or remove it") from None


def _open_container(file: BinaryIO, kind: str | None = None) -> InputContainer:
    file.seek(0)
    return av.open(file, "r", format=kind, options=_OPTIONS)


def _default_track(container: InputContainer) -> av.AudioStream:
    if _format_of(container) in _HEADERLESS_FORMATS:
        raise InputError("cannot be decoded (it has no header); convert it to WAV or remove it")
    if not container.streams.audio:
        raise InputError("has no audio track; remove it")
    decodable = [track for track in container.streams.audio if track.codec_context and track.codec_context.sample_rate]
    if not decodable:
        raise InputError("cannot be decoded (unknown codec); export it again or remove it")
    for track in decodable:
        if Disposition.default in track.disposition:
            return track
    return decodable[0]


def _format_of(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def _stated_seconds(container: InputContainer, track: av.AudioStream) -> float | None:
    """Return the length in the header, or None where FFmpeg would only guess it from the file's size."""
    kind = _format_of(container)
    if kind == "matroska" and container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    # An MP3 has a start time only if it has the optional header that also holds its length.
    is_stated = kind in ("ape", "au", "flac", "mov", "wv") or (kind == "mp3" and track.start_time)
    if is_stated and track.duration and track.time_base:
        return float(track.duration * track.time_base)
    return None


def _frames(raw: BufferedReader, container: InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Decode a track, stepping over packets that hold no sound. At its end, check that little was lost."""
    tick_seconds = float(track.time_base or 0)
    decoded_seconds = undecodable_seconds = damaged_seconds = 0.0
    clock_ticks = first_second_bytes = 0
    for packet in _packets(container, track):
        try:
            frames = track.decode(packet)
        except av.FFmpegError:
            undecodable_seconds += (packet.duration or 0) * tick_seconds
            continue
        if frames and packet.pts is not None:
            damaged_seconds = undecodable_seconds  # What follows the last good packet is padding or a tag.
            clock_ticks = packet.pts + (packet.duration or 0)
            if decoded_seconds < 1 and packet.pos:
                first_second_bytes = packet.pos + packet.size
        for frame in frames:
            decoded_seconds += frame.samples / frame.sample_rate
            yield frame

    if not decoded_seconds and undecodable_seconds:
        raise InputError("cannot be decoded (no packet holds sound); export it again or remove it")
    _check_damage(raw.name, damaged_seconds, decoded_seconds)

    reached_seconds = decoded_seconds + damaged_seconds
    if _format_of(container) in ("matroska", "mov"):  # Their clocks may skip, as when a call interrupts a phone.
        reached_seconds = max(reached_seconds, (clock_ticks - (track.start_time or 0)) * tick_seconds)
    stated_seconds = _stated_seconds(container, track)
    if _format_of(container) == "mp3" and _falls_short(reached_seconds, stated_seconds):
        stated_seconds = _seconds_in_mp3_header(raw, first_second_bytes)
    if _falls_short(reached_seconds, stated_seconds):
        raise cut_short(f"{reached_seconds:.1f} of {stated_seconds:.1f} s")


def _packets(container: InputContainer, track: av.AudioStream) -> Iterator[av.Packet]:
    try:
        yield from container.demux(track)
    except av.InvalidDataError:
        # It may be mere padding after the sound, which only a stated length can show.
        if _stated_seconds(container, track) is None:
            raise


def _check_damage(name: str, damaged_seconds: float, decoded_seconds: float) -> None:
    if damaged_seconds > max(_SLACK_SECONDS, _MOST_DAMAGED_SHARE * decoded_seconds):
        raise InputError(
            f"is damaged in {damaged_seconds:.1f} of {damaged_seconds + decoded_seconds:.1f} s; "
            "copy it again, or save what is left of it from an audio editor"
        )
    if damaged_seconds > _DAMAGE_WORTH_NAMING_SECONDS:
        logger.warning(f"{name}: stepping over {damaged_seconds:.1f} s that cannot be decoded")


def _falls_short(reached_seconds: float, stated_seconds: float | None) -> bool:
    return stated_seconds is not None and reached_seconds < stated_seconds - _SLACK_SECONDS


def _seconds_in_mp3_header(raw: BufferedReader, head_bytes: int) -> float | None:
    """Ask with the start of the file alone: for an MP3 larger than its header says, FFmpeg guesses from the size."""
    raw.seek(0)
    with _open_container(BytesIO(raw.read(head_bytes)), "mp3") as head:
        return _stated_seconds(head, head.streams.audio[0])


def _float_blocks(frames: Iterable[av.AudioFrame], sample_rate: int) -> Iterator[np.ndarray]:
    """Gather frames into float32 `(frames, channels)` blocks."""
    new_converter = partial(av.AudioResampler, "flt", rate=sample_rate, frame_size=BLOCK_FRAMES // 8)
    converter = new_converter()
    for frame in chain(frames, [None]):  # None flushes.
        if frame is not None:
            frame.pts = None
        try:
            blocks = converter.resample(frame)
        except ValueError:  # Joined files may change their rate or their channels on the way.
            blocks = converter.resample(None)
            converter = new_converter()
            blocks += converter.resample(frame)
        for block in blocks:
            yield block.to_ndarray().reshape(block.samples, -1)

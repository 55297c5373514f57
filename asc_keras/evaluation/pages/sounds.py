"""Giving a page something to play for each clip."""

import base64
import io
import math
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import soundfile
import xxhash

from asc_keras import audio
from asc_keras.common.errors import InputError
from asc_keras.common.files import atomic_write
from asc_keras.common.parallel import map_on_all_cores

LONGEST_COPY_SECONDS = 30
_COPY_RATE_HZ = 24_000

# What every current browser plays: by suffix, the bytes that such a file starts with and the codecs that it may hold.
_PLAYABLE = {
    ".wav": (b"RIFF", {"lossless"}),
    ".flac": (b"fLaC", {"lossless"}),
    ".ogg": (b"OggS", {"vorbis", "opus"}),
    ".opus": (b"OggS", {"opus"}),
    ".mp3": (b"", {"mp3"}),
    ".m4a": (b"\0\0\0", {"aac"}),
}

_Span = tuple[float, float]


@dataclass(frozen=True)
class Sound:
    """What a page plays for one clip.

    Attributes:
        urls: The places to try, in order.
        start: Where the clip begins in that sound, in seconds.
        end: Where it ends, in seconds, or None at the end of the sound.
        is_shortened: Whether it is a copy of only the clip's first 30 s.
    """

    urls: tuple[str, ...]
    start: float = 0.0
    end: float | None = None
    is_shortened: bool = False


def linked_sounds(clips: pd.DataFrame, page_folder: Path, copies_folder: Path) -> list[Sound | None]:
    """Return a link to each clip's recording, or to a small copy of the clip if browsers cannot play that.

    Args:
        clips: A table with `filename`, and with `start` and `end` in seconds if it has stretches.
        page_folder: Where the page will lie. Its links are relative, so they hold if it moves with the recordings.
        copies_folder: Where copies are written, as MP3 files. It is made only if one is needed.

    Returns:
        A sound for each row, or None where the file is missing or holds no sound, as a file of features does.
    """
    return _for_each_recording(clips, partial(_links, page_folder=page_folder, copies_folder=copies_folder))


def contained_sounds(clips: pd.DataFrame) -> list[Sound | None]:
    """Return a small copy of each clip for a page to hold in itself. It takes `clips` as `linked_sounds` does."""
    return _for_each_recording(clips, _contained_copies)


def _for_each_recording(
    clips: pd.DataFrame, sounds_of: Callable[[Path, Sequence[_Span]], list[Sound]]
) -> list[Sound | None]:
    """Call `sounds_of` once for each file, with all of its clips, so that no file is decoded twice."""
    spans = clips.reindex(columns=["start", "end"]).astype(float).fillna({"start": 0}).to_numpy().tolist()
    rows_by_file = clips.groupby("filename").indices
    sounds: list[Sound | None] = [None] * len(clips)

    def fill_in(filename: Hashable) -> None:
        rows = np.asarray(rows_by_file[filename]).tolist()
        with suppress(InputError, OSError):  # The page says that such a clip cannot be played.
            for row, sound in zip(rows, sounds_of(Path(str(filename)), [spans[row] for row in rows]), strict=True):
                sounds[row] = sound

    map_on_all_cores("preparing sounds", fill_in, list(rows_by_file))
    return sounds


def _links(path: Path, spans: Sequence[_Span], *, page_folder: Path, copies_folder: Path) -> list[Sound]:
    urls = _urls_of(path, page_folder)
    if urls and _browsers_play(path, must_seek=any(start > 0 for start, _ in spans)):
        return [Sound(urls, start, None if math.isnan(end) else end) for start, end in spans]
    sounds = {}
    for index, content, is_shortened in _copies(path, spans):
        copy = copies_folder / f"{xxhash.xxh3_128_hexdigest(content)}.mp3"
        with atomic_write(copy, durable=False) as temporary:
            temporary.write_bytes(content)
        sounds[index] = Sound(_urls_of(copy, page_folder), is_shortened=is_shortened)
    return [sounds[index] for index in range(len(spans))]


def _contained_copies(path: Path, spans: Sequence[_Span]) -> list[Sound]:
    sounds = {}
    for index, content, is_shortened in _copies(path, spans):
        url = "data:audio/mpeg;base64," + base64.b64encode(content).decode()
        sounds[index] = Sound((url,), is_shortened=is_shortened)
    return [sounds[index] for index in range(len(spans))]


def _browsers_play(path: Path, *, must_seek: bool) -> bool:
    suffix = path.suffix.lower()
    if suffix not in _PLAYABLE:
        return False
    magic, codecs = _PLAYABLE[suffix]
    encoding = audio.describe(path)
    if encoding.codec not in codecs or encoding.channels > 2 or encoding.track != 0:
        return False
    if not 8_000 <= encoding.sample_rate <= 192_000:
        return False
    if must_seek and encoding.codec == "mp3":  # Browsers only estimate where a time lies in such a file.
        return False
    with path.open("rb") as file:
        if file.read(len(magic)) != magic:
            return False
        file.seek(0)
        return suffix != ".wav" or _has_usual_samples(file)


def _has_usual_samples(wav_file: io.BufferedReader) -> bool:
    try:
        return soundfile.info(wav_file).subtype != "DOUBLE"
    except soundfile.LibsndfileError:
        return False


def _urls_of(path: Path, page_folder: Path) -> tuple[str, ...]:
    """Return relative links, since pages are passed on. There are none to another drive of Windows."""
    urls = []
    for folder in (page_folder, page_folder.resolve()):  # A page may be opened through a symbolic link, or not.
        with suppress(ValueError):
            relative = Path(os.path.relpath(path, folder))
            urls.append(quote(os.fsencode(relative.as_posix())))
    return tuple(dict.fromkeys(urls))


def _copies(path: Path, spans: Sequence[_Span]) -> Iterator[tuple[int, bytes, bool]]:
    """Yield each span's position in `spans`, its content as an MP3 file, and whether that lacks its end."""
    seconds = audio.describe(path).seconds or math.nan
    beginnings = []
    for start, end in spans:
        clip_end = seconds if math.isnan(end) else end
        enough = start + LONGEST_COPY_SECONDS + 1
        beginnings.append((start, enough if clip_end > enough else end))
    most_samples = LONGEST_COPY_SECONDS * _COPY_RATE_HZ
    for index, samples in audio.stretches(path, _COPY_RATE_HZ, beginnings):
        file = io.BytesIO()
        soundfile.write(file, np.clip(samples[:most_samples], -1, 1), _COPY_RATE_HZ, format="MP3")
        yield index, file.getvalue(), len(samples) > most_samples

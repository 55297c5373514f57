"""WAV, AIFF and Ogg files, which libsndfile reads faster than FFmpeg, and big-endian WAV correctly."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader

import numpy as np
import soundfile

from asc_keras.audio.source import BLOCK_FRAMES, Encoding, Source
from asc_keras.common.errors import InputError


@contextmanager
def opened(raw: BufferedReader) -> Iterator[Source]:
    """`raw` is the open file, at its first sample if it is a WAV."""
    try:
        with soundfile.SoundFile(raw.name if os.name == "nt" else os.fsencode(raw.name)) as file:
            is_pcm = file.subtype.startswith(("PCM", "FLOAT", "DOUBLE"))
            codec = "lossless" if is_pcm else file.subtype.lower()
            yield Encoding(codec, file.samplerate, file.frames / file.samplerate), _blocks(file, raw)
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise InputError(f"cannot be decoded ({reason}); export it again or remove it") from None


def _blocks(file: soundfile.SoundFile, raw: BufferedReader) -> Iterator[np.ndarray]:
    is_plain_24_bit = file.subtype == "PCM_24" and file.format in ("WAV", "WAVEX") and file.endian == "FILE"
    for start in range(0, file.frames, BLOCK_FRAMES):
        frames = min(BLOCK_FRAMES, file.frames - start)
        if is_plain_24_bit:
            yield _read_24_bit(raw, frames * file.channels).reshape(frames, -1)
        elif len(block := file.read(frames, dtype="float32", always_2d=True)):
            yield block
        else:
            return


def _read_24_bit(raw: BufferedReader, count: int) -> np.ndarray:
    """Exactly what libsndfile gives, in a third of its time. The TAU sets are all of this kind."""
    data = np.zeros(3 * count + 1, np.uint8)
    raw.readinto(data.data[1:])
    # Each sample is the top of an int32 that overlaps the sample before it by a byte.
    samples = (np.ndarray((count,), "<i4", data, strides=(3,)) >> 8).astype(np.float32)
    samples *= 2.0**-23
    return samples

"""WAV, AIFF and Ogg files, which libsndfile reads faster than FFmpeg, and big-endian WAV correctly."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader

import numpy as np
import soundfile

from asc_keras.audio.source import BLOCK_FRAMES, Encoding, Source
from asc_keras.common.errors import InputError

_SAMPLES_AT_ONCE = 2**16  # Few enough to stay in the cache between the steps of their conversion.


@contextmanager
def opened(raw: BufferedReader) -> Iterator[Source]:
    """Open a file with libsndfile. `raw` is the same file, at its first sample if it is a WAV."""
    name = raw.name if os.name == "nt" else os.fsencode(raw.name)
    try:
        with soundfile.SoundFile(name) as file:
            is_pcm = file.subtype.startswith(("PCM", "FLOAT", "DOUBLE"))
            codec = "lossless" if is_pcm else file.subtype.lower()
            encoding = Encoding(codec, file.samplerate, file.frames / file.samplerate, file.channels)
            yield encoding, _blocks(file, raw)
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise InputError(f"cannot be decoded ({reason}); export it again or remove it") from None


def _blocks(file: soundfile.SoundFile, raw: BufferedReader) -> Iterator[np.ndarray]:
    is_plain_wav = file.format in ("WAV", "WAVEX") and file.endian == "FILE"
    for start in range(0, file.frames, BLOCK_FRAMES):
        frames = min(BLOCK_FRAMES, file.frames - start)
        if is_plain_wav and file.subtype == "PCM_16":
            block = _read_16_bit(raw, frames * file.channels).reshape(frames, -1)
        elif is_plain_wav and file.subtype == "PCM_24":
            block = _read_24_bit(raw, frames * file.channels).reshape(frames, -1)
        else:
            block = file.read(frames, dtype="float32", always_2d=True)
        if not len(block):
            return
        yield block


def _read_16_bit(raw: BufferedReader, count: int) -> np.ndarray:
    """Return exactly what libsndfile gives, in less time."""
    integers = np.zeros(count, "<i2")
    raw.readinto(integers.data)
    samples = integers.astype(np.float32)
    samples *= 2.0**-15
    return samples


def _read_24_bit(raw: BufferedReader, count: int) -> np.ndarray:
    """Return exactly what libsndfile gives, in less time. The TAU sets are all of this kind."""
    samples = np.empty(count, np.float32)
    data = np.zeros(3 * _SAMPLES_AT_ONCE + 1, np.uint8)
    # Each sample is the top three bytes of an int32 that overlaps the sample before it by a byte.
    overlapping = np.ndarray((_SAMPLES_AT_ONCE,), "<i4", data, strides=(3,))
    for start in range(0, count, _SAMPLES_AT_ONCE):
        part = samples[start : start + _SAMPLES_AT_ONCE]
        raw.readinto(data.data[1 : 1 + 3 * len(part)])
        integers = overlapping[: len(part)].copy()
        integers >>= 8
        part[:] = integers
        part *= 2.0**-23
    return samples

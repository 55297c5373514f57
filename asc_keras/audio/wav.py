"""What libsndfile does not do for WAV files: notice that one is cut short, and read 24 bits quickly."""

import os
import struct
from io import BufferedReader

import numpy as np

from asc_keras.common.errors import InputError

# A program that streams a WAV cannot know its size, and writes a placeholder near 2 or 4 GiB.
_PLACEHOLDER_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))


def seek_samples(file: BufferedReader) -> bool:
    """Move to the first sample of a RIFF WAV file. False for any other kind of file."""
    header = file.read(12)
    if (header[:4], header[8:]) != (b"RIFF", b"WAVE"):
        return False
    while len(chunk := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", chunk)
        if name == b"data":
            present = os.fstat(file.fileno()).st_size - file.tell()
            if present < size and not any(size in sizes for sizes in _PLACEHOLDER_SIZES):
                raise InputError(f"is cut short, with {present} of {size} bytes; copy it again or remove it")
            return True
        file.seek(size + size % 2, os.SEEK_CUR)
    return False


def read_24_bit(file: BufferedReader, frames: int, channels: int) -> np.ndarray:
    """Float32 `(frames, channels)`, exactly as libsndfile gives it. The TAU sets are all of this kind."""
    count = frames * channels
    data = np.zeros(3 * count + 1, np.uint8)
    file.readinto(data.data[1:])
    # Each sample is the top of an int32 that overlaps the sample before it by a byte.
    samples = (np.ndarray((count,), "<i4", data, strides=(3,)) >> 8).astype(np.float32)
    samples *= 2.0**-23
    return samples.reshape(frames, channels)

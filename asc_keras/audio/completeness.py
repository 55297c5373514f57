"""Noticing that a file is cut short, which libsndfile reads as a shorter recording."""

import os
import struct
from io import BufferedReader

from asc_keras.common.errors import InputError

# A program that streams a WAV cannot know its size, and writes a placeholder near 2 or 4 GiB.
_PLACEHOLDER_SIZES = (range(0x7EFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))
_CHUNKED = {b"RIFF": ("<", b"data"), b"RF64": ("<", b"data"), b"RIFX": (">", b"data"), b"FORM": (">", b"SSND")}
_LARGEST_OGG_PAGE = 65307


def cut_short(present: str, stated: str) -> InputError:
    return InputError(f"is cut short, with {present} of {stated}; copy it again or remove it")


def seek_samples(file: BufferedReader) -> int | None:
    """Move to the samples of a WAV or AIFF file, and give their stated size. None for any other file."""
    magic = file.read(12)[:4]
    if magic not in _CHUNKED:
        return None
    byte_order, wanted = _CHUNKED[magic]
    long_size = None
    while len(chunk := file.read(8)) == 8:
        name, size = struct.unpack(f"{byte_order}4sI", chunk)
        if name == b"ds64":  # RF64 keeps its sizes here.
            long_size = int.from_bytes(file.peek(16)[8:16], "little")
        if name == wanted:
            size = long_size or size
            present = os.fstat(file.fileno()).st_size - file.tell()
            if present < size and not any(size in sizes for sizes in _PLACEHOLDER_SIZES):
                raise cut_short(f"{present:,}", f"{size:,} bytes")
            return size
        file.seek(size + size % 2, os.SEEK_CUR)
    return None


def check_last_ogg_page(file: BufferedReader) -> None:
    file.seek(max(os.fstat(file.fileno()).st_size - _LARGEST_OGG_PAGE, 0))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    segments = page[26] if len(page) > 26 else 0
    if len(page) < 27 + segments + sum(page[27 : 27 + segments]):
        raise cut_short("part", "its last page")

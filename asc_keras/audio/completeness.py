"""Noticing that a file is cut short, which libsndfile reads as a shorter recording."""

import os
import re
import struct
from io import BufferedReader

from asc_keras.common.errors import InputError

# A program that streams a WAV cannot know its size, and writes a placeholder near 2 or 4 GiB.
_PLACEHOLDER_SIZES = (range(0x7EFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))
_CHUNKED = {b"RIFF": ("<", b"data"), b"RF64": ("<", b"data"), b"RIFX": (">", b"data"), b"FORM": (">", b"SSND")}
_LARGEST_OGG_PAGE, _END_OF_STREAM = 65307, 4
_LONGEST_TAG = 1024


def cut_short(present: str, stated: str) -> InputError:
    return InputError(f"is cut short, with {present} of {stated}; copy it again or remove it")


def seek_samples(file: BufferedReader) -> bool:
    """Move to the samples of a WAV or AIFF file. False for any other file, or if their size is not stated."""
    magic = file.read(12)[:4]
    if magic not in _CHUNKED:
        return False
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
            return size > 0 and not (magic == b"RIFF" and _runs_on(file, size))
        file.seek(size + size % 2, os.SEEK_CUR)
    return False


def _runs_on(file: BufferedReader, size: int) -> bool:
    """Whether samples follow a WAV's stated end: its recorder stopped before it could bring the header up to date."""
    start = file.tell()
    file.seek(size + size % 2, os.SEEK_CUR)
    after = file.read(_LONGEST_TAG)
    file.seek(start)
    is_chunk = re.match(rb"\0?(ID3|[\w ]{4}...\0)", after, re.DOTALL)
    return len(after) == _LONGEST_TAG and not is_chunk and any(after)


def is_plain_ogg(file: BufferedReader) -> bool:
    """Whether it is one Vorbis or Opus stream. Of several, libsndfile would read only the first."""
    head = file.read(64)
    file.seek(max(os.fstat(file.fileno()).st_size - _LARGEST_OGG_PAGE, 0))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    segments = page[26] if len(page) > 26 else 0
    if len(page) < 27 + segments + sum(page[27 : 27 + segments]) or not page[5] & _END_OF_STREAM:
        raise InputError("is cut short, with no last page; copy it again or remove it")
    return head[14:18] == page[14:18] and (b"vorbis" in head or b"OpusHead" in head)

"""Noticing that a file is cut short, which libsndfile would read as a shorter recording."""

import os
import re
import struct
from io import BufferedReader

from asc_keras.common.errors import InputError

# For each kind of file that is made of chunks: its byte order, and the name of the chunk that holds the samples.
_CHUNKED = {b"RIFF": ("<", b"data"), b"RF64": ("<", b"data"), b"RIFX": (">", b"data"), b"FORM": (">", b"SSND")}
# A program that streams a WAV cannot know its size, and writes a placeholder near 2 or 4 GiB.
_PLACEHOLDER_SIZES = (range(0x7EFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))
_WRITE_BUFFER_BYTES = 4096
_LONGEST_TAG_BYTES = 1024

_LARGEST_OGG_PAGE_BYTES = 65307
_OGG_HEADER_BYTES = 27
_OGG_SERIAL_NUMBER = slice(14, 18)
_OGG_END_OF_STREAM = 4


def cut_short(found: str) -> InputError:
    """Return the error for a file whose end is missing."""
    return InputError(f"is cut short, with {found}; copy it again, or save what is left of it from an audio editor")


def seek_samples(file: BufferedReader) -> bool:
    """Move to the samples of a WAV or AIFF file.

    Returns:
        False for any other file, and for one whose header does not say where its samples end.

    Raises:
        InputError: If it holds clearly fewer samples than its header states.
    """
    magic = file.read(12)[:4]
    if magic not in _CHUNKED:
        return False
    byte_order, samples_chunk = _CHUNKED[magic]
    long_size = None
    while len(chunk_header := file.read(8)) == 8:
        name, size = struct.unpack(f"{byte_order}4sI", chunk_header)
        if name == b"ds64":  # RF64 keeps its sizes here.
            long_size = int.from_bytes(file.peek(16)[8:16], "little")
        if name == samples_chunk:
            size = long_size or size
            _check_size(file, size)
            if magic == b"RIFF" and _has_samples_beyond(file, size):
                return False
            return size > 0
        file.seek(size + size % 2, os.SEEK_CUR)
    return False


def is_plain_ogg(file: BufferedReader) -> bool:
    """Return whether an Ogg file is one Vorbis or Opus stream. Of several, libsndfile would read only the first.

    Raises:
        InputError: If its last page is missing or incomplete.
    """
    first_page = file.read(64)
    file.seek(max(_size_without_zeros(file) - _LARGEST_OGG_PAGE_BYTES, 0))
    tail = file.read(2 * _LARGEST_OGG_PAGE_BYTES)  # The last page may itself end in zeros.
    last_page = tail[tail.rfind(b"OggS\0") :]
    if not _ends_ogg_stream(last_page):
        raise cut_short("no last page")
    is_one_stream = first_page[_OGG_SERIAL_NUMBER] == last_page[_OGG_SERIAL_NUMBER]
    return is_one_stream and (b"vorbis" in first_page or b"OpusHead" in first_page)


def _check_size(file: BufferedReader, stated: int) -> None:
    if any(stated in sizes for sizes in _PLACEHOLDER_SIZES):
        return
    header_bytes = file.tell()
    present = _size_of(file) - header_bytes
    # Some recorders count the header among the samples, and some count a last buffer that they never wrote.
    allowed = header_bytes + min(_WRITE_BUFFER_BYTES, stated // 100)
    if stated - present > allowed:
        raise cut_short(f"{present:,} of {stated:,} bytes")


def _has_samples_beyond(file: BufferedReader, stated: int) -> bool:
    """Return whether samples follow a WAV's stated end, as when its recorder stopped before updating the header."""
    start = file.tell()
    file.seek(stated + stated % 2, os.SEEK_CUR)
    beyond = file.read(_LONGEST_TAG_BYTES)
    file.seek(start)
    is_chunk = re.match(rb"\0?(ID3|APETAGEX|[\w ]{4}...\0)", beyond, re.DOTALL)
    return len(beyond) == _LONGEST_TAG_BYTES and not is_chunk and any(beyond)


def _ends_ogg_stream(page: bytes) -> bool:
    if len(page) < _OGG_HEADER_BYTES:
        return False
    flags, segment_count = page[5], page[26]
    segment_sizes = page[_OGG_HEADER_BYTES : _OGG_HEADER_BYTES + segment_count]
    is_whole = len(page) >= _OGG_HEADER_BYTES + segment_count + sum(segment_sizes)
    return is_whole and bool(flags & _OGG_END_OF_STREAM)


def _size_without_zeros(file: BufferedReader) -> int:
    """Return where a file's trailing zeros begin. Some recorders reserve far more room than they use."""
    for start in reversed(range(0, _size_of(file), _WRITE_BUFFER_BYTES)):
        file.seek(start)
        if content := file.read(_WRITE_BUFFER_BYTES).rstrip(b"\0"):
            return start + len(content)
    return 0


def _size_of(file: BufferedReader) -> int:
    return os.fstat(file.fileno()).st_size

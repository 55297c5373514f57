"""The file that holds one clip's features: a header, the values frame after frame, and a footer.

Values are 16-bit fixed point over the clip's own range. For log-mels that errs by under 3e-4, where float16 would
err by 8e-3. A front end may ask for float32 instead. The footer says whether the clip is silent, and has a checksum
of that and the header. Version 0.1.0 wrote no footer, so a file without one is valid, but its audio is not checked yet.
"""

import os
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from asc_keras.common.files import atomic_write
from asc_keras.common.parallel import stop_if_cancelled

_HEADER = struct.Struct("<IIdffQ")
_FOOTER = struct.Struct("<?I")
_FIXED_POINT = np.dtype("<u2")
_FLOAT = np.dtype("<f4")
_READ_BINARY = os.O_RDONLY | getattr(os, "O_BINARY", 0)  # Windows would otherwise translate line ends.
_VALUES_AT_ONCE = 2**19  # A long clip is converted and checked in pieces, so that it is never copied whole.


class Header(NamedTuple):
    """What a clip's file says about its values.

    Attributes:
        frames: The number of frames.
        bands: The number of values in a frame.
        seconds: The clip's own length, before any looping.
        lowest: The value of level 0.
        step: The distance between two levels, or 0 if the values are float32.
        checksum: A hash of the stored values. Files that differ only in their tags share it.
        is_silent: Whether the clip's audio is silent, or None if the file has no footer.
    """

    frames: int
    bands: int
    seconds: float
    lowest: float
    step: float
    checksum: int
    is_silent: bool | None = None

    @property
    def dtype(self) -> np.dtype:
        return _FLOAT if self.step == 0 else _FIXED_POINT

    @property
    def file_bytes(self) -> int:
        footer_bytes = 0 if self.is_silent is None else _FOOTER.size
        return self.offset_of(self.frames) + footer_bytes

    def offset_of(self, frame: int) -> int:
        return _HEADER.size + frame * self.bands * self.dtype.itemsize

    def packed(self) -> bytes:
        return _HEADER.pack(self.frames, self.bands, self.seconds, self.lowest, self.step, self.checksum)

    def packed_footer(self) -> bytes:
        return _FOOTER.pack(self.is_silent, _footer_checksum(self.packed(), self.is_silent))


def _footer_checksum(packed_header: bytes, is_silent: bool | None) -> int:
    silence_flag = b"\1" if is_silent else b"\0"
    return zlib.crc32(packed_header + silence_flag)


def stored_dtype(*, exact: bool) -> np.dtype:
    """Return the type of the values on disk."""
    return _FLOAT if exact else _FIXED_POINT


def write(path: str, values: np.ndarray, seconds: float, *, is_silent: bool, exact: bool) -> Header:
    """Write finite `(frames, bands)` values, as float32 if `exact`, and return the file's header."""
    lowest = values.min()
    step = np.float32((values.max() - lowest) / np.iinfo(_FIXED_POINT).max)
    if exact:
        step = np.float32(0)
    elif step == 0:
        step = np.float32(1)

    frames, bands = values.shape
    frames_at_once = max(_VALUES_AT_ONCE // bands, 1)
    checksum = xxhash.xxh3_64()
    with atomic_write(Path(path), durable=False) as temporary, temporary.open("wb") as file:
        file.seek(_HEADER.size)
        for start in range(0, frames, frames_at_once):
            stop_if_cancelled()
            piece = values[start : start + frames_at_once]
            if not exact:
                piece = (piece - lowest) / step
                np.rint(piece, out=piece)
            data = piece.astype(stored_dtype(exact=exact), order="C").data
            checksum.update(data)
            file.write(data)
        header = Header(frames, bands, seconds, float(np.float32(lowest)), float(step), checksum.intdigest(), is_silent)
        file.write(header.packed_footer())
        file.seek(0)
        file.write(header.packed())
    return header


def add_footer(path: str, header: Header) -> None:
    """Record `header.is_silent` in a file that has no footer."""
    with open(path, "rb+") as file:
        file.seek(header.offset_of(header.frames))
        file.write(header.packed_footer())


def read_header(path: str) -> Header | None:
    """Return a file's header, or None if it is missing or its size, header or footer is wrong. No value is read."""
    try:
        descriptor = os.open(path, _READ_BINARY)  # This runs for every clip at start-up, and `open` is slower.
    except FileNotFoundError:
        return None
    try:
        packed_header = os.read(descriptor, _HEADER.size)
        if len(packed_header) < _HEADER.size:
            return None
        footer_offset = os.lseek(descriptor, -_FOOTER.size, os.SEEK_END)
        is_silent, footer_checksum = _FOOTER.unpack(os.read(descriptor, _FOOTER.size))
    finally:
        os.close(descriptor)

    header = Header._make([*_HEADER.unpack(packed_header), is_silent])
    end_of_values = header.offset_of(header.frames)
    if end_of_values == footer_offset and footer_checksum == _footer_checksum(packed_header, is_silent):
        return header
    if end_of_values == footer_offset + _FOOTER.size and header.frames:  # It has no footer.
        return header._replace(is_silent=None)
    return None


def has_intact_values(path: str, header: Header) -> bool:
    """Read all of a file's values, and return whether they have the header's checksum."""
    checksum = xxhash.xxh3_64()
    value_bytes = header.offset_of(header.frames) - _HEADER.size
    try:
        with open(path, "rb") as file:
            file.seek(_HEADER.size)
            for start in range(0, value_bytes, _VALUES_AT_ONCE):
                stop_if_cancelled()
                checksum.update(file.read(min(_VALUES_AT_ONCE, value_bytes - start)))
    except FileNotFoundError:
        return False
    return checksum.intdigest() == header.checksum


def read_frames(path: str, header: Header, start: int, stop: int) -> np.ndarray | None:
    """Return the frames from `start` to `stop` as float32 `(frames, bands)`, or None if the file lacks them."""
    count = max(stop - start, 0) * header.bands
    try:
        stored = np.fromfile(path, header.dtype, count, offset=header.offset_of(start))
    except FileNotFoundError:
        return None
    if len(stored) < count:
        return None
    stored = stored.reshape(-1, header.bands)
    if header.dtype == _FLOAT:
        return stored
    values = stored * np.float32(header.step)
    values += np.float32(header.lowest)
    return values

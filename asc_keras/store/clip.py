"""One recording's features in one file: a header, then 16-bit fixed point, frame after frame."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import atomic_write

BYTES_PER_VALUE = 2

_HEADER = struct.Struct("<IIdffQ")  # frames, bands, seconds, lowest value, step, checksum
_CODE = np.dtype("<u2")


@dataclass(frozen=True, slots=True)
class StoredClip:
    """Slices like a float32 `(frames, bands)` array, but reads only the span asked for.

    The 65,536 levels span the clip's own range. For log-mels that errs by under 3e-4, where float16
    would err by 8e-3. The checksum is the levels', so it is shared by files that differ only in their tags.
    """

    path: str
    frames: int
    bands: int
    seconds: float
    lowest: float
    step: float
    checksum: int

    @classmethod
    def write(cls, path: Path, values: np.ndarray, seconds: float) -> Self:
        lowest = values.min()
        step = np.float32((values.max() - lowest) / np.iinfo(_CODE).max or 1)
        codes = np.rint((values - lowest) / step).astype(_CODE).tobytes()
        header = _HEADER.pack(*values.shape, seconds, lowest, step, xxhash.xxh3_64_intdigest(codes))
        with atomic_write(path, durable=False) as temporary:
            temporary.write_bytes(header + codes)
        return cls(str(path), *_HEADER.unpack(header))

    @classmethod
    def open(cls, path: str) -> Self | None:
        """The clip at `path`, or None where there is no whole one."""
        try:
            with open(path, "rb", buffering=0) as file:
                clip = cls(path, *_HEADER.unpack(file.read(_HEADER.size)))
                size = file.seek(0, os.SEEK_END)
        except (FileNotFoundError, struct.error):
            return None
        return clip if size == clip.file_bytes else None

    @property
    def audio_hash(self) -> str:
        """The hash of the recording's content, after which the file is named."""
        return self.path.rpartition(os.sep)[2]

    @property
    def file_bytes(self) -> int:
        return self._offset(self.frames)

    def __len__(self) -> int:
        return self.frames

    def __getitem__(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self.frames)
        try:
            codes = np.fromfile(self.path, _CODE, (stop - start) * self.bands, offset=self._offset(start))
        except FileNotFoundError:
            raise InputError(f"{self.path}: was removed from the cache while in use; run again") from None
        return codes.reshape(-1, self.bands) * np.float32(self.step) + np.float32(self.lowest)

    def _offset(self, frame: int) -> int:
        return _HEADER.size + frame * self.bands * _CODE.itemsize

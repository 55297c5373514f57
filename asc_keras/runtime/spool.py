"""An array that grows at its end, and moves to a temporary file once it is large.

The windows that cover a recording are spread evenly over it, so none is known before the recording has ended. Its
frames wait in a spool until then, which keeps memory flat however long it is.
"""

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from asc_keras.common.errors import InputError

_MOST_BYTES_IN_MEMORY = 32 * 2**20
_ROWS_PER_BLOCK = 2**19


class Spool:
    """Samples or frames along time, read by slices as an array is. Once it is filled, threads may share it."""

    def __init__(self, parts: Iterable[np.ndarray] = ()) -> None:
        self._length = 0
        self._no_rows = np.empty(0, np.float32)  # Keeps the type and the shape of a row.
        self._parts: list[np.ndarray] = []
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        for part in parts:
            self.append(part)

    def append(self, part: np.ndarray) -> None:
        """Add rows at the end. The caller must not change them afterwards."""
        if not len(part):
            return
        if not self._length:
            self._no_rows = part[:0].copy()
        self._parts.append(part)
        self._length += len(part)
        if self._length * self._row_bytes > _MOST_BYTES_IN_MEMORY:
            self._move_parts_to_file()

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Yield the rows from `start` up to `stop`, some seconds of samples at a time."""
        if stop is None:
            stop = self._length
        for first in range(start, stop, _ROWS_PER_BLOCK):
            yield self[first : min(first + _ROWS_PER_BLOCK, stop)]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice) -> np.ndarray:
        with self._lock:
            if self._file is not None:
                return self._read(self._file, span)
            if len(self._parts) != 1:
                self._parts = [np.concatenate([self._no_rows, *self._parts])]
            return self._parts[0][span]

    @property
    def _row_bytes(self) -> int:
        return self._no_rows.itemsize * math.prod(self._no_rows.shape[1:])

    def _move_parts_to_file(self) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the spool)
                weakref.finalize(self, self._file.close)
            self._file.seek(0, os.SEEK_END)
            for part in self._parts:
                self._file.write(np.ascontiguousarray(part, self._no_rows.dtype).data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"a long recording needs room in the temporary folder ({error.strerror}); make some, or set TMPDIR"
            ) from None
        self._parts.clear()

    def _read(self, file: IO[bytes], span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self._length)
        file.seek(start * self._row_bytes)
        content = file.read(max(stop - start, 0) * self._row_bytes)
        return np.frombuffer(content, self._no_rows.dtype).reshape(-1, *self._no_rows.shape[1:]).copy()

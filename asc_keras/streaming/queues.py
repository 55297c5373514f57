"""The rows that a stream keeps from one chunk to the next.

The newest rows depend on frames that have not come yet. They are computed as if the sound ended now, with the padding
that the windowed model has at the end of its window, and are computed again once those frames are there. So an answer
never waits for later sound. Rows that can no longer change are called settled.

Rows are handed on as plain bytes. A stream moves many small runs of them, for which NumPy is several times slower.
"""

import math

import numpy as np

from asc_keras.streaming.model import Rows, Tap

NewRows = tuple[memoryview, int]
"""The bytes of the rows that follow those settled so far, and how many of these rows are now settled too."""

_NO_ROWS = memoryview(b"")


def bytes_of(values: np.ndarray) -> memoryview:
    """Return the memory of a contiguous array, without a copy."""
    return values.data.cast("B") if values.size else _NO_ROWS


class Queue:
    """The rows of a tap. New rows are not copied. All positions and lengths within it are in bytes."""

    def __init__(self, tap: Tap) -> None:
        self.source = tap.source
        self._row_bytes = tap.row_bytes
        self._span = tap.span * tap.row_bytes
        self._stride = tap.stride * tap.row_bytes
        row_of_padding = np.full(tap.shape, tap.fill, tap.dtype).tobytes()
        self._held = row_of_padding * max(tap.padding_before, 0)
        self._new = _NO_ROWS
        self._padding = row_of_padding * max(tap.padding_after, 0)
        self._added_at_end = tap.padding_after * tap.row_bytes  # It is negative if the model crops its last rows.
        self._to_skip = max(-tap.padding_before, 0) * tap.row_bytes
        self._settled = 0

    def add(self, values: memoryview, settled_rows: int) -> tuple[int, int]:
        """Append new rows. Return how many rows of output are thereby settled, and how many can be computed."""
        settled = settled_rows * self._row_bytes
        if self._to_skip:
            values = values[self._to_skip :]
            skipped = min(self._to_skip, settled)
            self._to_skip -= skipped
            settled -= skipped
        self._new = values
        self._settled = len(self._held) + settled
        padded = len(self._held) + len(values) + self._added_at_end
        return (self._settled - self._span) // self._stride + 1, (padded - self._span) // self._stride + 1

    def write_to(self, buffer: memoryview, first_output_row: int) -> None:
        """Fill the stage's input for the call that begins with this row of output, as far as there are rows."""
        room = len(buffer)
        start = -first_output_row * self._stride
        for part in (self._held, self._new, self._padding):
            end = start + len(part)
            if start >= 0 and end <= room:
                buffer[start:end] = part
            elif start < room and end > 0:
                buffer[max(start, 0) : end] = part[max(-start, 0) : room - start]
            start = end

    def drop(self, output_rows: int) -> None:
        """Forget what only these first rows of output needed, and the rows that are not settled."""
        used = output_rows * self._stride
        held = len(self._held)
        if used >= self._settled:
            self._to_skip += used - self._settled
            self._held = b""
        elif used >= held:
            self._held = self._new[used - held : self._settled - held].tobytes()
        else:
            self._held = self._held[used:] + self._new[: self._settled - held]
        self._new = _NO_ROWS


class History:
    """The rows of the last `frames`, for the pools that read them."""

    def __init__(self, rows: Rows, frames: int) -> None:
        self._frames_per_row = rows.frames_per_row
        self._frames_before = max(rows.frames_before, 0)
        self._most_rows = math.ceil((frames + self._frames_before) / rows.frames_per_row) + 1
        self._row_bytes = rows.row_bytes
        self._buffer = np.empty((0, math.prod(rows.shape)), rows.dtype)
        self._bytes = memoryview(bytearray())  # Those of the buffer.
        self._first_row = 0
        self._settled = 0
        self._count = 0

    def add(self, values: memoryview, settled: int) -> None:
        """Append new rows in place of those that were not settled."""
        new_rows = len(values) // self._row_bytes
        if self._settled + new_rows > len(self._buffer):
            self._make_room(new_rows)
        start = self._settled * self._row_bytes
        self._bytes[start : start + len(values)] = values
        self._count = self._settled + new_rows
        self._settled += settled

    def _make_room(self, new_rows: int) -> None:
        """Drop the rows that are too old. Room is left for many more, so that rows are seldom moved."""
        kept = min(self._settled, self._most_rows)
        buffer = np.empty((2 * self._most_rows + new_rows, self._buffer.shape[1]), self._buffer.dtype)
        buffer[:kept] = self._buffer[self._settled - kept : self._settled]
        self._buffer, self._bytes = buffer, bytes_of(buffer)
        self._first_row += self._settled - kept
        self._settled = kept

    def window(self, first_frame: int, rows: int) -> np.ndarray:
        """Return up to so many rows from this frame on, without the first if they mostly hear earlier sound."""
        start = self._row_nearest_to(first_frame)
        if start < 0 or not self._count:
            raise ValueError(f"the stream does not hold a window that starts at frame {first_frame}")
        stop = min(start + rows, self._count)
        if first_frame > 0:
            start = self._row_nearest_to(first_frame + self._frames_before // 2)
        return self._buffer[min(start, stop - 1) : stop]

    def _row_nearest_to(self, frame: int) -> int:
        return (frame + self._frames_per_row // 2) // self._frames_per_row - self._first_row

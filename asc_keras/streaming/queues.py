"""The rows that a stream keeps from one chunk to the next, as arrays of `(rows, values)`.

The newest rows depend on frames that have not come yet. They are computed as if the sound ended now, with the padding
that the windowed model has at the end of its window, and are computed again once those frames are there. So an answer
never waits for later sound. Rows that can no longer change are called settled.
"""

import math

import numpy as np

from asc_keras.streaming.model import Rows, Tap

NewRows = tuple[np.ndarray, int]
"""The rows that follow those settled so far, and how many of them are now settled too."""


def filled(rows: Rows, count: int, value: float = 0) -> np.ndarray:
    """Return so many rows that hold one value."""
    return np.full((count, math.prod(rows.shape)), value, rows.dtype)


class Queue:
    """The rows of a tap, for a stage that makes `rows_per_call` rows in each call. New rows are not copied."""

    def __init__(self, tap: Tap, rows_per_call: int) -> None:
        self.tap = tap
        self._rows_read = tap.rows_needed(rows_per_call)
        self._held = filled(tap, max(tap.padding_before, 0), tap.fill)
        self._no_rows = filled(tap, 0)
        self._new = self._no_rows
        self._padding = filled(tap, max(tap.padding_after, 0), tap.fill)
        self._settled = 0
        self._rows_to_skip = max(-tap.padding_before, 0)

    def add(self, values: np.ndarray, settled: int) -> tuple[int, int]:
        """Append new rows. Return how many rows of output are thereby settled, and how many can be computed."""
        tap = self.tap
        if self._rows_to_skip:
            values = values[self._rows_to_skip :]
            skipped = min(self._rows_to_skip, settled)
            self._rows_to_skip -= skipped
            settled -= skipped
        self._new = values
        self._settled = len(self._held) + settled
        padded = len(self._held) + len(values) + tap.padding_after
        return (self._settled - tap.span) // tap.stride + 1, (padded - tap.span) // tap.stride + 1

    def write_to(self, buffer: np.ndarray, first_output_row: int) -> None:
        """Fill the stage's input for the call that begins with this row of output, as far as there are rows."""
        rows = buffer.reshape(self._rows_read, -1)
        start = first_output_row * self.tap.stride
        written = 0
        for part in self._rows_between(start, start + self._rows_read):
            rows[written : written + len(part)] = part
            written += len(part)

    def drop(self, output_rows: int) -> None:
        """Forget what only these first rows of output needed, and the rows that are not settled."""
        used = output_rows * self.tap.stride
        held = len(self._held)
        if used >= self._settled:
            self._rows_to_skip += used - self._settled
            self._held = self._no_rows
        elif used >= held:
            self._held = self._new[used - held : self._settled - held].copy()
        else:
            self._held = np.concatenate(self._rows_between(used, self._settled))
        self._new = self._no_rows

    def _rows_between(self, start: int, stop: int) -> list[np.ndarray]:
        all_parts = [self._held, self._new, self._padding]
        if start == 0 and stop >= len(self._held) + len(self._new) + len(self._padding):
            return all_parts
        parts = []
        for part in all_parts:
            if start < len(part) and stop > 0:
                parts.append(part[max(start, 0) : stop])
            start -= len(part)
            stop -= len(part)
        return parts


class History:
    """The rows of the last `frames`, for the pools that read them."""

    def __init__(self, rows: Rows, frames: int) -> None:
        self._frames_per_row = rows.frames_per_row
        self._frames_before = max(rows.frames_before, 0)
        self._most_rows = math.ceil((frames + self._frames_before) / rows.frames_per_row) + 1
        self._rows = rows
        self._buffer = filled(rows, 0)
        self._values = self._buffer  # The part of the buffer that is in use.
        self._first_row = 0
        self._settled = 0

    def add(self, values: np.ndarray, settled: int) -> None:
        """Append new rows in place of those that were not settled."""
        if self._settled + len(values) > len(self._buffer):
            self._make_room(len(values))
        self._values = self._buffer[: self._settled + len(values)]
        self._values[self._settled :] = values
        self._settled += settled

    def _make_room(self, new_rows: int) -> None:
        """Drop the rows that are too old. Room is left for many more, so that rows are seldom moved."""
        kept = min(self._settled, self._most_rows)
        buffer = filled(self._rows, 2 * self._most_rows + new_rows)
        buffer[:kept] = self._values[self._settled - kept : self._settled]
        self._buffer = buffer
        self._first_row += self._settled - kept
        self._settled = kept

    def window(self, first_frame: int, rows: int) -> np.ndarray:
        """Return up to so many rows from this frame on, without the first if they mostly hear earlier sound."""
        start = self._row_nearest_to(first_frame)
        if start < 0 or not len(self._values):
            raise ValueError(f"the stream does not hold a window that starts at frame {first_frame}")
        stop = min(start + rows, len(self._values))
        if first_frame > 0:
            start = self._row_nearest_to(first_frame + self._frames_before // 2)
        return self._values[min(start, stop - 1) : stop]

    def _row_nearest_to(self, frame: int) -> int:
        return (frame + self._frames_per_row // 2) // self._frames_per_row - self._first_row

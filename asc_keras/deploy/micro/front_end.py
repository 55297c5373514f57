"""The log-mel front end as the generated C computes it: its tables, and when its frames are complete."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from asc_keras.common.errors import InputError
from asc_keras.features import FrontEnd, LogMel

FULL_SCALE = 32768

_COUNTER_BYTES = 16


@dataclass(frozen=True)
class FrontEndInC:
    """What the C front end needs to know of a `LogMel`. Get one from `of`.

    A stream has no sound before its first sample, so the frames that Python completes by padding are skipped.
    """

    spec: LogMel

    @classmethod
    def of(cls, front_end: FrontEnd) -> Self:
        """Return the C form of a front end.

        Raises:
            InputError: If it has none.
        """
        spec = front_end.as_plain_log_mel()
        if spec is None:
            name = type(front_end).__name__
            raise InputError(f"the front end {name} has no form in C; train with features.name: log_mel")
        if spec.fft_samples.bit_count() != 1:
            raise InputError(f"features.fft_samples is {spec.fft_samples}; train with a power of two, as C's FFT needs")
        if spec.scaling == "peak":
            raise InputError("features.scaling is peak, which a stream cannot know ahead; train with fixed or standard")
        if spec.bank().nnz == 0:
            raise InputError("every mel band is empty; train with fewer features.bands or more features.fft_samples")
        return cls(spec)

    @property
    def window(self) -> np.ndarray:
        """The window without the zeros around it, scaled for 16-bit samples."""
        return self.spec.taper()[self._zeros_before_window :][: self._window_samples] / FULL_SCALE

    @property
    def cosines(self) -> np.ndarray:
        """The FFT's cosines over a quarter of a turn, with both ends."""
        return np.sin(np.linspace(np.pi / 2, 0, self.spec.fft_samples // 4 + 1))  # This ends on an exact zero.

    @property
    def first_bins(self) -> list[int]:
        """The lowest FFT bin of each band."""
        return [first for first, _ in self._bands]

    @property
    def bin_counts(self) -> list[int]:
        """How many bins each band sums."""
        return [len(weights) for _, weights in self._bands]

    @property
    def bin_weights(self) -> np.ndarray:
        """The weights of all the bands' bins, one band after another."""
        return np.concatenate([weights for _, weights in self._bands])

    @property
    def scaling(self) -> tuple[np.ndarray, np.ndarray] | None:
        """What is subtracted from each band and what it is then divided by, or None if it stays as it is."""
        if self.spec.scaling == "standard" and self.spec.band_means:
            return np.array(self.spec.band_means), np.array(self.spec.band_deviations)
        if self.spec.scaling == "fixed":
            return np.full(self.spec.bands, -4.5), np.full(self.spec.bands, 5.0)
        return None

    @property
    def row_shape(self) -> tuple[int, int]:
        """The `(bands, channels)` of one frame's features."""
        return self.spec.bands, 3 if self.spec.deltas else 1

    @property
    def frame_samples(self) -> int:
        """How many samples one frame is computed from."""
        return self._window_samples + 1 if self.spec.pre_emphasis else self._window_samples

    @property
    def skipped_frames(self) -> int:
        """How many of Python's frames begin before the first sample."""
        return math.ceil(self._samples_before_centre / self.spec.hop_samples)

    @property
    def first_frame_end(self) -> int:
        """How many samples complete the first frame that is not skipped."""
        return self.skipped_frames * self.spec.hop_samples - self._samples_before_centre + self.frame_samples

    @property
    def state_bytes(self) -> int:
        """The size of the C struct `asc_front_end`, at most."""
        frames_for_deltas = self.spec.context_frames + 1 if self.spec.deltas else 0
        return 2 * self.frame_samples + 4 * self.spec.bands * frames_for_deltas + _COUNTER_BYTES

    @property
    def work_bytes(self) -> int:
        """The room that the FFT needs while it runs."""
        return 4 * (self.spec.fft_samples + 2)

    def samples_for(self, rows: int) -> int:
        """Return how many samples complete so many rows of features."""
        return self.first_frame_end + (rows - 1 + self.spec.context_frames) * self.spec.hop_samples

    def rows_in(self, samples: int) -> int:
        """Return how many rows of features so many samples complete."""
        return max((samples - self.samples_for(1)) // self.spec.hop_samples + 1, 0)

    def features(self, samples: np.ndarray) -> np.ndarray:
        """Return what the C gives for int16 `(samples,)`, as float32 `(rows, bands, channels)`. Python computes it."""
        frames = self.spec.extract(samples.astype(np.float32) / FULL_SCALE)
        return self.rows_of(frames[self.skipped_frames :])[: self.rows_in(len(samples))]

    def rows_of(self, frames: np.ndarray) -> np.ndarray:
        """Return float32 `(rows, bands, channels)` for the `(frames, bands)` that Python's front end extracted."""
        return np.ascontiguousarray(self.spec.finish(frames).swapaxes(0, 1), np.float32)

    @property
    def _window_samples(self) -> int:
        return self.spec.window_samples or self.spec.fft_samples

    @property
    def _zeros_before_window(self) -> int:
        return (self.spec.fft_samples - self._window_samples) // 2

    @property
    def _samples_before_centre(self) -> int:
        return self.spec.fft_samples // 2 - self._zeros_before_window

    @cached_property
    def _bands(self) -> list[tuple[int, np.ndarray]]:
        """Each band's first bin and its weights."""
        bands = []
        for weights in self.spec.bank().toarray():
            first = int(np.argmax(weights > 0))
            bands.append((first, np.trim_zeros(weights)))
        return bands

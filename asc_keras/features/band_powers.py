"""Log-mel frames seen as the power in each band, where a filter is a product and a mixture is a sum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class BandPowers:
    """What an augmentation needs to know to change the sound behind a front end's frames.

    Attributes:
        from_frames: Turns frames `(..., frames, bands)` into powers of the same shape.
        to_frames: The inverse of `from_frames`.
        sample_rate_hz: The rate of the sound.
        hop_samples: The distance from one frame to the next.
        bank: Each band's weight for each bin of the FFT, `(bands, bins)`.
        taper: The window of one frame, `(fft_samples,)`.
        channels: With more than one, the last axis of the powers holds each band's channels side by side.
    """

    from_frames: Callable[[np.ndarray], np.ndarray]
    to_frames: Callable[[np.ndarray], np.ndarray]
    sample_rate_hz: int
    hop_samples: float
    bank: csr_array
    taper: np.ndarray
    channels: int = 1

    @cached_property
    def centres_hz(self) -> np.ndarray:
        """Each band's centre frequency, float32 `(bands,)`."""
        bins_hz = np.fft.rfftfreq(len(self.taper), 1 / self.sample_rate_hz)
        return self._band_means(bins_hz).clip(min=1)

    def gains_of(self, response: np.ndarray) -> np.ndarray:
        """Return an impulse response's gain in power for each band, float32 `(bands,)`."""
        fft_samples = len(self.taper)
        # A frame sees the response's autocorrelation, tapered by that of its own window.
        lags = _autocorrelation(response, fft_samples) * _autocorrelation(self.taper, fft_samples)
        power = 2 * np.fft.rfft(lags).real - lags[0]
        return self._band_means(power.clip(min=0) / np.square(self.taper).sum())

    def _band_means(self, by_bin: np.ndarray) -> np.ndarray:
        means = self.bank @ by_bin / self.bank.sum(axis=1).clip(min=1e-12)
        return np.repeat(means.astype(np.float32), self.channels)


def _autocorrelation(samples: np.ndarray, lags: int) -> np.ndarray:
    size = 2 * max(len(samples), lags)
    spectrum = np.fft.rfft(samples.astype(float), size)
    return np.fft.irfft(np.abs(spectrum) ** 2)[:lags]

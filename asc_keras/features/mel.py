"""Triangular mel filter banks. The tests hold them to librosa's, whose import alone takes seconds."""

from functools import cache
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

MelScale = Literal["htk", "slaney"]
MelNorm = Literal["none", "slaney"]
Triangles = Literal["hz", "mel"]

_SLANEY_LOG_STEP = np.log(6.4) / 27


@cache
def mel_bank(
    *,
    sample_rate_hz: int,
    fft_samples: int,
    bands: int,
    fmin_hz: float,
    fmax_hz: float,
    scale: MelScale,
    norm: MelNorm,
    triangles: Triangles = "hz",
) -> csr_array:
    """Build a mel filter bank.

    Args:
        sample_rate_hz, fft_samples: The rate of the sound, and the length of the FFT.
        bands: The number of triangles.
        fmin_hz, fmax_hz: The lower edge of the first triangle, and the upper edge of the last.
        scale: The formula of the mel scale.
        norm: `slaney` gives each triangle the same area, and `none` a peak of 1.
        triangles: Whether a triangle's sides are straight in Hz or in mel.

    Returns:
        Float32 weights `(bands, fft_samples // 2 + 1)`. They are sparse, since a bin feeds at most two bands.
    """
    edges_mel = np.linspace(_to_mel(fmin_hz, scale), _to_mel(fmax_hz, scale), bands + 2)[:, None]
    edges_hz = _to_hz(edges_mel, scale)
    bins_hz = np.fft.rfftfreq(fft_samples, 1 / sample_rate_hz)
    if triangles == "hz":
        edges, bins = edges_hz, bins_hz
    else:
        edges, bins = edges_mel, np.array([_to_mel(hz, scale) for hz in bins_hz])
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    rising = (bins - low) / (centre - low)
    falling = (high - bins) / (high - centre)
    weights = np.minimum(rising, falling).clip(min=0)
    if norm == "slaney":
        weights *= 2 / (edges_hz[2:] - edges_hz[:-2])
    return csr_array(weights.astype(np.float32))


def check_band_edges(fmin_hz: float, fmax_hz: float, sample_rate_hz: int) -> None:
    """Raise a `ValueError`, as a validator of settings does, unless bands can lie between these frequencies."""
    nyquist_hz = sample_rate_hz / 2
    if fmax_hz > nyquist_hz:
        raise ValueError(f"fmax_hz is {fmax_hz:g}, above half the sample rate; use at most {nyquist_hz:g}")
    if fmin_hz >= fmax_hz:
        raise ValueError(f"fmin_hz is {fmin_hz:g}; use less than {fmax_hz:g}")


def _to_mel(hz: float, scale: MelScale) -> float:
    if scale == "htk":
        return 2595 * np.log10(1 + hz / 700)
    return 3 * hz / 200 if hz < 1000 else 15 + np.log(hz / 1000) / _SLANEY_LOG_STEP


def _to_hz(mel: np.ndarray, scale: MelScale) -> np.ndarray:
    if scale == "htk":
        return 700 * (10 ** (mel / 2595) - 1)
    return np.where(mel < 15, 200 * mel / 3, 1000 * np.exp((mel - 15) * _SLANEY_LOG_STEP))

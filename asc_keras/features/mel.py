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
    edges_mel = _edges_mel(bands, fmin_hz, fmax_hz, scale)[:, None]
    edges, bins = _on_one_axis(edges_mel, np.fft.rfftfreq(fft_samples, 1 / sample_rate_hz), scale, triangles)
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    rising = (bins - low) / (centre - low)
    falling = (high - bins) / (high - centre)
    weights = np.minimum(rising, falling).clip(min=0)
    if norm == "slaney":
        edges_hz = _to_hz(edges_mel, scale)
        weights *= 2 / (edges_hz[2:] - edges_hz[:-2])
    return csr_array(weights.astype(np.float32))


def band_positions(
    bins_hz: np.ndarray, *, bands: int, fmin_hz: float, fmax_hz: float, scale: MelScale, triangles: Triangles
) -> np.ndarray:
    """Return where each of these frequencies lies among the triangles of `mel_bank`, whose arguments these are.

    At 2.25, a frequency has 0.75 of the peak weight of band 2, and 0.25 of that of band 3. One that is below all
    bands lies at -1, and one above them at `bands`.
    """
    edges, bins = _on_one_axis(_edges_mel(bands, fmin_hz, fmax_hz, scale), bins_hz, scale, triangles)
    return np.interp(bins, edges, np.arange(-1, bands + 1))


def check_band_edges(fmin_hz: float, fmax_hz: float, sample_rate_hz: int) -> None:
    """Raise a `ValueError`, as a validator of settings does, unless bands can lie between these frequencies."""
    nyquist_hz = sample_rate_hz / 2
    if fmax_hz > nyquist_hz:
        raise ValueError(f"fmax_hz is {fmax_hz:g}, above half the sample rate; use at most {nyquist_hz:g}")
    if fmin_hz >= fmax_hz:
        raise ValueError(f"fmin_hz is {fmin_hz:g}; use less than {fmax_hz:g}")


def _edges_mel(bands: int, fmin_hz: float, fmax_hz: float, scale: MelScale) -> np.ndarray:
    return np.linspace(_to_mel(fmin_hz, scale), _to_mel(fmax_hz, scale), bands + 2)


def _on_one_axis(
    edges_mel: np.ndarray, bins_hz: np.ndarray, scale: MelScale, triangles: Triangles
) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges and the bins in the unit in which the triangles' sides are straight."""
    if triangles == "hz":
        return _to_hz(edges_mel, scale), bins_hz
    return edges_mel, np.array([_to_mel(hz, scale) for hz in bins_hz])


def _to_mel(hz: float, scale: MelScale) -> float:
    if scale == "htk":
        return 2595 * np.log10(1 + hz / 700)
    return 3 * hz / 200 if hz < 1000 else 15 + np.log(hz / 1000) / _SLANEY_LOG_STEP


def _to_hz(mel: np.ndarray, scale: MelScale) -> np.ndarray:
    if scale == "htk":
        return 700 * (10 ** (mel / 2595) - 1)
    return np.where(mel < 15, 200 * mel / 3, 1000 * np.exp((mel - 15) * _SLANEY_LOG_STEP))

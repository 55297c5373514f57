"""The short-time spectrum, summed into bands."""

from functools import cache
from typing import Literal

import numpy as np
import scipy.fft
from scipy.sparse import csr_array

from asc_keras.common.memory import keep_small_blocks

Window = Literal["hann", "hamming", "symmetric_hann"]

_BLOCK_SAMPLES = 2**16  # Frames are transformed a block at a time, so that each block stays in the cache.
_BUFFER_VALUES = 256


@cache
def centred_window(kind: Window, window_samples: int, fft_samples: int) -> np.ndarray:
    """Return the window centred among zeros, float32 `(fft_samples,)`. Only `symmetric_hann` is not periodic."""
    points = window_samples if kind == "symmetric_hann" else window_samples + 1
    symmetric = np.hamming(points) if kind == "hamming" else np.hanning(points)
    window = symmetric[:window_samples]
    spare = fft_samples - window_samples
    return np.pad(window, (spare // 2, spare - spare // 2)).astype(np.float32)


def band_spectrum(frames: np.ndarray, window: np.ndarray, bank: csr_array, *, power: Literal[1, 2]) -> np.ndarray:
    """Apply `bank` to each frame's magnitudes (`power` 1) or their squares (2). Return float32 `(frames, bands)`."""
    keep_small_blocks()
    bands = np.empty((len(frames), bank.shape[0]), np.float32)
    block = max(1, _BLOCK_SAMPLES // len(window))
    with np.errstate(over="ignore", invalid="ignore"):  # The caller names the file that overflows.
        # With its usual buffers, NumPy would copy the overlapping frames first. The `with` undoes this setting.
        np.setbufsize(_BUFFER_VALUES)
        for start in range(0, len(frames), block):
            windowed = frames[start : start + block] * window
            by_bin = scipy.fft.rfft(windowed.T, axis=0)  # The bank needs (bins, frames), so the FFT writes that.
            del windowed  # The next array can then take its memory, which is in the cache.
            spectrum = np.abs(by_bin) if power == 1 else _squared_magnitudes(by_bin)
            bands[start : start + block] = (bank @ spectrum).T
    return bands


def _squared_magnitudes(spectrum: np.ndarray) -> np.ndarray:
    """This overwrites `spectrum`."""
    parts = spectrum.ravel().view(np.float32)  # Real and imaginary parts alternate in this view.
    np.square(parts, out=parts)
    return (parts[::2] + parts[1::2]).reshape(spectrum.shape)

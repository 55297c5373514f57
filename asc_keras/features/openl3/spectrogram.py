"""The spectrogram of one second that OpenL3's network takes."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array, eye_array

from asc_keras.features.mel import mel_bank
from asc_keras.features.spectrum import band_spectrum, centred_window
from asc_keras.weights.openl3 import INPUT_SHAPES, InputType

Variant = Literal["legacy", "kapre", "librosa"]

RATE_HZ = 48000
WINDOW_SAMPLES = 48000

_HOP_SAMPLES = 242
_MEL_FFT_SAMPLES = 2048
_LINEAR_FFT_SAMPLES = 512
_RANGE_DB = 80
_PADDING = {"legacy": (982, 982), "kapre": (0, 1964), "librosa": (1024, 1024)}


def spectrogram(window: np.ndarray, input_type: InputType, variant: Variant) -> np.ndarray:
    """Turn up to a second of samples into float32 `(bands, frames, 1)`, from -80 to 0 dB.

    The padding and the reference level belong to each window, so overlapping windows cannot share their frames.
    """
    if input_type == "linear":
        fft_samples, before, after = _LINEAR_FFT_SAMPLES, 0, 0
    else:
        fft_samples = _MEL_FFT_SAMPLES
        before, after = _PADDING[variant]
    window = np.pad(window, (before, WINDOW_SAMPLES - len(window) + after))
    frames = np.lib.stride_tricks.sliding_window_view(window, fft_samples)[::_HOP_SAMPLES]
    taper = centred_window("hann", fft_samples, fft_samples)
    bank = _bank(input_type, variant)
    if variant == "legacy" and input_type != "linear":
        magnitudes = np.sqrt(band_spectrum(frames, taper, bank, power=2))
    else:
        magnitudes = band_spectrum(frames, taper, bank, power=1)
    decibels = 10 * np.log10(np.maximum(magnitudes, 1e-10))
    decibels = np.maximum(decibels - decibels.max(), -_RANGE_DB)
    return decibels.T[..., None]


def _bank(input_type: InputType, variant: Variant) -> csr_array:
    bands = INPUT_SHAPES[input_type][0]
    if input_type == "linear":
        return eye_array(bands, dtype=np.float32, format="csr")
    return mel_bank(
        sample_rate_hz=RATE_HZ,
        fft_samples=_MEL_FFT_SAMPLES,
        bands=bands,
        fmin_hz=0,
        fmax_hz=RATE_HZ / 2,
        scale="htk" if variant == "legacy" else "slaney",
        norm="slaney",
    )

"""One channel, at the rate that a front end asks for."""

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asc_keras.common.errors import InputError


def to_mono(samples: ArrayLike, from_rate: int, to_rate: int) -> np.ndarray:
    """Average the channels and resample (soxr, high quality) to float32 `(samples,)`. The level stays.

    Args:
        samples: Floats in [-1, 1], `(samples,)` or `(samples, channels)`.
    """
    audio = np.asarray(samples)
    if not audio.size:
        raise InputError("holds no samples; remove it")
    if audio.dtype.kind != "f":
        raise InputError(f"the audio is {audio.dtype}; scale it to floats between -1 and 1")
    if audio.ndim not in (1, 2) or (audio.ndim == 2 and audio.shape[1] > max(len(audio), 64)):
        raise InputError(f"the audio has shape {audio.shape}; use (samples,) or (samples, channels)")
    if from_rate <= 0:
        raise InputError(f"the sample rate is {from_rate}; use a positive one")
    first, *others = audio.astype(np.float32, copy=False).reshape(len(audio), -1).T
    mono = sum(others, first) / (1 + len(others)) if others else first  # Faster than a mean over axis 1.
    if not np.isfinite(mono).all():
        raise InputError("holds samples that are not finite; export it again or remove it")
    if from_rate != to_rate:
        mono = soxr.resample(mono, from_rate, to_rate, quality="HQ")
        if not mono.size:
            raise InputError("is shorter than one sample at the model's rate; remove it")
    return mono

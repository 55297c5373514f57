"""The log-mel front end as TFLite operators, for a file that takes a waveform."""

from typing import TYPE_CHECKING

import numpy as np

from asc_keras.features.graph import GraphBuilder
from asc_keras.features.graph.bands import sum_into_bands
from asc_keras.features.graph.fourier import power_spectrum
from asc_keras.features.graph.framing import padded
from asc_keras.features.mel import band_positions
from asc_keras.tflite import Tensor

if TYPE_CHECKING:
    from asc_keras.features.log_mel import LogMel


def log_mel_graph(builder: GraphBuilder, settings: "LogMel", samples: Tensor) -> Tensor:
    """Add the operators that turn `(samples,)` into `(frames, bands)`, as `LogMel.extract` does."""
    if settings.pre_emphasis:
        samples = _emphasized(builder, samples, settings.pre_emphasis)
    samples = padded(builder, samples, settings.fft_samples // 2, settings.padding)
    spectrum = power_spectrum(builder, samples, settings.taper(), settings.hop_samples)
    if settings.power == 1:
        spectrum = spectrum._replace(values=builder.elementwise("SQRT", spectrum.values))
    mel = sum_into_bands(builder, spectrum, settings.bank(), _band_positions(settings))
    log_mel = builder.elementwise("LOG", builder.elementwise("ADD", mel, settings.log_offset))
    return builder.transpose(log_mel, 1, 0)


def _emphasized(builder: GraphBuilder, samples: Tensor, factor: float) -> Tensor:
    (length,) = samples.shape
    earlier = builder.slice(samples, (0, length - 1))
    later = builder.slice(samples, (1, length))
    return builder.elementwise("SUB", later, builder.elementwise("MUL", earlier, factor))


def _band_positions(settings: "LogMel") -> np.ndarray:
    return band_positions(
        np.fft.rfftfreq(settings.fft_samples, 1 / settings.sample_rate_hz),
        bands=settings.bands,
        fmin_hz=settings.fmin_hz,
        fmax_hz=settings.top_hz,
        scale=settings.mel_scale,
        triangles=settings.triangles,
    )

"""Whether samples are silent, and how far up their sound reaches."""

import math

import numpy as np
import scipy.fft

# Digital silence, or the dither of a 16-bit file: two steps either way, which is 84 dB below full scale.
SILENT_RANGE = 4 / 32768

_FFT_SAMPLES = 1024
_FRAMES_MEASURED = 16
_SAMPLES_MEASURED = 2**15
_WINDOW = np.kaiser(_FFT_SAMPLES, 14).astype(np.float32)  # Its leakage is below the noise of a 16-bit file.
# The first FFT bin of each band. The bands are a sixth of an octave wide, and cover the top five octaves.
_BAND_STARTS = np.round(_FFT_SAMPLES / 2 * 2 ** (np.arange(-30, 0) / 6)).astype(int)
_BAND_WIDTHS = np.diff(_BAND_STARTS, append=_FFT_SAMPLES // 2 + 1)
_CLIFF_DB = 30


def is_silent(samples: np.ndarray) -> bool:
    """Return whether float samples between -1 and 1 hold nothing but a constant, or the dither of a 16-bit file."""
    return bool(np.ptp(samples) <= SILENT_RANGE)


class Meter:
    """Measures a recording as its blocks go by. Pass one to `stream` or `mono_blocks`, and read it afterwards.

    Example:
        >>> from asc_keras import audio
        >>> meter = audio.Meter()
        >>> blocks = list(audio.stream("street.wav", 44100, meter=meter))
        >>> meter.is_silent, meter.bandwidth_hz
        (False, 8000.0)
    """

    def __init__(self) -> None:
        self._lowest, self._highest = math.inf, -math.inf
        self._sample_rate = 0
        self._excerpts: list[np.ndarray] = []
        self._excerpt_samples = 0

    def add(self, block: np.ndarray, sample_rate: int) -> None:
        """Take in the next mono float32 `(samples,)`, at a rate in Hz."""
        self._sample_rate = sample_rate
        for part in (block[:_FFT_SAMPLES], block):  # The start is nearly always enough to rule out silence.
            if self.is_silent:
                self._lowest = min(self._lowest, float(part.min()))
                self._highest = max(self._highest, float(part.max()))
        if not self.is_silent and not self.has_heard_enough:
            self._excerpts.append(block)
            self._excerpt_samples += len(block)

    @property
    def is_silent(self) -> bool:
        """Whether all samples so far are silent, by the rule of `is_silent`."""
        return self._highest - self._lowest <= SILENT_RANGE

    @property
    def has_heard_enough(self) -> bool:
        """Whether `bandwidth_hz` is final. It is measured on the first blocks that hold sound."""
        return self._excerpt_samples >= _SAMPLES_MEASURED

    @property
    def bandwidth_hz(self) -> float | None:
        """The frequency at which a codec or an earlier sample rate cut the sound off, or else half the sample rate.

        It is None for silence.
        """
        if self.is_silent:
            return None
        samples = self._excerpts[0] if len(self._excerpts) == 1 else np.concatenate(self._excerpts)
        return _share_of_spectrum_used(samples) * self._sample_rate / 2


def _share_of_spectrum_used(samples: np.ndarray) -> float:
    """Find the lowest cliff from which the spectrum never recovers. Natural sound fades far more gently."""
    frames = samples[: len(samples) - len(samples) % _FFT_SAMPLES].reshape(-1, _FFT_SAMPLES)
    if not len(frames):
        return 1.0
    frames = frames[:: math.ceil(len(frames) / _FRAMES_MEASURED)]
    power = np.square(np.abs(scipy.fft.rfft(frames * _WINDOW))).mean(axis=0) + 1e-20
    band_power = np.add.reduceat(power, _BAND_STARTS) / _BAND_WIDTHS
    levels_db = (10 * np.log10(band_power)).tolist()

    for band in range(8, len(levels_db)):
        # The quietest of several bands, so that a lone tone is no cliff. One band is left out for the slope itself.
        plateau_db = min(levels_db[band - 6 : band - 1])
        if plateau_db - max(levels_db[band:]) > _CLIFF_DB:
            bins_db = 10 * np.log10(power[: _BAND_STARTS[band]])
            half_way_down = np.flatnonzero(bins_db > plateau_db - _CLIFF_DB / 2)[-1]
            return float(half_way_down / (_FFT_SAMPLES // 2))
    return 1.0

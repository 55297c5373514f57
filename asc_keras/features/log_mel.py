"""Log-mel spectrograms, with or without deltas."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from scipy.sparse import csr_array

from asc_keras.audio import to_mono
from asc_keras.common.errors import InputError
from asc_keras.features.blocks import emphasized, framed, padded
from asc_keras.features.front_end import FRONT_ENDS, FrontEnd
from asc_keras.features.mel import MelNorm, MelScale, Triangles, mel_bank
from asc_keras.features.spectrum import Window, band_spectrum, centred_window
from asc_keras.features.windows import Frames, window_starts


@FRONT_ENDS.register("log_mel")
class LogMel(FrontEnd):
    """ln(mel + `log_offset`) of centred frames. The defaults are the Trident report's.

    Attributes:
        pre_emphasis: k in x[n + 1] - k x[n]; 0 leaves the samples as they are.
        triangles: Whether a band's weights are linear in Hz, as in librosa, or in mel, as in Kaldi.
        scaling: `fixed` is (x + 4.5) / 5. `peak` divides each input by its largest magnitude, if that is above 1.
            `standard` takes off `band_means` and divides by `band_deviations`, which a run learns from its
            training clips.
    """

    not_in_store_key = ("scaling", "band_means", "band_deviations", "deltas")

    resampler: Literal["soxr_hq"] = "soxr_hq"
    pre_emphasis: Annotated[float, Field(ge=0, le=1)] = 0.0
    fft_samples: Annotated[int, Field(ge=16, le=2**15)] = 2048
    window_samples: PositiveInt | None = None
    hop_samples: PositiveInt = 1024
    window: Window = "hann"
    padding: Literal["reflect", "constant"] = "reflect"
    power: Literal[1, 2] = 2
    bands: Annotated[int, Field(ge=1, le=2048)] = 256
    fmin_hz: NonNegativeFloat = 0.0
    fmax_hz: PositiveFloat | None = None
    mel_scale: MelScale = "htk"
    mel_norm: MelNorm = "none"
    triangles: Triangles = "hz"
    log_offset: PositiveFloat = 1e-8
    scaling: Literal["none", "fixed", "peak", "standard"] = "none"
    band_means: tuple[float, ...] | None = None
    band_deviations: tuple[PositiveFloat, ...] | None = None
    deltas: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        nyquist_hz = self.sample_rate_hz / 2
        if self.top_hz > nyquist_hz:
            raise ValueError(f"fmax_hz is {self.top_hz:g}, above half the sample rate; use at most {nyquist_hz:g}")
        if self.fmin_hz >= self.top_hz:
            raise ValueError(f"fmin_hz is {self.fmin_hz:g}; use less than {self.top_hz:g}")
        if (self.window_samples or 0) > self.fft_samples:
            raise ValueError(f"window_samples is {self.window_samples}; use at most {self.fft_samples}")
        if {len(each or ()) for each in (self.band_means, self.band_deviations)} not in ({0}, {self.bands}):
            raise ValueError(f"band_means and band_deviations need {self.bands} values each; set both to null")
        return self

    def fitted_to(self, training: Iterable[Frames]) -> Self:
        if self.scaling != "standard" or self.band_means:
            return self
        sums = np.zeros((3, self.bands))
        for clip in training:
            frames = clip[:].astype(np.float64)
            sums += [np.full(self.bands, len(frames)), frames.sum(axis=0), np.square(frames).sum(axis=0)]
        means, squares = sums[1:] / sums[0]
        deviations = np.sqrt(np.maximum(squares - means**2, 1e-4))  # An empty band has none.
        learnt = {"band_means": means, "band_deviations": deviations}
        return self.model_copy(update={key: tuple(values.round(4).tolist()) for key, values in learnt.items()})

    def warnings(self) -> list[str]:
        empty = np.count_nonzero(self.bank().sum(axis=1) == 0)
        if empty <= self.bands // 100:  # Published banks have one or two; the default has one.
            return []
        return [f"{empty} of {self.bands} mel bands are always empty; use fewer bands or more fft_samples"]

    @property
    def top_hz(self) -> float:
        return self.fmax_hz or self.sample_rate_hz / 2

    @property
    def context_frames(self) -> int:
        return 8 if self.deltas else 0

    def bank(self) -> csr_array:
        return mel_bank(
            sample_rate_hz=self.sample_rate_hz,
            fft_samples=self.fft_samples,
            bands=self.bands,
            fmin_hz=self.fmin_hz,
            fmax_hz=self.top_hz,
            scale=self.mel_scale,
            norm=self.mel_norm,
            triangles=self.triangles,
        )

    def taper(self) -> np.ndarray:
        return centred_window(self.window, self.window_samples or self.fft_samples, self.fft_samples)

    def shape_of(self, seconds: float) -> tuple[int, int]:
        if self.has_own_extract:
            return super().shape_of(seconds)
        return self._frames_in(round(seconds * self.sample_rate_hz)), self.bands

    def waveform_windows(self, samples: np.ndarray, length: int) -> Iterator[np.ndarray]:
        """`windows` for a file that takes `length` samples: the same frames, as the audio that they come from."""
        frames = self._frames_in(len(samples))
        whole_hops = np.pad(samples, (0, max(frames * self.hop_samples - len(samples), 0)), self.padding)
        for start in window_starts(frames, self._frames_in(length)):
            yield whole_hops[start * self.hop_samples :][:length]

    def extract(self, samples: np.ndarray) -> np.ndarray:
        return self._log_mel([samples])

    def extract_blocks(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        return super().extract_blocks(blocks) if self.has_own_extract else self._log_mel(blocks)

    @property
    def has_own_extract(self) -> bool:
        """A subclass with an `extract` of its own gets none of the shortcuts that assume this one."""
        return type(self).extract is not LogMel.extract

    def _frames_in(self, samples: int) -> int:
        return 1 + (samples - bool(self.pre_emphasis) - self.fft_samples % 2) // self.hop_samples

    def _log_mel(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        blocks = emphasized(blocks, self.pre_emphasis) if self.pre_emphasis else blocks
        runs = framed(padded(blocks, self.fft_samples // 2, self.padding), self.fft_samples, self.hop_samples)
        mel = np.concatenate([band_spectrum(run, self.taper(), self.bank(), power=self.power) for run in runs])
        mel += self.log_offset
        return np.log(mel, out=mel)

    def power_of(self, frames: np.ndarray) -> np.ndarray:
        """The power in each band, from what `extract` gives."""
        mel = np.maximum(np.exp(frames) - self.log_offset, 0)
        return mel if self.power == 2 else np.square(mel)

    def frames_of(self, power: np.ndarray) -> np.ndarray:
        """The inverse of `power_of`."""
        return np.log((power if self.power == 2 else np.sqrt(power)) + self.log_offset)

    def finish(self, frames: Any, xp: Any = np) -> Any:
        if self.scaling == "fixed":
            frames = (frames + 4.5) / 5
        elif self.scaling == "peak":
            frames = frames / xp.maximum(xp.max(xp.abs(frames)), 1)
        elif self.scaling == "standard" and self.band_means:
            frames = (frames - np.array(self.band_means, "f")) / np.array(self.band_deviations, "f")
        if not self.deltas:
            return super().finish(frames, xp)
        delta = _delta(frames)
        return xp.swapaxes(xp.stack([frames[4:-4], delta[2:-2], _delta(delta)], axis=-1), 0, 1)


def _delta(frames: Any) -> Any:
    """The slope over five frames. Nothing is padded, so two frames go at each end."""
    return (frames[3:-1] - frames[1:-3]) * 0.1 + (frames[4:] - frames[:-4]) * 0.2


_TRIDENT = LogMel()


def log_mel_deltas(audio: ArrayLike, sample_rate: int = 44100) -> np.ndarray:
    """The Trident report's features: 256 log-mels with their deltas and delta-deltas.

    Args:
        audio: Floats, `(samples,)` or `(samples, channels)`. Channels are averaged.
        sample_rate: The rate of `audio`, which is resampled to 44,100 Hz.

    Returns:
        Float32 `(256, frames, 3)`; 10 s give 423 frames.
    """
    frames = _TRIDENT.extract(to_mono(audio, sample_rate, _TRIDENT.sample_rate_hz))
    if len(frames) <= _TRIDENT.context_frames:
        raise InputError(f"the audio gives {len(frames)} frames and deltas need 9; pass at least 0.19 s")
    return _TRIDENT.finish(frames)

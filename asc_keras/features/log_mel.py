"""Log-mel spectrograms, with or without deltas."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from scipy.sparse import csr_array

from asc_keras.audio import to_mono
from asc_keras.common.errors import InputError
from asc_keras.features.band_powers import BandPowers
from asc_keras.features.band_statistics import band_statistics
from asc_keras.features.blocks import emphasized, framed, joined, padded
from asc_keras.features.front_end import FRONT_ENDS, FrameTiming, FrontEnd
from asc_keras.features.mel import MelNorm, MelScale, Triangles, check_band_edges, mel_bank
from asc_keras.features.spectrum import Window, band_spectrum, centred_window
from asc_keras.features.windows import Frames, window_starts

if TYPE_CHECKING:
    from asc_keras.features.graph import GraphBuilder
    from asc_keras.tflite import Tensor

_DELTA_FRAMES = 8  # Two frames at each end for the deltas, and as many again for the delta-deltas.
_LEAST_VARIANCE = 1e-4  # An empty band has none.


@FRONT_ENDS.register("log_mel")
class LogMel(FrontEnd):
    """The natural logarithm of a mel spectrogram plus `log_offset`. The defaults are the Trident report's.

    Frames are centred, and a setting that librosa also has means what it does there.

    Attributes:
        pre_emphasis: The k in x[n + 1] - k x[n]. With 0 the samples stay as they are.
        triangles: Whether a band's weights are linear in Hz, as in librosa, or in mel, as in Kaldi.
        scaling: `fixed` is (x + 4.5) / 5. `peak` divides each input by its largest magnitude, if that is above 1.
            `standard` subtracts `band_means` and divides by `band_deviations`, which a run learns from its
            training clips.
        deltas: Whether deltas and delta-deltas are added as a second and a third channel.

    Example:
        >>> front_end = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=160, bands=40, deltas=False)
        >>> frames, seconds = front_end.extract_file("street.wav")
        >>> frames.shape, front_end.finish(frames).shape
        ((101, 40), (40, 101, 1))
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
        check_band_edges(self.fmin_hz, self.top_hz, self.sample_rate_hz)
        if (self.window_samples or 0) > self.fft_samples:
            raise ValueError(f"window_samples is {self.window_samples}; use at most {self.fft_samples}")
        lengths = (len(self.band_means or ()), len(self.band_deviations or ()))
        if lengths not in ((0, 0), (self.bands, self.bands)):
            raise ValueError(f"band_means and band_deviations need {self.bands} values each; set both to null")
        return self

    def fitted_to(self, training: Iterable[Frames]) -> Self:
        if self.scaling != "standard" or self.band_means:
            return self
        means, variances = band_statistics(training)
        deviations = np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
        return self.model_copy(
            update={
                "band_means": tuple(means.round(4).tolist()),
                "band_deviations": tuple(deviations.round(4).tolist()),
            }
        )

    def as_plain_log_mel(self) -> "LogMel | None":
        has_own_finish = type(self).finish is not LogMel.finish
        return None if self.has_own_extract or has_own_finish else self

    def warnings(self) -> list[str]:
        empty = np.count_nonzero(self.bank().sum(axis=1) == 0)
        if empty <= self.bands // 100:  # Published banks have one or two, and the default has one.
            return []
        return [f"{empty} of {self.bands} mel bands are always empty; use fewer bands or more fft_samples"]

    @property
    def top_hz(self) -> float:
        """The upper edge of the highest band."""
        return self.fmax_hz or self.sample_rate_hz / 2

    @property
    def band_hz(self) -> tuple[float, float]:
        return self.fmin_hz, self.top_hz

    @property
    def band_powers(self) -> BandPowers:
        return BandPowers(
            from_frames=self.power_of,
            to_frames=self.frames_of,
            sample_rate_hz=self.sample_rate_hz,
            hop_samples=self.hop_samples,
            bank=self.bank(),
            taper=self.taper(),
        )

    @property
    def context_frames(self) -> int:
        return _DELTA_FRAMES if self.deltas else 0

    @property
    def frame_timing(self) -> FrameTiming | None:
        has_own_finish = type(self).finish is not LogMel.finish
        if self.has_own_extract or has_own_finish or self.scaling == "peak":
            return None
        return FrameTiming(self.hop_samples, reach_samples=self.fft_samples // 2 + 2)  # Pre-emphasis hears one more.

    def bank(self) -> csr_array:
        """Return the mel filter bank, `(bands, fft_samples // 2 + 1)`."""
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
        """Return the window of one frame, `(fft_samples,)`."""
        return centred_window(self.window, self.window_samples or self.fft_samples, self.fft_samples)

    def shape_of(self, seconds: float) -> tuple[int, int]:
        if self.has_own_extract:
            return super().shape_of(seconds)
        return self._frames_in(round(seconds * self.sample_rate_hz)), self.bands

    def check_fits_in_file(self) -> None:
        if self.has_own_extract:
            super().check_fits_in_file()
        if self.fft_samples.bit_count() != 1:
            raise InputError(f"features.fft_samples is {self.fft_samples}; inside a file it must be a power of two")

    def extract_in_graph(self, builder: "GraphBuilder", samples: "Tensor") -> "Tensor":
        from asc_keras.features.log_mel_graph import log_mel_graph

        return log_mel_graph(builder, self, samples)

    def waveform_windows(self, samples: Frames, length: int) -> Iterator[np.ndarray]:
        total = len(samples)
        frames = self._frames_in(total)
        missing = max(frames * self.hop_samples - total, 0)  # What would complete the last hop.
        for first_frame in window_starts(frames, self._frames_in(length)):
            start = first_frame * self.hop_samples
            if start + length <= total:
                yield samples[start : start + length]
            else:
                first = max(start - missing - 1, 0)  # A reflection may reach back to before the window.
                ending = np.pad(samples[first:total], (0, missing), self.padding)
                yield ending[start - first :][:length]

    def extract(self, samples: np.ndarray) -> np.ndarray:
        runs = list(self._log_mel([samples]))
        return runs[0] if len(runs) == 1 else joined(runs, self.bands)

    def extract_blocks(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        if self.has_own_extract:
            return super().extract_blocks(blocks)
        return joined(self._log_mel(blocks), self.bands)

    def frame_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        if self.has_own_extract:
            return super().frame_blocks(blocks)
        return self._log_mel(blocks)

    @property
    def has_own_extract(self) -> bool:
        """A subclass with an `extract` of its own gets none of the shortcuts that assume this one."""
        return type(self).extract is not LogMel.extract

    def _frames_in(self, samples: int) -> int:
        if self.pre_emphasis:
            samples -= 1
        padded_samples = samples + 2 * (self.fft_samples // 2)
        return 1 + (padded_samples - self.fft_samples) // self.hop_samples

    def _log_mel(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        if self.pre_emphasis:
            blocks = emphasized(blocks, self.pre_emphasis)
        blocks = padded(blocks, self.fft_samples // 2, self.padding)
        for run in framed(blocks, self.fft_samples, self.hop_samples):
            mel = band_spectrum(run, self.taper(), self.bank(), power=self.power)
            mel += self.log_offset
            yield np.log(mel, out=mel)

    def power_of(self, frames: np.ndarray) -> np.ndarray:
        """Return the power in each band, given what `extract` returned."""
        mel = np.maximum(np.exp(frames) - self.log_offset, 0)
        return mel if self.power == 2 else np.square(mel)

    def frames_of(self, power: np.ndarray) -> np.ndarray:
        """Return the frames that have this power in each band. This is the inverse of `power_of`."""
        mel = power if self.power == 2 else np.sqrt(power)
        return np.log(mel + self.log_offset)

    def finish(self, frames: Any, xp: Any = np) -> Any:
        if self.scaling == "fixed":
            frames = (frames + 4.5) / 5
        elif self.scaling == "peak":
            frames = frames / xp.maximum(xp.max(xp.abs(frames)), 1)
        elif self.scaling == "standard" and self.band_means:
            frames = (frames - np.array(self.band_means, np.float32)) / np.array(self.band_deviations, np.float32)
        if not self.deltas:
            return super().finish(frames, xp)
        delta = _delta(frames)
        channels = [frames[4:-4], delta[2:-2], _delta(delta)]
        return xp.swapaxes(xp.stack(channels, axis=-1), 0, 1)


def _delta(frames: Any) -> Any:
    """Return the slope over five frames. Nothing is padded, so two frames are lost at each end."""
    return (frames[3:-1] - frames[1:-3]) * 0.1 + (frames[4:] - frames[:-4]) * 0.2


_TRIDENT = LogMel()


def log_mel_deltas(audio: ArrayLike, sample_rate: int = 44100) -> np.ndarray:
    """Compute the Trident report's features: 256 log-mels with their deltas and delta-deltas.

    Args:
        audio: Floats, `(samples,)` or `(samples, channels)`. Channels are averaged.
        sample_rate: The rate of `audio`, which is resampled to 44,100 Hz.

    Returns:
        Float32 `(256, frames, 3)`; 10 s give 423 frames.

    Example:
        >>> log_mel_deltas(np.zeros(441000)).shape
        (256, 423, 3)
    """
    frames = _TRIDENT.extract(to_mono(audio, sample_rate, _TRIDENT.sample_rate_hz))
    if len(frames) <= _TRIDENT.context_frames:
        raise InputError(f"the audio gives {len(frames)} frames and deltas need 9; pass at least 0.19 s")
    return _TRIDENT.finish(frames)

"""The `arrays` front end, which reads features that were computed elsewhere from `.npy` files."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.common.parallel import Workers
from asc_keras.features.arrays.axes import Axes, Layout, layout_of
from asc_keras.features.arrays.npy_files import SUFFIX, checked, open_npy, to_finite_floats
from asc_keras.features.band_powers import BandPowers
from asc_keras.features.band_statistics import band_statistics
from asc_keras.features.front_end import FRONT_ENDS, FrontEnd
from asc_keras.features.mel import MelScale, check_band_edges, mel_bank
from asc_keras.features.spectrum import centred_window
from asc_keras.features.windows import Frames, frames_from

_NOMINAL_FRAME_SECONDS = 0.02
_NOMINAL_VECTOR_SECONDS = 1.0
_NOMINAL_FFT_SAMPLES = 2048
_DIGITS_KEPT = 4
_NATS_PER_UNIT = {"log_mel": 1.0, "log_mel_db": math.log(10) / 10}
_LOUDEST_BAND_NATS = 5.0  # About the level of an ordinary recording under the `log_mel` front end.
_MOST_NATS = 60.0  # The powers must stay within float32, after gains and sums too.


@FRONT_ENDS.register("arrays")
class Arrays(FrontEnd):
    """Features from `.npy` files, one for each recording, standardised band by band.

    Attributes:
        hop_seconds: The time from one frame to the next. Start and end times and timelines need it.
        axes: The order of an array's axes, such as `("frames", "bands")`. Other axes must have a length of 1.
        bands, channels: Their numbers. `for_data` reads these and `axes` off the files, unless they are given.
        values: `log_mel` declares natural logarithms of mel powers, and `log_mel_db` declares decibels.
            The augmentations on band powers need one of the two.
        sample_rate_hz, fmin_hz, fmax_hz, mel_scale: Where the bands of declared log-mels lie. Only the
            `bandwidth` and `impulse_responses` augmentations use them.
        band_means, band_deviations: A value for each band and channel, which a run learns from its training clips.

    Example:
        >>> np.save("park.npy", np.zeros((40, 501)))
        >>> front_end = Arrays(hop_seconds=0.02).for_data(["park.npy"])
        >>> front_end.axes, front_end.input_shape(seconds=2)
        (('bands', 'frames'), (40, 100, 1))
    """

    takes_audio = False
    loops_audio = False
    stored_exactly = True
    not_in_store_key = ("values", "sample_rate_hz", "fmin_hz", "fmax_hz", "mel_scale", "band_means", "band_deviations")

    hop_seconds: PositiveFloat | None = None
    axes: Axes | None = None
    bands: PositiveInt | None = None
    channels: PositiveInt | None = None
    values: Literal["any", "log_mel", "log_mel_db"] = "any"
    fmin_hz: NonNegativeFloat = 0.0
    fmax_hz: PositiveFloat | None = None
    mel_scale: MelScale = "slaney"
    band_means: tuple[float, ...] | None = None
    band_deviations: tuple[PositiveFloat, ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.axes is not None and ("bands" not in self.axes or len(set(self.axes)) < len(self.axes)):
            raise ValueError(f"axes is [{', '.join(self.axes)}]; name bands, and no axis twice, as in [frames, bands]")
        check_band_edges(self.fmin_hz, self._top_hz, self.sample_rate_hz)
        if self.band_means or self.band_deviations:
            needed = (self.bands or 0) * (self.channels or 1)
            if not len(self.band_means or ()) == len(self.band_deviations or ()) == needed:
                raise ValueError("band_means and band_deviations need a value for each of bands; set both to null")
        return self

    def for_data(self, paths: Sequence[PathLike]) -> Self:
        if self.axes and self.bands and self.channels:
            return self
        layout = layout_of(paths, self.axes, self.bands, self.channels)
        logger.info(f"features: the arrays are read as {layout}")
        if self.hop_seconds is None and "frames" in layout.axes:
            logger.warning(
                f"features: lengths in seconds assume a frame every {_NOMINAL_FRAME_SECONDS} s; "
                "set features.hop_seconds to the true value"
            )
        return self.model_copy(update={"axes": layout.axes, "bands": layout.bands, "channels": layout.channels})

    def fitted_to(self, training: Iterable[Frames]) -> Self:
        if self.band_means:
            return self
        clips = list(training)
        means, variances = band_statistics(clips, origin=clips[0][:1][0].astype(float))
        deviations = np.where(variances > 0, np.sqrt(variances), 1)  # A constant band is only shifted.
        # The scale is unknown, so each band's deviation decides how many decimals the model's file must carry.
        decimals = (_DIGITS_KEPT - 1 - np.floor(np.log10(deviations))).astype(int).tolist()
        return self.model_copy(
            update={
                "band_means": tuple(map(round, means.tolist(), decimals)),
                "band_deviations": tuple(map(round, deviations.tolist(), decimals)),
            }
        )

    @property
    def layout(self) -> Layout:
        """How the files are laid out."""
        if self.axes is None or self.bands is None:
            raise InputError("features.axes and features.bands are not known yet; set them, or call for_data(paths)")
        return Layout(self.axes, self.bands, self.channels or 1)

    @property
    def frame_seconds(self) -> float:
        """The time that a frame stands for: `hop_seconds`, or a nominal value without it."""
        if self.hop_seconds is not None:
            return self.hop_seconds
        if self.axes is not None and "frames" not in self.axes:
            return _NOMINAL_VECTOR_SECONDS
        return _NOMINAL_FRAME_SECONDS

    @property
    def precomputed_suffix(self) -> str:
        return SUFFIX

    @property
    def workers(self) -> Workers:
        return "threads"  # Reading a file takes less time than starting a process.

    def shape_of(self, seconds: float) -> tuple[int, int]:
        return self._frames_in(seconds), self.layout.bands * self.layout.channels

    def _frames_in(self, seconds: float) -> int:
        return max(round(seconds / self.frame_seconds), 1)

    def expected_values(self, path: Path) -> int:
        try:
            return open_npy(path).size
        except InputError:
            return 0

    def extract(self, samples: np.ndarray) -> np.ndarray:
        raise InputError(f"this model takes arrays, not sound; give a {SUFFIX} file, or an array and no sample rate")

    def extract_blocks(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        return self.extract(np.empty(0))  # This refuses before anything is decoded.

    def read_precomputed(self, path: Path) -> tuple[np.ndarray, float]:
        frames = self.frames_of_array(open_npy(path), path)
        return frames, len(frames) * self.frame_seconds

    def frames_of_array(self, array: ArrayLike, name: PathLike = "the array") -> np.ndarray:
        """Return float32 `(frames, bands * channels)` for one recording's array, laid out as the files are."""
        return to_finite_floats(self.layout.frames_of(checked(np.asarray(array), name), name), name)

    def frames_between(self, frames: np.ndarray, start: float, end: float) -> np.ndarray:
        if self.hop_seconds is None:
            raise InputError("times within an array need features.hop_seconds; train with the step between frames set")
        return frames_from(frames, round(start / self.frame_seconds), self._frames_in(end - start))

    def finish(self, frames: Any, xp: Any = np) -> Any:
        if self.band_means:
            frames = (frames - np.array(self.band_means, np.float32)) / np.array(self.band_deviations, np.float32)
        by_channel = xp.reshape(frames, (len(frames), self.layout.bands, self.layout.channels))
        return xp.swapaxes(by_channel, 0, 1)

    def check_has_band_powers(self, augmentations: str) -> None:
        if self.values == "any":
            raise InputError(
                f"only log-mels suit {augmentations}; if the arrays are such, set features.values to log_mel "
                "(natural logarithms) or log_mel_db (decibels), or else set each to false under augmentations"
            )

    @property
    def band_powers(self) -> BandPowers | None:
        if self.values == "any":
            return None
        bank = mel_bank(
            sample_rate_hz=self.sample_rate_hz,
            fft_samples=_NOMINAL_FFT_SAMPLES,
            bands=self.layout.bands,
            fmin_hz=self.fmin_hz,
            fmax_hz=self._top_hz,
            scale=self.mel_scale,
            norm="none",
        )
        return BandPowers(
            from_frames=self._power_of,
            to_frames=self._frames_of,
            sample_rate_hz=self.sample_rate_hz,
            hop_samples=self.frame_seconds * self.sample_rate_hz,
            bank=bank,
            taper=centred_window("hann", _NOMINAL_FFT_SAMPLES, _NOMINAL_FFT_SAMPLES),
            channels=self.layout.channels,
        )

    @property
    def _top_hz(self) -> float:
        return self.fmax_hz or self.sample_rate_hz / 2

    @property
    def _reference(self) -> float:
        """The value that stands for a power of 1. The arrays' own is unknown, so the training clips set it."""
        if not self.band_means:
            return 0.0
        return max(self.band_means) - _LOUDEST_BAND_NATS / _NATS_PER_UNIT[self.values]

    def _power_of(self, frames: np.ndarray) -> np.ndarray:
        nats = (frames - self._reference) * _NATS_PER_UNIT[self.values]
        return np.exp(nats.clip(-_MOST_NATS, _MOST_NATS))

    def _frames_of(self, power: np.ndarray) -> np.ndarray:
        nats = np.log(power.clip(min=math.exp(-_MOST_NATS)))
        return nats / _NATS_PER_UNIT[self.values] + self._reference

"""What every front end has in common, and the questions that the rest of the library may ask of one."""

import json
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import PositiveInt

from asc_keras import audio
from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike
from asc_keras.common.parallel import Workers
from asc_keras.common.registry import Registry, is_built_in, source_of
from asc_keras.common.settings import MAX_CLIP_SECONDS, Settings
from asc_keras.features.band_powers import BandPowers
from asc_keras.features.network import EmbeddingNetwork
from asc_keras.features.windows import Frames, looped, window_starts

if TYPE_CHECKING:
    from asc_keras.features.graph import GraphBuilder
    from asc_keras.features.log_mel import LogMel
    from asc_keras.tflite import Tensor

_END_TOLERANCE_SECONDS = 1.0  # As for recordings, an end this far past the file's is taken to mean its end.


class ExtractedStretch(NamedTuple):
    """The features of a part of a file.

    Attributes:
        position: Its position among the spans that were asked for.
        frames: Float32 `(frames, bands)`.
        seconds: Its own length, before any looping.
        is_silent: Whether it holds no sound. This is never so for precomputed features.
    """

    position: int
    frames: np.ndarray
    seconds: float
    is_silent: bool = False


class FrameTiming(NamedTuple):
    """Frame `n` is centred on sample `n * hop_samples`, and hears at most `reach_samples` to either side of it."""

    hop_samples: int
    reach_samples: int


class FrontEnd(Settings):
    """A frozen description of how audio becomes a model's input. It travels with stores, runs and exports.

    The work has two steps. `extract` is the costly one, and its result is what the store keeps. `finish`
    is cheap, and runs on each crop or window. A subclass needs only `extract` and its own settings.

    Attributes:
        sample_rate_hz: The rate to which recordings are resampled.
        pretrained: The name of the pretrained network that the features come from, or None.
        takes_audio: False if the features are always read from files, so that sound cannot be used.
        loops_audio: Whether a short recording is lengthened by looping its audio. If not, its frames are looped.
        stored_exactly: True if the values may differ so widely in scale that the store must keep them as float32.
        not_in_store_key: The settings that the result of `extract` does not depend on.
        incidental_settings: The settings that may differ when a run resumes.

    Example:
        >>> class Loudness(FrontEnd):
        ...     def extract(self, samples):
        ...         return samples.reshape(-1, 441).std(axis=1, keepdims=True)
        >>> Loudness().input_shape(seconds=2)
        (1, 200, 1)
    """

    pretrained: ClassVar[str | None] = None
    takes_audio: ClassVar[bool] = True
    loops_audio: ClassVar[bool] = True
    stored_exactly: ClassVar[bool] = False
    not_in_store_key: ClassVar[tuple[str, ...]] = ()
    incidental_settings: ClassVar[tuple[str, ...]] = ()

    sample_rate_hz: PositiveInt = 44100

    # The two steps.

    @abstractmethod
    def extract(self, samples: np.ndarray) -> np.ndarray:
        """Turn mono float32 `(samples,)` at `sample_rate_hz` into float32 `(frames, bands)`."""

    def extract_blocks(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Return `extract` of a recording that comes in blocks. The built-in front ends never hold it whole."""
        return self.extract(np.concatenate(list(blocks)))

    def frame_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield `extract_blocks` in runs of frames. The built-in front ends yield each as soon as it is known."""
        yield self.extract_blocks(blocks)

    def finish(self, frames: Any, xp: Any = np) -> Any:
        """Turn `(frames, bands)` into the model's input, `(bands, frames - context_frames, channels)`.

        Args:
            frames: A crop or window of what `extract` gave.
            xp: The array library, NumPy or `keras.ops`.
        """
        if xp is np:  # On a live stream, the overhead of `expand_dims` counts.
            return np.transpose(frames)[..., None]
        return xp.expand_dims(xp.transpose(frames), -1)

    @property
    def context_frames(self) -> int:
        """How many frames `finish` uses up."""
        return 0

    @property
    def frame_timing(self) -> FrameTiming | None:
        """Where the frames lie, if both steps are known to be local in time and so can work on a stream."""
        return None

    # The copies that a run makes, in the order in which it makes them.

    def for_data(self, paths: Sequence[PathLike]) -> Self:
        """Return the front end with any settings that it reads off the data's files before extraction."""
        return self

    def ready(self) -> Self:
        """Return the front end, able to extract. Any weights are found and read now, and not again."""
        return self

    def fitted_to(self, training: Iterable[Frames]) -> Self:
        """Return the front end with any settings that it learns from the training clips' frames."""
        return self

    def portable(self) -> Self:
        """Return the front end as an exported file describes it, without the paths of this machine."""
        return self

    def beside(self, model_path: PathLike) -> Self:
        """Return the front end, able to extract with the companion files of the exported model at `model_path`."""
        return self

    # What kind of front end this is.

    @property
    def workers(self) -> Workers:
        """How several files may be extracted side by side."""
        return "processes" if is_built_in(type(self)) else "threads"

    @property
    def precomputed_suffix(self) -> str | None:
        """The suffix of the feature files that are read in place of recordings, or None."""
        return None

    @property
    def band_hz(self) -> tuple[float, float] | None:
        """The lowest and the highest frequency that reach the features, or None if they do not come from sound."""
        return (0.0, self.sample_rate_hz / 2) if self.takes_audio else None

    @property
    def band_powers(self) -> BandPowers | None:
        """What the `on_power` augmentations need, or None if the frames cannot be turned into band powers."""
        return None

    def check_has_band_powers(self, augmentations: str) -> None:
        """Raise an `InputError` that names these augmentations if `band_powers` is None."""
        if self.band_powers is None:
            raise InputError(f"only log_mel features suit {augmentations}; set each to false under augmentations")

    @property
    def network(self) -> EmbeddingNetwork | None:
        """The pretrained network that the features come from, which ships as a file of its own, or None."""
        return None

    def as_plain_log_mel(self) -> "LogMel | None":
        """Return this front end if the settings of `LogMel` describe all that it does, and otherwise None."""
        return None

    def warnings(self) -> list[str]:
        """Return a line for each setting that is legal but probably not meant, with its remedy."""
        return []

    # Lengths and shapes.

    def shape_of(self, seconds: float) -> tuple[int, int]:
        """Return the `(frames, bands)` of what `extract` gives for a clip of this length."""
        silence = np.zeros(round(seconds * self.sample_rate_hz), np.float32)
        frames, bands = self.extract(silence).shape
        return frames, bands

    def input_shape(self, seconds: float) -> tuple[int, int, int]:
        """Return the model's `(bands, frames, channels)` for a clip of this length."""
        frames, bands = self.shape_of(seconds)
        if frames <= self.context_frames:
            raise InputError(
                f"a clip of {seconds:g} s gives {frames} frames, and the features need "
                f"{self.context_frames + 1}; use a longer clip length"
            )
        bands, frames, channels = self.finish(np.zeros((frames, bands), np.float32)).shape
        return bands, frames, channels

    def seconds_for(self, frames: int) -> float:
        """Return the roundest length in seconds that gives a model's input of this many frames, if any does."""
        wanted = frames + self.context_frames
        for steps_per_second in (1, 10, 100, 1000):
            steps = range(MAX_CLIP_SECONDS * steps_per_second)
            first = bisect_left(steps, wanted, 1, key=lambda step: self.shape_of(step / steps_per_second)[0])
            seconds = first / steps_per_second
            if self.shape_of(seconds)[0] == wanted:
                break
        return seconds

    def expected_values(self, path: Path) -> int:
        """Return about how many values a file will give, going by its header, or 0 if that does not say."""
        try:
            seconds = audio.describe(path).seconds or 0
        except InputError:
            return 0
        frames, bands = self.shape_of(10)
        return round(frames * bands * seconds / 10)

    # Reading files.

    def extract_file(
        self, path: PathLike, least_seconds: float = 0, *, meter: audio.Meter | None = None
    ) -> tuple[np.ndarray, float]:
        """Extract a whole file.

        Args:
            path: A recording, or a file of precomputed features.
            least_seconds: A shorter recording is looped to this length first.
            meter: Is shown a recording's sound as it is decoded.

        Returns:
            Float32 `(frames, bands)`, and the file's own length in seconds.
        """
        if self.is_precomputed(path):
            return self.read_precomputed(Path(path))
        lengths = []

        def counted_blocks() -> Iterator[np.ndarray]:
            for block in audio.stream(path, self.sample_rate_hz, meter=meter):
                lengths.append(len(block))
                yield block

        frames = self.extract_finite(self.looped_to(least_seconds, counted_blocks()), path)
        return frames, sum(lengths) / self.sample_rate_hz

    def extract_stretches(
        self, path: PathLike, spans: Sequence[tuple[float, float]], least_seconds: float | Sequence[float] = 0
    ) -> Iterator[ExtractedStretch]:
        """Extract any number of stretches of a file, which is read once.

        Args:
            path: A recording, or a file of precomputed features.
            spans: Each stretch's start and end in seconds. NaN stands for the file's own start or end.
            least_seconds: A shorter stretch of a recording is looped to this length first. Give one value for all
                stretches, or one for each.

        Yields:
            Each stretch, as soon as it is complete.
        """
        if self.is_precomputed(path):
            yield from self._precomputed_stretches(Path(path), spans)
            return
        least_lengths = np.broadcast_to(least_seconds, len(spans)).tolist()
        for index, samples in audio.stretches(path, self.sample_rate_hz, spans):
            frames = self.extract_finite(self.looped_to(least_lengths[index], [samples]), path)
            yield ExtractedStretch(index, frames, len(samples) / self.sample_rate_hz, audio.is_silent(samples))

    def extract_finite(self, blocks: Iterable[np.ndarray], name: object = "the audio") -> np.ndarray:
        """Return `extract_blocks`, after checking its shape and values. `name` is for the error's message."""
        return self._checked(self.extract_blocks(blocks), name)

    def finite_frame_blocks(self, blocks: Iterable[np.ndarray], name: object = "the audio") -> Iterator[np.ndarray]:
        """Yield `frame_blocks`, each checked as in `extract_finite`."""
        for frames in self.frame_blocks(blocks):
            yield self._checked(frames, name)

    def _checked(self, frames: np.ndarray, name: object) -> np.ndarray:
        if frames.ndim != 2:
            raise InputError(f"features: {type(self).__name__}.extract gives {frames.shape}; give (frames, bands)")
        extremes = [frames.min(initial=0), frames.max(initial=0)]  # A NaN reaches both, and no mask is needed.
        if not np.isfinite(extremes).all():
            raise InputError(f"{name}: its features are not finite; scale its samples to between -1 and 1")
        return frames

    def looped_to(self, seconds: float, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the blocks, and then the recording over again if it gives fewer frames than `seconds` do."""
        missing_samples = round(seconds * self.sample_rate_hz)
        first_blocks = []
        for block in blocks:
            missing_samples -= len(block)
            if missing_samples > 0:
                first_blocks.append(block)
            yield block
        if missing_samples > 0 and self.loops_audio:
            whole = np.concatenate(first_blocks)
            if self.shape_of(len(whole) / self.sample_rate_hz) < self.shape_of(seconds):
                yield np.resize(whole, missing_samples)

    def windows(self, frames: Frames, length: int) -> Iterator[np.ndarray]:
        """Yield the inputs, each `(bands, length, channels)`, whose averaged probabilities are a recording's."""
        needed = length + self.context_frames
        for start in window_starts(len(frames), needed):
            yield self.finish(looped(frames, start, needed))

    # Precomputed features. A front end with a `precomputed_suffix` has `read_precomputed` and `frames_between`.

    def is_precomputed(self, path: PathLike) -> bool:
        """Return whether this file is read as features, and not decoded as sound."""
        return not self.takes_audio or Path(path).suffix.lower() == self.precomputed_suffix

    def read_precomputed(self, path: Path) -> tuple[np.ndarray, float]:
        """Return a feature file's float32 `(frames, bands)`, and the length in seconds that they cover."""
        raise NotImplementedError

    def frames_between(self, frames: np.ndarray, start: float, end: float) -> np.ndarray:
        """Return the part of a feature file's frames from `start` to `end` seconds, which is at least one frame."""
        raise NotImplementedError

    def _precomputed_stretches(self, path: Path, spans: Sequence[tuple[float, float]]) -> Iterator[ExtractedStretch]:
        frames, seconds = self.read_precomputed(path)
        for index, (start, end) in enumerate(spans):
            if np.isnan(start) and np.isnan(end):
                yield ExtractedStretch(index, frames, seconds)
                continue
            start = 0.0 if np.isnan(start) else start
            end = seconds if np.isnan(end) else end
            part = self.frames_between(frames, start, min(end, seconds))
            if not 0 <= start < min(end, seconds) or end > seconds + _END_TOLERANCE_SECONDS:
                raise InputError(
                    f"{path}: is {seconds:g} s long, so it has no stretch from {start:g} to {end:g} s; "
                    "check the times and features.hop_seconds"
                )
            yield ExtractedStretch(index, part, min(end, seconds) - start)

    # The front end inside an exported file, which then takes a waveform.

    def check_fits_in_file(self) -> None:
        """Raise an `InputError` unless the front end has `extract_in_graph` and `waveform_windows`."""
        raise InputError(f"only the log_mel front end fits inside a file; set {argument('input')} to features")

    def extract_in_graph(self, builder: "GraphBuilder", samples: "Tensor") -> "Tensor":
        """Add the operators that do `extract` of a tensor `(samples,)`, and return their `(frames, bands)`."""
        raise NotImplementedError

    def waveform_windows(self, samples: Frames, length: int) -> Iterator[np.ndarray]:
        """Yield the audio, each `(length,)`, that gives the same frames as `windows` does."""
        raise NotImplementedError

    # Identity.

    def spec(self) -> dict[str, Any]:
        """Return the name and every setting, as `front_end_from` takes them."""
        for name in FRONT_ENDS:
            if FRONT_ENDS[name] is type(self):
                return {"name": name, **self.model_dump(mode="json")}
        raise InputError(f"{type(self).__name__} has no name; decorate it with FRONT_ENDS.register(name)")

    def store_key(self) -> str:
        """Return a text that holds everything that the result of `extract` depends on."""
        settings = {key: value for key, value in self.spec().items() if key not in self.not_in_store_key}
        return json.dumps(settings, sort_keys=True) + source_of(type(self))


FRONT_ENDS: Registry[FrontEnd] = Registry("front end")


def front_end_from(spec: Mapping[str, Any]) -> FrontEnd:
    """Build a front end from plain values.

    Args:
        spec: A registered `name` and any settings, as `FrontEnd.spec` returns them.

    Returns:
        The front end. Call its `ready` before extracting with one that has weights.

    Example:
        >>> front_end_from({"name": "log_mel", "bands": 40, "deltas": False}).input_shape(seconds=10)
        (40, 431, 1)
    """
    options = dict(spec)
    name = options.pop("name")
    return FRONT_ENDS.bind(name, options)()

"""What every front end has in common."""

import json
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from asc_keras import audio
from asc_keras.common.errors import InputError
from asc_keras.common.parallel import Workers
from asc_keras.common.registry import Registry, is_built_in, source_of
from asc_keras.common.settings import Settings
from asc_keras.features.windows import Frames, looped, window_starts

MAX_CLIP_SECONDS = 600


class FrontEnd(Settings):
    """A frozen description of how audio becomes a model's input. It travels with stores, runs and exports.

    The work has two steps. `extract` is the costly one, and its result is what the store keeps. `finish`
    is cheap, and runs on each crop or window. A subclass needs only `extract` and its own settings.
    """

    not_in_store_key: ClassVar[tuple[str, ...]] = ()

    sample_rate_hz: PositiveInt = 44100

    @abstractmethod
    def extract(self, samples: np.ndarray) -> np.ndarray:
        """Mono float32 `(samples,)` at `sample_rate_hz` to float32 `(frames, bands)`."""

    def extract_blocks(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """`extract` for a recording that comes in pieces. The built-in front ends never hold it whole."""
        return self.extract(np.concatenate(list(blocks)))

    def finish(self, frames: Any, xp: Any = np) -> Any:
        """`(frames, bands)` to the model's `(bands, frames - context_frames, channels)`.

        Args:
            xp: The array library, NumPy or `keras.ops`.
        """
        return xp.expand_dims(xp.transpose(frames), -1)

    @property
    def context_frames(self) -> int:
        """How many frames `finish` uses up."""
        return 0

    @property
    def workers(self) -> Workers:
        return "processes" if is_built_in(type(self)) else "threads"

    @property
    def precomputed_suffix(self) -> str | None:
        """The suffix of the files that are read in place of recordings, if any are."""
        return None

    @property
    def loops_audio(self) -> bool:
        """False to loop a short recording's frames instead, where extracting them twice would cost too much."""
        return True

    def fitted_to(self, training: Iterable[Frames]) -> Self:
        """The front end with any settings that it learns from the training clips."""
        return self

    def portable(self) -> Self:
        """The front end as an exported file describes it, without the paths of this machine."""
        return self

    def warnings(self) -> list[str]:
        """Settings that are legal but probably not meant, each with its remedy."""
        return []

    def shape_of(self, seconds: float) -> tuple[int, int]:
        """`(frames, bands)` of what `extract` gives for a clip of this length."""
        frames, bands = self.extract(np.zeros(round(seconds * self.sample_rate_hz), np.float32)).shape
        return frames, bands

    def input_shape(self, seconds: float) -> tuple[int, int, int]:
        """The model's `(bands, frames, channels)` for a clip of this length."""
        frames, bands = self.shape_of(seconds)
        if frames <= self.context_frames:
            raise InputError(
                f"a clip of {seconds:g} s gives {frames} frames, and the features need "
                f"{self.context_frames + 1}; use a longer clip length"
            )
        bands, frames, channels = self.finish(np.zeros((frames, bands), np.float32)).shape
        return bands, frames, channels

    def seconds_for(self, frames: int) -> float:
        """The roundest length that gives a model's input of this many frames, if any does."""
        wanted = frames + self.context_frames
        for steps in (1, 10, 100, 1000):
            count = bisect_left(range(MAX_CLIP_SECONDS * steps), wanted, 1, key=lambda n: self.shape_of(n / steps)[0])
            if self.shape_of(count / steps)[0] == wanted:
                break
        return count / steps

    def expected_values(self, path: Path) -> int:
        """About how many values a file will give, from its header; 0 if that does not say."""
        try:
            seconds = audio.describe(path).seconds or 0
        except InputError:
            return 0
        frames, bands = self.shape_of(10)
        return round(frames * bands * seconds / 10)

    def extract_finite(self, blocks: Iterable[np.ndarray], name: object = "the audio") -> np.ndarray:
        frames = self.extract_blocks(blocks)
        if frames.ndim != 2:
            raise InputError(f"features: {type(self).__name__}.extract gives {frames.shape}; give (frames, bands)")
        if not np.isfinite(frames).all():
            raise InputError(f"{name}: its features are not finite; scale its samples to between -1 and 1")
        return frames

    def extract_file(self, path: Path, least_seconds: float = 0) -> tuple[np.ndarray, float]:
        """A file's frames, from its audio looped to `least_seconds`, and its own length in seconds."""
        lengths = []

        def blocks() -> Iterator[np.ndarray]:
            for block in audio.stream(path, self.sample_rate_hz):
                lengths.append(len(block))
                yield block

        return self.extract_finite(self.looped_to(least_seconds, blocks()), path), sum(lengths) / self.sample_rate_hz

    def looped_to(self, seconds: float, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The blocks, and then the recording over again if it gives fewer frames than `seconds` do."""
        missing, start = round(seconds * self.sample_rate_hz), []
        for block in blocks:
            missing -= len(block)
            if missing > 0:
                start.append(block)
            yield block
        if missing > 0 and self.loops_audio:
            whole = np.concatenate(start)
            if self.shape_of(len(whole) / self.sample_rate_hz) < self.shape_of(seconds):
                yield np.resize(whole, missing)

    def windows(self, frames: Frames, length: int) -> Iterator[np.ndarray]:
        """The inputs, each `length` frames wide, whose averaged probabilities are a recording's."""
        for start in window_starts(len(frames), length + self.context_frames):
            yield self.finish(looped(frames, start, length + self.context_frames))

    def spec(self) -> dict[str, Any]:
        """The name and every setting, as `front_end_from` takes them."""
        for name in FRONT_ENDS:
            if FRONT_ENDS[name] is type(self):
                return {"name": name, **self.model_dump(mode="json")}
        raise InputError(f"{type(self).__name__} has no name; decorate it with FRONT_ENDS.register(name)")

    def store_key(self) -> str:
        """Everything that the result of `extract` depends on."""
        settings = {key: value for key, value in self.spec().items() if key not in self.not_in_store_key}
        return json.dumps(settings, sort_keys=True) + source_of(type(self))


FRONT_ENDS: Registry[FrontEnd] = Registry("front end")


def front_end_from(spec: Mapping[str, Any]) -> FrontEnd:
    """The front end that `FrontEnd.spec` described."""
    options = dict(spec)
    return FRONT_ENDS.bind(options.pop("name"), options)()

"""The `openl3` front end, which embeds recordings."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.parallel import Workers
from asc_keras.common.progress import progress_bar
from asc_keras.features.blocks import framed, joined
from asc_keras.features.front_end import FRONT_ENDS, FrontEnd
from asc_keras.features.openl3.network import OpenL3Network
from asc_keras.features.openl3.spectrogram import RATE_HZ, WINDOW_SAMPLES, Variant, spectrogram
from asc_keras.weights.openl3 import Content, EmbeddingSize, InputType

HopSeconds = Annotated[float, Field(ge=0.01, le=600)]
Embed = Callable[[np.ndarray], np.ndarray]
"""Turns spectrograms `(windows, bands, frames, 1)` into embeddings `(windows, size)`."""

_WINDOWS_AT_ONCE = 8


@FRONT_ENDS.register("openl3")
class OpenL3(FrontEnd):
    """An OpenL3 embedding of each second of audio, every `hop_seconds`. Call `ready` before extracting.

    Attributes:
        content: What the network was trained on: environmental sound or music.
        variant: Whose spectrogram is used. `legacy` is that of openl3 up to 0.3.1, with which the weights were
            trained. `kapre` and `librosa` are those of openl3 0.4. Their embeddings differ.
        input_type: The bands of the spectrogram.
        embedding_size: The number of values in a frame.
        center: Whether the first window is centred on the start of the recording.
        weights: A weight file to use instead of the downloaded one.
        weights_hash: Filled in when the weights are read. Other weights are then refused.
        precision: `auto` computes in bfloat16 on a CPU that has it.

    Example:
        >>> OpenL3().input_shape(seconds=10)
        (512, 96, 1)
    """

    pretrained = "OpenL3"
    loops_audio = False  # Embedding a recording twice would cost too much.
    not_in_store_key = ("weights",)  # The hash says which they are, wherever they lie.

    sample_rate_hz: Literal[48000] = 48000
    resampler: Literal["soxr_hq"] = "soxr_hq"
    content: Content = "env"
    variant: Variant = "legacy"
    input_type: InputType = "mel256"
    embedding_size: EmbeddingSize = 512
    hop_seconds: HopSeconds = 0.1
    center: bool = True
    weights: str | None = None
    weights_hash: str | None = None
    precision: Literal["auto", "float32"] = "auto"

    _network: OpenL3Network | None = PrivateAttr(None)
    _embed: Embed | None = PrivateAttr(None)

    def ready(self) -> Self:
        if self._embed is not None:
            return self
        ready = self.model_copy()
        if self.weights_hash and not self.network.has_weight_file:
            ready = self.portable()  # The file has moved, but the downloaded one may hold the same weights.
        network = OpenL3Network(ready)
        if network.has_weight_file or ready._needs_weights_now:
            ready = ready.model_copy(update={"weights_hash": network.weights.hash})
            network.settings = ready
        ready._network = network
        return ready.embedding_with(network.embed)

    @property
    def _needs_weights_now(self) -> bool:
        """The weights' hash is part of the store's key. Once it is known, stored features need no weights."""
        return self.weights_hash is None

    def portable(self) -> Self:
        return self.model_copy(update={"weights": None})

    def beside(self, model_path: PathLike) -> Self:
        return self.embedding_with(self.network.exported_beside(Path(model_path)))

    def embedding_with(self, embed: Embed) -> Self:
        """Return a copy that extracts with this function in place of the network."""
        copy = self.model_copy()
        copy._embed = embed
        return copy

    @property
    def network(self) -> OpenL3Network:
        return self._network or OpenL3Network(self)

    @property
    def workers(self) -> Workers:
        return "one"  # The network uses all cores itself.

    @property
    def hop_samples(self) -> int:
        """The distance from one window to the next."""
        return int(self.hop_seconds * RATE_HZ)

    @property
    def lead_samples(self) -> int:
        """How much silence is put before the recording."""
        return WINDOW_SAMPLES // 2 if self.center else 0

    def shape_of(self, seconds: float) -> tuple[int, int]:
        samples = self.lead_samples + round(seconds * RATE_HZ)
        after_first_window = max(samples - WINDOW_SAMPLES, 0)
        return 1 + math.ceil(after_first_window / self.hop_samples), self.embedding_size

    def extract(self, samples: np.ndarray) -> np.ndarray:
        return self.extract_blocks([samples])

    def extract_blocks(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        return joined(self.frame_blocks(blocks), self.embedding_size)

    def frame_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        if self._embed is None:
            raise InputError("the OpenL3 front end has not read its weights yet; use the one that .ready() returns")
        batches = progress_bar("embedding", self.spectrograms(blocks), unit="batch", leave=False, delay=10)
        return map(self._embed, batches)

    def spectrograms(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the network's inputs, a few at a time: float32 `(windows, bands, frames, 1)`, from -80 to 0 dB."""
        lead = np.zeros(self.lead_samples, np.float32)
        for windows in framed(chain([lead], blocks), WINDOW_SAMPLES, self.hop_samples, with_rest=True):
            for start in range(0, len(windows), _WINDOWS_AT_ONCE):
                batch = windows[start : start + _WINDOWS_AT_ONCE]
                yield np.stack([spectrogram(window, self.input_type, self.variant) for window in batch])

"""OpenL3 embeddings (Cramer, Wu, Salamon and Bello, ICASSP 2019): what happens before and after the network."""

import math
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr
from scipy.sparse import csr_array, eye_array

from asc_keras.common.errors import InputError
from asc_keras.common.parallel import Workers
from asc_keras.common.progress import progress_bar
from asc_keras.features.blocks import framed
from asc_keras.features.front_end import FRONT_ENDS, FrontEnd
from asc_keras.features.mel import mel_bank
from asc_keras.features.spectrum import band_spectrum, centred_window
from asc_keras.weights.openl3 import INPUT_SHAPES, Content, EmbeddingSize, InputType

Variant = Literal["legacy", "kapre", "librosa"]
HopSeconds = Annotated[float, Field(ge=0.01, le=600)]
EmbeddingNetwork = Callable[[np.ndarray], np.ndarray]
"""Spectrograms `(windows, bands, frames, 1)` to embeddings `(windows, size)`."""

_RATE_HZ = _WINDOW_SAMPLES = 48000
_STFT_HOP = 242
_RANGE_DB = 80
_PADDING = {"legacy": (982, 982), "kapre": (0, 1964), "librosa": (1024, 1024)}
_WINDOWS_AT_ONCE = 8


@FRONT_ENDS.register("openl3")
class OpenL3(FrontEnd):
    """An OpenL3 embedding of each second of audio, every `hop_seconds`.

    Attributes:
        variant: Whose spectrogram: `legacy` is that of openl3 up to 0.3.1, with which the weights were trained;
            `kapre` and `librosa` are those of openl3 0.4. Their embeddings differ.
        weights: A weight file, instead of the downloaded one.
        weights_hash: Filled in when the weights are read; other weights are then refused.
        precision: `auto` computes in bfloat16 on a CPU that has it.
    """

    pretrained: ClassVar[str] = "OpenL3"
    not_in_store_key = ("weights",)  # Where they lie is no matter.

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

    _network: EmbeddingNetwork | None = PrivateAttr(None)

    def portable(self) -> Self:
        return self.model_copy(update={"weights": None})

    def with_network(self, network: EmbeddingNetwork) -> Self:
        """A copy that can extract. The network is Keras' in training and a `.tflite` file in prediction."""
        copy = self.model_copy()
        copy._network = network
        return copy

    @property
    def workers(self) -> Workers:
        return "one"  # The network uses all cores itself.

    @property
    def loops_audio(self) -> bool:
        return False

    @property
    def hop_samples(self) -> int:
        return int(self.hop_seconds * _RATE_HZ)

    def shape_of(self, seconds: float) -> tuple[int, int]:
        beyond_first = round(seconds * _RATE_HZ) + self.center * _WINDOW_SAMPLES // 2 - _WINDOW_SAMPLES
        return 1 + math.ceil(max(beyond_first, 0) / self.hop_samples), self.embedding_size

    def extract(self, samples: np.ndarray) -> np.ndarray:
        return self.extract_blocks([samples])

    def extract_blocks(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        if self._network is None:
            raise InputError("the OpenL3 front end has no network yet; pass it through experiment.with_network")
        batches = progress_bar("embedding", self.spectrograms(blocks), unit="batch", leave=False, delay=10)
        return np.concatenate([self._network(batch) for batch in batches])

    def spectrograms(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The network's inputs, a few windows at a time: float32 `(windows, bands, frames, 1)` in [-80, 0] dB."""
        lead = np.zeros(self.center * _WINDOW_SAMPLES // 2, np.float32)
        for windows in framed(chain([lead], blocks), _WINDOW_SAMPLES, self.hop_samples, with_rest=True):
            for start in range(0, len(windows), _WINDOWS_AT_ONCE):
                yield np.stack([self._decibels(each).T[..., None] for each in windows[start:][:_WINDOWS_AT_ONCE]])

    def _decibels(self, window: np.ndarray) -> np.ndarray:
        """Padding and the reference level belong to each window, so windows cannot share their frames."""
        is_legacy_mel = self.variant == "legacy" and self.input_type != "linear"
        fft_samples, (before, after) = (512, (0, 0)) if self.input_type == "linear" else (2048, _PADDING[self.variant])
        window = np.pad(window, (before, _WINDOW_SAMPLES - len(window) + after))
        frames = np.lib.stride_tricks.sliding_window_view(window, fft_samples)[::_STFT_HOP]
        taper = centred_window("hann", fft_samples, fft_samples)
        bands = band_spectrum(frames, taper, self._bank(), power=2 if is_legacy_mel else 1)
        decibels = 10 * np.log10(np.maximum(np.sqrt(bands) if is_legacy_mel else bands, 1e-10))
        return np.maximum(decibels - decibels.max(), -_RANGE_DB)

    def _bank(self) -> csr_array:
        bands = INPUT_SHAPES[self.input_type][0]
        if self.input_type == "linear":
            return eye_array(bands, dtype=np.float32, format="csr")
        scale = "htk" if self.variant == "legacy" else "slaney"
        return mel_bank(
            sample_rate_hz=_RATE_HZ,
            fft_samples=2048,
            bands=bands,
            fmin_hz=0,
            fmax_hz=_RATE_HZ / 2,
            scale=scale,
            norm="slaney",
        )


@FRONT_ENDS.register("openl3_npz")
class OpenL3Files(OpenL3):
    """The `.npz` files of the `openl3` command. They hold no settings, so each must be declared."""

    content: Content = Field()
    variant: Variant = Field()
    input_type: InputType = Field()
    embedding_size: EmbeddingSize = Field()
    hop_seconds: HopSeconds = Field()
    center: bool = Field()

    @property
    def precomputed_suffix(self) -> str:
        return ".npz"

    def extract_file(self, path: Path, least_seconds: float = 0) -> tuple[np.ndarray, float]:
        if path.suffix.lower() != self.precomputed_suffix:
            return super().extract_file(path, least_seconds)
        embeddings, timestamps = _read_npz(path)
        if embeddings.shape[1] != self.embedding_size:
            raise InputError(
                f"{path}: holds embeddings of {embeddings.shape[1]} values; set features.embedding_size so"
            )
        if not np.allclose(steps := np.diff(timestamps), self.hop_seconds, rtol=1e-3):
            raise InputError(f"{path}: has a window every {steps[0]:g} s; set features.hop_seconds so")
        samples = (len(embeddings) - 1) * self.hop_samples + _WINDOW_SAMPLES - self.center * _WINDOW_SAMPLES // 2
        return embeddings, samples / _RATE_HZ


def _read_npz(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            embeddings, timestamps = archive["embedding"].astype(np.float32), archive["timestamps"].astype(float)
        if embeddings.ndim == 2 and embeddings.size and np.isfinite(embeddings).all():
            return embeddings, timestamps.ravel()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        pass
    raise InputError(f"{path}: holds no finite `embedding` with `timestamps`; write it with `openl3 audio`")

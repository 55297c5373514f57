"""The `openl3_npz` front end, which reads the files that the `openl3` command writes."""

import zipfile
from pathlib import Path

import numpy as np
from pydantic import Field

from asc_keras.common.errors import InputError
from asc_keras.features.front_end import FRONT_ENDS
from asc_keras.features.openl3.front_end import HopSeconds, OpenL3
from asc_keras.features.openl3.spectrogram import RATE_HZ, WINDOW_SAMPLES, Variant
from asc_keras.features.windows import frames_from
from asc_keras.weights.openl3 import Content, EmbeddingSize, InputType


@FRONT_ENDS.register("openl3_npz")
class OpenL3Files(OpenL3):
    """Embeddings from the `.npz` files of the `openl3` command, and from recordings if the weights are there.

    The settings are those of `OpenL3`. The files do not hold them, so each must be given.
    """

    incidental_settings = ("weights_hash",)  # The features come from their files, whatever the weights.

    content: Content = Field()
    variant: Variant = Field()
    input_type: InputType = Field()
    embedding_size: EmbeddingSize = Field()
    hop_seconds: HopSeconds = Field()
    center: bool = Field()

    @property
    def precomputed_suffix(self) -> str:
        return ".npz"

    @property
    def _needs_weights_now(self) -> bool:
        """The files need no weights, but a weight file that the user has named must exist."""
        return self.weights is not None and self.weights_hash is None

    def read_precomputed(self, path: Path) -> tuple[np.ndarray, float]:
        embeddings, timestamps = _read_npz(path)
        size = embeddings.shape[1]
        if size != self.embedding_size:
            raise InputError(f"{path}: holds embeddings of {size} values; set features.embedding_size to {size}")
        hops = np.diff(timestamps)
        if not np.allclose(hops, self.hop_seconds, rtol=1e-3):
            raise InputError(f"{path}: has a window every {hops[0]:g} s; set features.hop_seconds to {hops[0]:g}")
        samples = (len(embeddings) - 1) * self.hop_samples + WINDOW_SAMPLES - self.lead_samples
        return embeddings, samples / RATE_HZ

    def frames_between(self, frames: np.ndarray, start: float, end: float) -> np.ndarray:
        return frames_from(frames, round(start / self.hop_seconds), self.shape_of(end - start)[0])


def _read_npz(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the file's embeddings `(windows, size)` and their times `(windows,)` in seconds."""
    unusable = InputError(f"{path}: holds no finite `embedding` with `timestamps`; write it with `openl3 audio`")
    try:
        with np.load(path, allow_pickle=False) as archive:
            embeddings = archive["embedding"].astype(np.float32)
            timestamps = archive["timestamps"].astype(float)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise unusable from None
    if embeddings.ndim != 2 or embeddings.size == 0 or not np.isfinite(embeddings).all():
        raise unusable
    return embeddings, timestamps.ravel()

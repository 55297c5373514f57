"""OpenL3's network: in Keras for training, and as an exported file for prediction.

TensorFlow loads only when the Keras model is first needed, so stored features and exported files do without it.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from asc_keras import audio
from asc_keras.common.cpu import has_bfloat16, usable_cores
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.weights import openl3

if TYPE_CHECKING:
    import keras

    from asc_keras import tflite
    from asc_keras.features.openl3.front_end import OpenL3

_METADATA_ENTRY = "asc_keras.embedding"
_EXAMPLES = 3


class OpenL3Network:
    """The `EmbeddingNetwork` of an `OpenL3` front end. It reads its weights and builds its model once each."""

    name = "OpenL3"
    licence = "CC BY 4.0"

    def __init__(self, settings: "OpenL3") -> None:
        self.settings = settings
        self._weight_file = openl3.locate(settings.input_type, settings.content, settings.weights)

    @property
    def has_weight_file(self) -> bool:
        return self._weight_file.is_file()

    @property
    def is_available(self) -> bool:
        return self.has_weight_file or self.settings.precomputed_suffix is None

    @property
    def metadata(self) -> dict[str, bytes]:
        settings = self.settings
        return {_METADATA_ENTRY: f"{settings.input_type} {settings.embedding_size} {settings.weights_hash}".encode()}

    @cached_property
    def weights(self) -> openl3.Weights:
        """The weights, which must be those that the settings name by their hash, if they name any."""
        weights = openl3.read(self.settings.input_type, self.settings.content, self._weight_file)
        if self.settings.weights_hash not in (None, weights.hash):
            raise InputError(
                f"{self._weight_file}: holds other weights than features.weights_hash names; restore the earlier file"
            )
        return weights

    def build(self, trained: bool = True) -> "keras.Model":
        arrays = self.weights.arrays if trained else None  # Missing weights are reported before TensorFlow loads.
        from asc_keras.models import openl3_audio

        settings = self.settings
        model = openl3_audio(settings.input_type, settings.content, settings.embedding_size, weights=None)
        if arrays is not None:
            model.set_weights(arrays)
        return model

    def embed(self, spectrograms: np.ndarray) -> np.ndarray:
        """Turn `(windows, bands, frames, 1)` into `(windows, size)` with the Keras model."""
        return self._fast_model(spectrograms)

    @cached_property
    def _fast_model(self) -> Callable[[np.ndarray], np.ndarray]:
        model = self.build()
        import tensorflow as tf

        from asc_keras.models.inference import folded_chain

        on_gpu = bool(tf.config.get_visible_devices("GPU"))
        use_bfloat16 = self.settings.precision == "auto" and not on_gpu and has_bfloat16()
        dtype = "bfloat16" if use_bfloat16 else "float32"
        logger.info(f"embedding on {'GPU' if on_gpu else 'CPU'} in {dtype}")
        return folded_chain(model, dtype)

    def examples(self, paths: Sequence[PathLike]) -> list[np.ndarray]:
        recordings = [path for path in paths if not self.settings.is_precomputed(path)]
        examples = []
        for path in recordings[:_EXAMPLES]:
            first_batch = next(self.settings.spectrograms(audio.stream(path, self.settings.sample_rate_hz)))
            examples.append(first_batch[-1])  # The first windows are partly padding.
        return examples

    def path_beside(self, model_path: PathLike) -> Path:
        return Path(model_path).with_suffix(".embedding.tflite")

    def exported_beside(self, model_path: Path) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function like `embed` that runs the exported file, which it opens when it is first called."""
        open_once = cache(self._open_exported)

        def embed(spectrograms: np.ndarray) -> np.ndarray:
            interpreter = open_once(model_path)
            return np.stack([interpreter(spectrogram) for spectrogram in spectrograms])

        return embed

    def _open_exported(self, model_path: Path) -> "tflite.Interpreter":
        from asc_keras import tflite  # It is slow to import, and extraction never needs it.

        path = self.path_beside(model_path)
        if not path.exists():
            raise InputError(f"{path}: is missing; keep it beside the model, or get the weights and export again")
        content = tflite.read(path)
        with error_context(path):
            interpreter = tflite.Interpreter(content, threads=usable_cores())
            if tflite.metadata(content, _METADATA_ENTRY) != self.metadata[_METADATA_ENTRY]:
                raise InputError(f"is not the network that {model_path.name} was trained on; export both again")
        return interpreter

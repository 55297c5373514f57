"""`.keras` files. Ours are ordinary ones, with the model's card as one more entry of the archive."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import asc_keras.layers  # noqa: F401  Registers the layers that a file may name.
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import atomic_write
from asc_keras.models.tracing import traced
from asc_keras.runtime.card import ENTRY, ModelCard


def save_keras(model: keras.Model, path: Path, card: ModelCard) -> None:
    with atomic_write(path) as temporary:
        model.save(temporary)
        with zipfile.ZipFile(temporary, "a") as archive:
            archive.writestr(ENTRY, card.to_bytes())


def load_keras(path: Path) -> keras.Model:
    """The model, loaded in safe mode, so that no code in the file runs."""
    _archive(path).close()
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (TypeError, ValueError, KeyError, OSError, zipfile.BadZipFile) as error:
        reason = str(error).rpartition("Exception encountered: ")[2].strip().partition(". ")[0][:200]
        raise InputError(
            f"{path}: cannot be loaded ({' '.join(reason.split())}); pass the file of your own layers "
            "as --plugin (they must be registered with Keras, and no Lambda)"
        ) from None


def read_card(path: Path) -> ModelCard | None:
    """The file's card, or None for a model that this library did not save."""
    with _archive(path) as archive, error_context(path):
        return ModelCard.from_bytes(archive.read(ENTRY)) if ENTRY in archive.namelist() else None


def forward_function(model: keras.Model, input_shape: tuple[int, ...]) -> Callable[[np.ndarray], np.ndarray]:
    """The model in inference, as a function of one example."""
    forward = traced(model, input_shape)
    return lambda example: forward(tf.constant(example[None], tf.float32))[0].numpy()[0]


def _archive(path: Path) -> zipfile.ZipFile:
    try:
        if (archive := zipfile.ZipFile(path)).testzip():
            archive.close()
            raise zipfile.BadZipFile
        return archive
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: is damaged, or no Keras model; copy or save it again") from None

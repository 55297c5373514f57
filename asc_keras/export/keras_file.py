"""Saving and loading `.keras` files. Ours are ordinary ones, with the model's card as one more entry of the archive."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import asc_keras.layers  # noqa: F401  Registers the layers that a file may name.
from asc_keras.common.errors import InputError, argument, error_context
from asc_keras.common.files import atomic_write
from asc_keras.models.tracing import traced
from asc_keras.runtime.card import ENTRY, ModelCard

_LONGEST_REASON = 200


def save_keras(model: keras.Model, path: Path, card: ModelCard) -> None:
    """Write a model and its card to a `.keras` file, which gets its name only once it is whole."""
    with atomic_write(path) as temporary:
        model.save(temporary)
        with zipfile.ZipFile(temporary, "a") as archive:
            archive.writestr(ENTRY, card.to_bytes())


def load_keras(path: Path) -> keras.Model:
    """Return the model in a `.keras` file, uncompiled. It is loaded in safe mode, so no code in the file runs.

    Raises:
        InputError: If the file is missing or damaged, or has layers that are not registered.
    """
    _check_archive(path)
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (TypeError, ValueError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: cannot be loaded ({_reason(error)}); load your own layers first, "
            f"with {argument('import', '--plugin')} (they must be registered with Keras, and no Lambda)"
        ) from None


def read_card(path: Path) -> ModelCard | None:
    """Return the card in a `.keras` file, or None for a model that this library did not save.

    Raises:
        InputError: If the file is missing or damaged.
    """
    _check_archive(path)
    with zipfile.ZipFile(path) as archive, error_context(path):
        if ENTRY not in archive.namelist():
            return None
        return ModelCard.from_bytes(archive.read(ENTRY))


def forward_function(model: keras.Model, input_shape: tuple[int, ...]) -> Callable[[np.ndarray], Any]:
    """Return the model's inference as a function of one example of `input_shape`.

    The function returns the model's output, or a tuple if it has several, such as `(probabilities, familiarity)`.
    Neither the example nor the outputs have a batch axis.
    """
    function = traced(model, input_shape)

    def forward(example: np.ndarray) -> np.ndarray | tuple[np.ndarray, ...]:
        batch = tf.constant(example[np.newaxis], tf.float32)
        outputs = tuple(output.numpy()[0] for output in function(batch))
        return outputs if len(outputs) > 1 else outputs[0]

    return forward


def _check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            is_whole = archive.testzip() is None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (zipfile.BadZipFile, zlib.error):
        is_whole = False
    if not is_whole:
        raise InputError(f"{path}: is damaged, or no Keras model; copy or save it again")


def _reason(error: Exception) -> str:
    """Return the first sentence of the innermost error, on one line. Keras wraps it in the whole model's config."""
    innermost = str(error).split("Exception encountered: ")[-1]
    first_sentence = innermost.strip().split(". ")[0]
    return " ".join(first_sentence[:_LONGEST_REASON].split())

"""Giving an embedding front end its network. TensorFlow loads only once a clip needs it."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from asc_keras.common.cpu import has_bfloat16
from asc_keras.common.errors import InputError
from asc_keras.common.progress import note
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.features import FrontEnd, OpenL3
from asc_keras.weights import openl3

if TYPE_CHECKING:
    import keras


def with_network(front_end: FrontEnd) -> FrontEnd:
    """The front end, able to extract. An OpenL3 one gains its network and its weights' hash."""
    if not isinstance(front_end, OpenL3):
        return front_end
    if front_end.weights_hash and not has_weights(front_end):  # They have moved; the downloaded ones may be the same.
        front_end = front_end.model_copy(update={"weights": None})
    can_wait = front_end.weights_hash or (front_end.precomputed_suffix and not front_end.weights)
    if has_weights(front_end) or not can_wait:
        front_end = front_end.model_copy(update={"weights_hash": _checked_hash(front_end)})
    network = cache(lambda: _fast_network(front_end))
    return front_end.with_network(lambda spectrograms: network()(spectrograms))


def has_weights(front_end: OpenL3) -> bool:
    return openl3.locate(front_end.input_type, front_end.content, front_end.weights).is_file()


def embedding_model(front_end: OpenL3) -> "keras.Model":
    _checked_hash(front_end)
    start_tensorflow()
    from asc_keras.models import openl3_audio

    weights = front_end.weights or "official"
    return openl3_audio(front_end.input_type, front_end.content, front_end.embedding_size, weights=weights)


def _checked_hash(front_end: OpenL3) -> str:
    found = openl3.read(front_end.input_type, front_end.content, front_end.weights).hash
    if front_end.weights_hash not in (None, found):
        path = openl3.locate(front_end.input_type, front_end.content, front_end.weights)
        raise InputError(f"{path}: holds other weights than features.weights_hash names; restore the earlier file")
    return found


def _fast_network(front_end: OpenL3) -> Callable[[np.ndarray], np.ndarray]:
    model = embedding_model(front_end)
    import tensorflow as tf

    from asc_keras.models.inference import folded_chain

    on_gpu = bool(tf.config.get_visible_devices("GPU"))
    dtype = "bfloat16" if front_end.precision == "auto" and not on_gpu and has_bfloat16() else "float32"
    note(f"embedding on {'GPU' if on_gpu else 'CPU'} in {dtype}")
    return folded_chain(model, dtype)

"""The network of an embedding front end: in Keras, or as a file. TensorFlow loads only once a clip needs it."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from asc_keras import audio
from asc_keras.common.cpu import has_bfloat16
from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.features import FrontEnd, OpenL3
from asc_keras.runtime import embedding
from asc_keras.weights import openl3

if TYPE_CHECKING:
    import keras


def with_network(front_end: FrontEnd) -> FrontEnd:
    """The front end, able to extract. An OpenL3 one gains its network and its weights' hash."""
    if not isinstance(front_end, OpenL3):
        return front_end
    if front_end.weights_hash and not _has_weights(front_end):  # They have moved; the downloaded ones may be the same.
        front_end = front_end.portable()
    can_wait = front_end.weights_hash or (front_end.precomputed_suffix and not front_end.weights)
    if _has_weights(front_end) or not can_wait:
        front_end = front_end.model_copy(update={"weights_hash": _checked_hash(front_end)})
    network = cache(lambda: _fast_network(front_end))
    return front_end.with_network(lambda spectrograms: network()(spectrograms))


def _has_weights(front_end: OpenL3) -> bool:
    return openl3.locate(front_end.input_type, front_end.content, front_end.weights).is_file()


def _embedding_model(front_end: OpenL3) -> "keras.Model":
    _checked_hash(front_end)
    start_tensorflow()
    from asc_keras.models import openl3_audio

    weights = front_end.weights or "official"
    return openl3_audio(front_end.input_type, front_end.content, front_end.embedding_size, weights=weights)


def write_embedding(front_end: OpenL3, model_path: Path, files: Sequence[str]) -> None:
    """Export the network beside the model's file, where `Classifier` looks for it."""
    from asc_keras.export import to_tflite

    if front_end.precomputed_suffix and not _has_weights(front_end):
        logger.info(
            "without OpenL3's weights there is no embedding network to export, so the model takes .npz files only"
        )
        return
    path, recordings = embedding.embedding_path(model_path), [] if front_end.precomputed_suffix else files[:3]
    examples = [next(front_end.spectrograms(audio.stream(name, front_end.sample_rate_hz)))[-1] for name in recordings]
    metadata = {embedding.ENTRY: embedding.network_id(front_end)}
    export = to_tflite(_embedding_model(front_end), path, "float16", examples=examples or None, metadata=metadata)
    logger.info(f"{path}: {export.file_bytes:,} B; OpenL3's weights (CC BY 4.0), converted to float16")


def _checked_hash(front_end: OpenL3) -> str:
    found = openl3.read(front_end.input_type, front_end.content, front_end.weights).hash
    if front_end.weights_hash not in (None, found):
        path = openl3.locate(front_end.input_type, front_end.content, front_end.weights)
        raise InputError(f"{path}: holds other weights than features.weights_hash names; restore the earlier file")
    return found


def _fast_network(front_end: OpenL3) -> Callable[[np.ndarray], np.ndarray]:
    model = _embedding_model(front_end)
    import tensorflow as tf

    from asc_keras.models.inference import folded_chain

    on_gpu = bool(tf.config.get_visible_devices("GPU"))
    dtype = "bfloat16" if front_end.precision == "auto" and not on_gpu and has_bfloat16() else "float32"
    logger.info(f"embedding on {'GPU' if on_gpu else 'CPU'} in {dtype}")
    return folded_chain(model, dtype)

"""The second file of a model that takes embeddings."""

from functools import cache
from pathlib import Path

import numpy as np

from asc_keras import tflite
from asc_keras.common.cpu import usable_cores
from asc_keras.common.errors import InputError, error_context
from asc_keras.features import OpenL3

ENTRY = "asc_keras.embedding"  # Says which network the file holds.


def embedding_path(model: Path) -> Path:
    return model.with_suffix(".embedding.tflite")


def network_id(front_end: OpenL3) -> bytes:
    return f"{front_end.input_type} {front_end.embedding_size} {front_end.weights_hash}".encode()


def with_exported_network(front_end: OpenL3, model: Path) -> OpenL3:
    """The front end with the network that lies beside `model`, which is opened when audio first needs it."""

    @cache
    def interpreter() -> tflite.Interpreter:
        path = embedding_path(model)
        if not path.exists():
            raise InputError(f"{path}: is missing; keep it beside the model, or get the weights and export again")
        content = tflite.read(path)
        with error_context(path):
            opened = tflite.Interpreter(content, threads=usable_cores())
            if tflite.metadata(content, ENTRY) != network_id(front_end):
                raise InputError(f"is not the network that {model.name} was trained on; export both again")
        return opened

    return front_end.with_network(lambda spectrograms: np.stack([interpreter()(each) for each in spectrograms]))

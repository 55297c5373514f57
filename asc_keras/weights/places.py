"""Where published weight files are looked for."""

import os
from pathlib import Path

from asc_keras.common.files import cache_folder


def download_folder() -> Path:
    """Return the folder of the cache into which weights are fetched."""
    return cache_folder() / "weights"


def expected_path(name: str) -> Path:
    """Return the file of this name under `ASC_KERAS_WEIGHTS` if it is there, and otherwise its place in the cache."""
    own_folder = os.environ.get("ASC_KERAS_WEIGHTS")
    if own_folder and (own_file := Path(own_folder).expanduser() / name).is_file():
        return own_file
    return download_folder() / name

"""`download`: fetching a public data set or pretrained weights by name."""

from pathlib import Path

from asc_keras import datasets
from asc_keras.common.downloads import fetch
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.weights import openl3, yamnet
from asc_keras.weights.places import download_folder

__all__ = ["download"]


def download(name: str, *, out: PathLike | None = None, mirror: str | None = None) -> Path:
    """Fetch and verify a data set or a weight file. After an interruption, the same call goes on.

    Args:
        name: Such as `esc10`, `tau2020`, `yamnet` or `openl3_mel256_env`.
        out: The folder to put it in. By default a data set goes to `./<name>`, and weights to the cache.
        mirror: The address of another folder that holds the same files.

    Returns:
        The data set's folder, or the weight file.
    """
    if name in datasets.PUBLISHED:
        return datasets.download(name, out, mirror)
    if name in openl3.REMOTES:
        logger.info(f"licence: {openl3.LICENCE}")
        return fetch(openl3.REMOTES[name], Path(out) if out else download_folder(), mirror)
    if name == "yamnet":
        logger.info(f"licence: {yamnet.LICENCE}")
        return fetch(yamnet.REMOTE, Path(out) if out else download_folder(), mirror)
    names = ", ".join([*datasets.PUBLISHED, *openl3.REMOTES, "yamnet"])
    raise InputError(f"{name} is nothing that can be downloaded; use one of {names}")

"""What `asc-keras download` can fetch."""

from pathlib import Path

from asc_keras.common.downloads import fetch
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.datasets.published import PUBLISHED
from asc_keras.datasets.unpacking import download_set
from asc_keras.weights import openl3


def download(name: str, *, out: PathLike | None = None, mirror: str | None = None) -> Path:
    """Fetch and verify a data set, by default to `./<name>`, or a weight file, to where experiments look for it."""
    if name in PUBLISHED:
        logger.info(f"licence: {PUBLISHED[name].licence}")
        return download_set(PUBLISHED[name], Path(out or name), mirror)
    if name in openl3.REMOTES:
        logger.info(f"licence: {openl3.LICENCE}")
        return fetch(openl3.REMOTES[name], Path(out) if out else openl3.folder(), mirror)
    raise InputError(f"{name} is nothing that can be downloaded; use one of {', '.join([*PUBLISHED, *openl3.REMOTES])}")

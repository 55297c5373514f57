"""Downloading a file, so that an interruption loses nothing and a wrong file never gets its name."""

import hashlib
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asc_keras import __version__
from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.common.messages import logger
from asc_keras.common.progress import progress_bar

if TYPE_CHECKING:
    import requests

_TIMEOUT_SECONDS = 60
_RETRIES = 6
_BACKOFF_SECONDS = 1.0  # The first retry is at once. Then the waits are 2, 4, 8... times this.
_LONGEST_WAIT_SECONDS = 600
_STATUSES_TO_RETRY = (HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600))


@dataclass(frozen=True)
class Remote:
    """A published file.

    Attributes:
        url: Where it is.
        checksum: `<algorithm>:<hex>`, where the algorithm is one of hashlib's, or `git` for a blob's id.
            If it is None, the caller checks the content.
        filename: The file's name, if the URL does not end in it.
    """

    url: str
    checksum: str | None
    filename: str | None = None

    @property
    def name(self) -> str:
        """The name of the file on disk and at a mirror."""
        return self.filename or self.url.rpartition("/")[2]


def fetch(remote: Remote, folder: Path, mirror: str | None = None) -> Path:
    """Download a file unless it is there already, verify it, and return its path.

    Args:
        remote: The file.
        folder: Where to put it.
        mirror: The URL of another folder that has the file under the same name.
    """
    path = folder / remote.name
    if path.exists():
        if not _matches(path, remote.checksum):
            raise InputError(f"{path}: is not the published file; move it away, and download again")
        return path
    url = f"{mirror.rstrip('/')}/{remote.name}" if mirror else remote.url
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.part")
    _download_rest(url, partial)
    if not _matches(partial, remote.checksum):
        partial.unlink()
        raise CheckFailed(f"{url}: does not have the published checksum, so it was discarded; try again")
    return partial.replace(path)


def _download_rest(url: str, partial: Path) -> None:
    import requests  # It is slow to import, and most commands never need it.

    bytes_done = partial.stat().st_size if partial.exists() else 0
    headers = {"User-Agent": f"asc-keras/{__version__}", "Range": f"bytes={bytes_done}-", "Accept-Encoding": "identity"}
    try:
        with (
            _session_that_retries(url) as session,
            session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response,
        ):
            if bytes_done and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # Nothing was missing.
            response.raise_for_status()
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                bytes_done = 0  # The server sends the whole file.
            _save(response, partial, bytes_done)
    except requests.RequestException as error:
        reason = type(error).__name__ if error.response is None else f"status {error.response.status_code}"
        raise InputError(f"{url}: cannot be fetched ({reason}); run the command again to go on") from None


def _session_that_retries(url: str) -> "requests.Session":
    """Return a session that tries again when a server is busy, and waits as long as its `Retry-After` says."""
    import requests
    from urllib3 import Retry

    class AnnouncedRetry(Retry):
        def sleep(self, response: Any = None) -> None:
            if response is not None:
                _announce_wait(url, response.status, self.get_retry_after(response) or self.get_backoff_time())
            super().sleep(response)

    retry = AnnouncedRetry(
        total=_RETRIES,
        connect=1,  # Without a network, waiting does not help.
        read=1,
        other=0,
        status_forcelist=_STATUSES_TO_RETRY,
        backoff_factor=_BACKOFF_SECONDS,
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
    return session


def _announce_wait(url: str, status: int, seconds: float) -> None:
    if seconds > _LONGEST_WAIT_SECONDS:
        raise InputError(f"{url}: the server asks for a pause of {seconds / 60:.0f} minutes; try again after that")
    logger.info(f"{url}: status {status}; trying again in {seconds:.0f} s")


def _save(response: "requests.Response", partial: Path, bytes_done: int) -> None:
    total = None
    if "Content-Length" in response.headers:
        total = bytes_done + int(response.headers["Content-Length"])
    progress = progress_bar(partial.stem, total=total, initial=bytes_done, unit="B", unit_scale=True)
    with partial.open("ab" if bytes_done else "wb") as file, progress:
        for chunk in response.iter_content(2**16):
            file.write(chunk)
            progress.update(len(chunk))


def _matches(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    algorithm, _, expected = checksum.partition(":")
    header = b""
    if algorithm == "git":  # Git hashes a file's size along with its content.
        algorithm = "sha1"
        header = b"blob %d\0" % path.stat().st_size
    digest = hashlib.new(algorithm, header)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected

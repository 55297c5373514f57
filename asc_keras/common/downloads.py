"""Fetching a file so that an interruption costs nothing and a wrong file never gets its name."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.common.progress import progress_bar

_TIMEOUT_SECONDS = 60
_PARTIAL_CONTENT, _NOTHING_LEFT = 206, 416


@dataclass(frozen=True)
class Remote:
    """`checksum` is `<algorithm>:<hex>`, where the algorithm is one of hashlib's, or `git` for a blob's id.

    With None, the caller checks the content.
    """

    url: str
    checksum: str | None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def fetch(remote: Remote, folder: Path, mirror: str | None = None) -> Path:
    """The verified file in `folder`. `mirror` is the URL of another folder that has it under the same name."""
    path = folder / remote.name
    if path.exists():
        if not _matches(path, remote.checksum):
            raise InputError(f"{path}: is not the published file; move it away, and download again")
        return path
    url = f"{mirror.rstrip('/')}/{remote.name}" if mirror else remote.url
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.part")
    _continue(url, partial)
    if not _matches(partial, remote.checksum):
        partial.unlink()
        raise CheckFailed(f"{url}: does not have the published checksum, so it was discarded; try again")
    return partial.replace(path)


def _continue(url: str, partial: Path) -> None:
    import requests

    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Range": f"bytes={have}-", "Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            if have and response.status_code == _NOTHING_LEFT:
                return
            response.raise_for_status()
            have = have if response.status_code == _PARTIAL_CONTENT else 0
            total = have + int(response.headers["Content-Length"]) if "Content-Length" in response.headers else None
            progress = progress_bar(partial.stem, total=total, initial=have, unit="B", unit_scale=True)
            with partial.open("ab" if have else "wb") as file, progress:
                for chunk in response.iter_content(2**16):
                    progress.update(file.write(chunk))
    except requests.RequestException as error:
        reason = f"status {error.response.status_code}" if error.response is not None else type(error).__name__
        raise InputError(f"{url}: cannot be fetched ({reason}); run the command again to go on") from None


def _matches(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    algorithm, _, expected = checksum.partition(":")
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == expected

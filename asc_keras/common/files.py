"""Where files go, and how they are written so that a half-written one is never seen."""

import errno
import gzip
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from asc_keras.common.errors import InputError

PathLike = str | os.PathLike[str]

MAX_CHARACTERS = 200_000_000  # The list of TAU 2022 has 16 million.

_UNFINISHED = ".unfinished-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_folder() -> Path:
    """`ASC_KERAS_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("ASC_KERAS_CACHE") or platformdirs.user_cache_path("asc-keras")).expanduser()


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Give a temporary name to write under. It becomes `path` if the block succeeds, and goes otherwise.

    Args:
        durable: Wait for the disk, so that a power cut leaves the old file or the new. Too slow for every clip.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{_UNFINISHED}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        if durable:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException as error:
        temporary.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise InputError(f"{path}: {os.strerror(error.errno)}; make room, and give the same command") from None
        raise


def remove_unfinished(folder: Path) -> None:
    for path in folder.glob(f"{_UNFINISHED}*"):
        path.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path, most_characters: int = MAX_CHARACTERS) -> str:
    """The text of a file that a user wrote."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(most_characters + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: is not a whole gzip file; copy it again") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    if len(text) > most_characters:
        raise InputError(f"{path}: has over {most_characters:,} characters; is it the right file?")
    return text


def picture_path(path: PathLike) -> Path:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: is no name for a plot; end it in .png, .svg or .pdf")
    return Path(path)

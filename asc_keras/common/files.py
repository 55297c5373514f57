"""Where files go, and how they are written so that a half-written one is never seen."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from asc_keras.common.errors import InputError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """`ASC_KERAS_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("ASC_KERAS_CACHE") or platformdirs.user_cache_path("asc-keras")).expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name to write under. It becomes `path` if the block succeeds, and goes otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path) -> str:
    """The text of a file that a user wrote."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None

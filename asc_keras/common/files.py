"""Where files go, and how they are written so that a half-written one is never seen."""

import codecs
import errno
import gzip
import io
import os
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from asc_keras.common.errors import InputError

PathLike = str | os.PathLike[str]

MAX_CHARACTERS = 200_000_000  # The list of TAU 2022 has 16 million.
UNFINISHED_PREFIX = ".unfinished-"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SECONDS_BETWEEN_RENAMES = (0.01, 0.05, 0.2, 0.5, 1.0)


def cache_folder() -> Path:
    """Return the folder that `ASC_KERAS_CACHE` names, or else the user's cache folder."""
    return Path(os.environ.get("ASC_KERAS_CACHE") or platformdirs.user_cache_path("asc-keras")).expanduser()


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write to. It is renamed to `path` if the block succeeds, and removed otherwise.

    Close the temporary file within the block, because Windows does not rename an open file.

    Args:
        path: The file to write. Its folder is made if need be.
        durable: Wait for the disk, so that a power cut leaves the old file or the new. It is too slow for every clip.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{UNFINISHED_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        if durable:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        _rename(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise InputError(f"{path}: {os.strerror(error.errno)}; make room, and give the same command") from None
        raise


def _rename(source: Path, target: Path) -> None:
    """Replace `target`. Windows refuses while any program has either file open, as a virus scanner briefly does."""
    for seconds in _SECONDS_BETWEEN_RENAMES:
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(seconds)
    raise InputError(f"{target}: cannot be replaced; close any program that has it open, and check its permissions")


def remove_unfinished(folder: Path) -> None:
    """Remove the temporary files that a killed process left in a folder."""
    for path in folder.glob(f"{UNFINISHED_PREFIX}*"):
        with suppress(FileNotFoundError, PermissionError):
            path.unlink()


def write_text(path: Path, text: str) -> None:
    """Write a file atomically, in UTF-8 and with the same line ends on every system."""
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path, most_characters: int = MAX_CHARACTERS) -> str:
    """Return the text of a file that a user wrote, with `\\n` for every line end.

    The file may be gzipped. It is UTF-8, or UTF-16 with a byte order mark, as PowerShell and Excel write it.
    """
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as raw:
            is_utf16 = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            with io.TextIOWrapper(raw, encoding="utf-16" if is_utf16 else "utf-8-sig") as file:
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
    """Return the path for a plot, after checking that its suffix names a format that can be written."""
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: is not a name for a plot; end it in .png, .svg or .pdf")
    return Path(path)

"""Downloading a published data set into a folder, one archive at a time."""

import hashlib
import shutil
import stat
import zipfile
import zlib
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from asc_keras.common.downloads import fetch
from asc_keras.common.errors import CheckFailed, InputError, argument, suggest
from asc_keras.common.files import PathLike, atomic_write
from asc_keras.common.messages import logger
from asc_keras.common.progress import progress_bar
from asc_keras.datasets.published import PUBLISHED, Published


def download(name: str, out: PathLike | None = None, mirror: str | None = None) -> Path:
    """Fetch, verify and unpack a published data set.

    Args:
        name: A key of `PUBLISHED`, such as "esc10".
        out: A new or empty folder, or one where an earlier download stopped. The default is `./<name>`.
        mirror: The URL of another folder that has the same archives.

    Returns:
        The folder, which `load` reads.
    """
    if name not in PUBLISHED:
        raise InputError(f"{name} is not a data set that can be downloaded; {suggest(name, PUBLISHED)}")
    logger.info(f"licence: {PUBLISHED[name].licence}")
    return _download_archives(PUBLISHED[name], Path(out or name), mirror)


def _download_archives(data: Published, folder: Path, mirror: str | None) -> Path:
    """Each archive is deleted once it is unpacked, and a second call goes on where the first stopped."""
    work = folder / ".download"
    names = [remote.name for remote in data.archives]
    is_ours = work.is_dir() and all(path.name.startswith((*names, ".")) for path in work.iterdir())
    if folder.exists() and not is_ours and any(folder.iterdir()):
        raise InputError(f"{folder}: holds other files; give a new or empty folder as {argument('out')}")
    for remote in data.archives:
        done = work / f"{remote.name}.unpacked"
        if not done.exists():
            archive = fetch(remote, work, mirror)
            try:
                _unpack(archive, folder, data.contents)
            except (zipfile.BadZipFile, zlib.error, CheckFailed) as error:
                archive.unlink()
                raise CheckFailed(f"{remote.name}: was discarded ({error}); try again") from None
            done.touch()
            archive.unlink()
    return folder


def _unpack(path: Path, folder: Path, contents: tuple[str, str] | None) -> None:
    with zipfile.ZipFile(path) as archive:
        members = {_inside_top_folder(member): member for member in archive.infolist() if not member.is_dir()}
        if contents:
            pattern, expected_md5 = contents
            digest = hashlib.md5(usedforsecurity=False)
            for name in sorted(members):
                if fnmatch(name, pattern):
                    digest.update(archive.read(members[name]))
            if digest.hexdigest() != expected_md5:
                raise CheckFailed("its content does not have the known checksum")
        needed = sum(member.file_size for member in members.values())
        if needed > shutil.disk_usage(folder).free:
            raise InputError(f"{folder}: {path.name} needs {needed / 1e9:.1f} GB more; free some, and run again")
        for name, member in progress_bar("unpacking", members.items(), unit="file"):
            with (
                atomic_write(folder / name, durable=False) as temporary,
                archive.open(member) as source,
                temporary.open("wb") as target,
            ):
                shutil.copyfileobj(source, target)


def _inside_top_folder(member: zipfile.ZipInfo) -> str:
    """Return a member's path without the folder that holds the whole archive, unless it could escape."""
    name = PurePosixPath(member.filename)
    escapes = name.is_absolute() or ".." in name.parts or any(mark in member.filename for mark in "\\:")
    is_link = stat.S_ISLNK(member.external_attr >> 16)
    if escapes or is_link:
        raise CheckFailed(f"{member.filename} is a link or lies outside the folder")
    return "/".join(name.parts[1:] or name.parts)

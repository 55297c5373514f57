"""The headers of a store's clips in one file, so that a large set opens without a read of every clip's file.

The file is a checksum, and then a row for each clip.
It is only a copy: a clip's values are checked against its header at their first read, wherever that came from.
"""

import os
import struct
from contextlib import suppress
from pathlib import Path

import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import atomic_write
from asc_keras.store.cache import INDEX_FILE
from asc_keras.store.clip_file import Header

_ROW = struct.Struct("<50pIIdffQ?")  # The name of a clip's file, and the fields of its header.
_CHECKSUM_BYTES = 8


def read_index(folder: Path) -> dict[str, Header]:
    """Return the header of each indexed clip that is still in the folder, by file name. A damaged index gives none."""
    try:
        content = (folder / INDEX_FILE).read_bytes()
        present = {name for subfolder in folder.glob("[0-9a-f][0-9a-f]") for name in os.listdir(subfolder)}
    except OSError:
        return {}
    checksum, rows = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum != xxhash.xxh3_64_digest(rows):
        return {}
    headers = {row[0].decode(): Header._make(row[1:]) for row in _ROW.iter_unpack(rows)}
    for deleted in headers.keys() - present:
        del headers[deleted]
    return headers


def write_index(folder: Path, headers: dict[str, Header]) -> None:
    """Replace the folder's index by these headers, given by file name. A read-only or full disk only costs it."""
    rows = b"".join(_ROW.pack(name.encode(), *header) for name, header in headers.items())
    with suppress(OSError, InputError), atomic_write(folder / INDEX_FILE, durable=False) as temporary:
        temporary.write_bytes(xxhash.xxh3_64_digest(rows) + rows)


def remove_index(folder: Path) -> None:
    """Delete the folder's index, if it has one."""
    with suppress(OSError):
        (folder / INDEX_FILE).unlink()

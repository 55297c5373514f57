"""Fingerprints and the results of matching, kept in the cache under the hash of what they were made from."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import atomic_write, cache_folder
from asc_keras.common.hashes import content_hashes
from asc_keras.common.parallel import map_on_all_cores, stop_if_cancelled
from asc_keras.overlap.fingerprints import PEAK, SAMPLE_RATE, Fingerprint, fingerprint

FOLDER = "fingerprints-v1"

_HASH = re.compile("[0-9a-f]{32}")
_CHECKSUM_BYTES = 8


def file_fingerprints(files: Sequence[tuple[str, str]]) -> dict[str, Fingerprint]:
    """Return the fingerprint for each content hash, from the cache or from a file that still has that content.

    Args:
        files: Paths, each with the content hash that it should have. Hashes that cannot be served are left out.
    """
    folder = cache_folder() / FOLDER
    found = {}
    files = [(path, audio_hash) for path, audio_hash in files if _HASH.fullmatch(audio_hash)]
    for audio_hash in {audio_hash for _, audio_hash in files}:
        data = _read(_entry(folder, audio_hash, ".peaks"))
        if data is not None:
            found[audio_hash] = Fingerprint(np.frombuffer(data, PEAK, offset=1), is_silent=bool(data[0]))

    missing = [(path, audio_hash) for path, audio_hash in files if audio_hash not in found]
    if not missing:
        return found
    hashes_now = content_hashes([path for path, _ in missing])
    file_of_hash = {wanted: path for (path, wanted), now in zip(missing, hashes_now, strict=True) if now == wanted}
    jobs = list(file_of_hash.items())
    made = map_on_all_cores("fingerprinting", partial(_make_fingerprint, folder), jobs, "processes")
    for audio_hash, result in zip(file_of_hash, made, strict=True):
        if isinstance(result, Fingerprint):
            found[audio_hash] = result
    return found


def read_result(key: bytes) -> bytes | None:
    """Return the result of matching that `write_result` stored under this key, or None if it is missing or damaged."""
    return _read(_result_entry(key))


def write_result(key: bytes, result: bytes) -> None:
    """Store a result of matching. The key is all that it was made from, and may be of any length."""
    _write(_result_entry(key), result)


def _result_entry(key: bytes) -> Path:
    return _entry(cache_folder() / FOLDER, xxhash.xxh3_128_hexdigest(key), ".groups")


def _make_fingerprint(folder: Path, job: tuple[str, str]) -> Fingerprint:
    audio_hash, path = job
    made = fingerprint(_blocks(path))
    _write(_entry(folder, audio_hash, ".peaks"), bytes([made.is_silent]) + made.peaks.tobytes())
    return made


def _blocks(path: str) -> Iterator[np.ndarray]:
    from asc_keras import audio  # It is slow to import, and `compare` never needs it.

    for block in audio.stream(path, SAMPLE_RATE, max_hours=np.inf):  # Stretches may come from longer recordings.
        stop_if_cancelled()
        yield block


def _entry(folder: Path, name: str, suffix: str) -> Path:
    return folder / name[:2] / (name + suffix)


def _read(entry: Path) -> bytes | None:
    """Return what `_write` stored, or None if the entry is missing or damaged."""
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return data if checksum == _checksum(entry, data) else None


def _write(entry: Path, data: bytes) -> None:
    # A full disk only costs making the entry again.
    with suppress(OSError, InputError), atomic_write(entry, durable=False) as temporary:
        temporary.write_bytes(_checksum(entry, data) + data)


def _checksum(entry: Path, data: bytes) -> bytes:
    return xxhash.xxh3_64_digest(entry.name.encode() + data)  # With the name, so that a misplaced entry fails too.

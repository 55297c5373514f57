"""What is kept of clips so that they can be recognised later, wherever their files have gone."""

import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, atomic_write
from asc_keras.common.hashes import content_hashes
from asc_keras.overlap.cache import file_fingerprints
from asc_keras.overlap.fingerprints import PEAK, Fingerprint

FORMAT = 1

_TEXT_COLUMNS = ["filename", "label", "group", "fold", "split", "published", "audio_hash", "features_hash"]
_ARRAY_SUFFIXES = (".npy", ".npz")


class KnownClips:
    """A table of clips, with the hashes and fingerprints by which `overlaps` recognises them.

    `KnownClips.of(table)` reads the files. `KnownClips(table)` reads nothing, and knows only what the table says.

    Attributes:
        table: The clips, with their index. Standard columns that the table lacked are added, empty.
        fingerprints: Each clip's fingerprint, or None where it has none.
    """

    def __init__(self, table: pd.DataFrame, fingerprints: Sequence[Fingerprint | None] | None = None) -> None:
        defaults = dict.fromkeys(_TEXT_COLUMNS, "") | {"start": np.nan, "end": np.nan}
        self.table = table.assign(**{column: empty for column, empty in defaults.items() if column not in table})
        self.fingerprints = [None] * len(table) if fingerprints is None else list(fingerprints)

    @classmethod
    def of(cls, table: pd.DataFrame, *, match_sound: bool = True) -> Self:
        """Return the clips of a table, with their files' hashes and fingerprints.

        Args:
            table: Clips with at least a `filename`. Where `audio_hash` is missing, the file is read for it.
            match_sound: Whether to take fingerprints. A file that is gone, cannot be decoded or no longer has its
                row's `audio_hash` has none, unless the cache still holds it.

        Example:
            >>> known = KnownClips.of(pd.DataFrame({"filename": ["street.wav", "gone.wav"]}))
            >>> [fingerprint is not None for fingerprint in known.fingerprints]
            [True, False]
        """
        table = cls(table).table
        table = table.assign(audio_hash=_completed_hashes(table))
        return cls(table, _fingerprints(table) if match_sound else None)

    @classmethod
    def concat(cls, parts: Sequence["KnownClips"]) -> Self:
        """Return the clips of all the parts in order, with a new index."""
        if not parts:
            return cls(pd.DataFrame(columns=_TEXT_COLUMNS, dtype=str))
        table = pd.concat([part.table for part in parts if len(part)] or [parts[0].table], ignore_index=True)
        return cls(table, [fingerprint for part in parts for fingerprint in part.fingerprints])

    def __len__(self) -> int:
        return len(self.table)

    def where(self, mask: ArrayLike) -> Self:
        """Return the clips for which `mask`, a bool for each row, is true."""
        mask = np.asarray(mask, dtype=bool)
        return type(self)(self.table[mask], list(compress(self.fingerprints, mask)))

    def save(self, path: PathLike) -> None:
        """Write the table, without its index, and the fingerprints to one `.npz` file."""
        table = json.dumps(self.table.to_dict("list"), default=str).encode()
        arrays: dict[str, Any] = {
            "format": FORMAT,
            "table": np.frombuffer(table, np.uint8),
            **_packed(self.fingerprints),
        }
        with atomic_write(Path(path)) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Return the clips that `save` wrote.

        Raises:
            InputError: If the file is missing, damaged or of a newer format.
        """
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                if arrays["format"] == FORMAT:
                    table = pd.DataFrame(json.loads(arrays["table"].tobytes()))
                    return cls(table.astype(dict.fromkeys(_TEXT_COLUMNS, str)), _unpacked(arrays))
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"{path}: is missing or damaged; copy it again from the original run") from None
        raise InputError(f"{path}: was written by a newer asc-keras; upgrade it")


def array_suffix(filename: str) -> str:
    """Return the suffix of a file of precomputed features, or "" for a recording."""
    suffix = filename[-4:].lower()
    return suffix if suffix in _ARRAY_SUFFIXES else ""


def clip_names(table: pd.DataFrame) -> list[str]:
    """Return each clip's name for a message: its file, and its times if it is a stretch."""
    times = table.reindex(columns=["start", "end"])
    return [
        filename if pd.isna(start) else f"{filename} from {start:g} to {end:g} s"
        for filename, start, end in zip(table.filename.tolist(), times["start"], times["end"], strict=True)
    ]


def _completed_hashes(table: pd.DataFrame) -> pd.Series:
    """Return the `audio_hash` column, with the gaps filled in for the files that can be read."""
    is_missing = table.audio_hash == ""
    paths = table.filename[is_missing].unique().tolist()
    if not paths:
        return table.audio_hash
    hashes = zip(paths, content_hashes(paths), strict=True)
    readable = {path: found for path, found in hashes if isinstance(found, str)}
    return table.audio_hash.mask(is_missing, [readable.get(path, "") for path in table.filename.tolist()])


def _fingerprints(table: pd.DataFrame) -> list[Fingerprint | None]:
    files = set(zip(table.filename.tolist(), table.audio_hash.tolist(), strict=True))
    of_files = file_fingerprints([(path, audio_hash) for path, audio_hash in sorted(files) if not array_suffix(path)])
    fingerprints = []
    for audio_hash, start, end in zip(table.audio_hash.tolist(), table["start"], table["end"], strict=True):
        whole_file = of_files.get(audio_hash)
        is_stretch = not (np.isnan(start) and np.isnan(end))
        fingerprints.append(whole_file.between(start, end) if whole_file and is_stretch else whole_file)
    return fingerprints


def _packed(fingerprints: Sequence[Fingerprint | None]) -> dict[str, np.ndarray]:
    """Return the fingerprints as a few arrays that compress well. A clip without one has a count of -1."""
    peaks = np.concatenate([np.empty(0, PEAK), *(clip.peaks for clip in fingerprints if clip)])
    return {
        "peak_counts": np.array([len(clip.peaks) if clip else -1 for clip in fingerprints], np.int64),
        "is_silent": np.array([clip is not None and clip.is_silent for clip in fingerprints], bool),
        "frame_steps": np.diff(peaks["frame"], prepend=np.int32(0)),
        "bins": peaks["bin"],
        "foregrounds": peaks["foreground"],
    }


def _unpacked(arrays: Mapping[str, np.ndarray]) -> list[Fingerprint | None]:
    frames = np.cumsum(arrays["frame_steps"])
    peaks = np.empty(len(frames), PEAK)
    peaks["frame"] = frames
    peaks["bin"] = arrays["bins"]
    peaks["foreground"] = arrays["foregrounds"]
    counts = arrays["peak_counts"]
    ends = np.cumsum(np.maximum(counts, 0))
    return [
        None if count < 0 else Fingerprint(peaks[end - count : end], bool(is_silent))
        for count, end, is_silent in zip(counts, ends, arrays["is_silent"], strict=True)
    ]

"""What is kept of clips so that they can be recognised later, wherever their files have gone."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, atomic_write
from asc_keras.common.hashes import content_hashes

FORMAT = 1

_TEXT_COLUMNS = ["filename", "label", "group", "fold", "published", "audio_hash", "features_hash"]


class KnownClips:
    """A table of clips, with the hashes and fingerprints by which `overlaps` recognises them.

    `KnownClips.of(table)` reads the files. `KnownClips(table)` reads nothing, and knows only what the table says.

    Attributes:
        table: The clips, with their index. A text column that `overlaps` needs is "" if the table lacked it.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        missing = {column: "" for column in _TEXT_COLUMNS if column not in table}
        self.table = table.assign(**missing)

    @classmethod
    def of(cls, table: pd.DataFrame, *, match_sound: bool = True) -> Self:
        """Return the clips of a table, with their files' hashes and fingerprints."""
        table = cls(table).table
        return cls(table.assign(audio_hash=_completed_hashes(table)))

    @classmethod
    def concat(cls, parts: Sequence["KnownClips"]) -> Self:
        """Return the clips of all the parts in order, with a new index."""
        if not parts:
            return cls(pd.DataFrame(columns=_TEXT_COLUMNS, dtype=str))
        return cls(pd.concat([part.table for part in parts], ignore_index=True))

    def __len__(self) -> int:
        return len(self.table)

    def where(self, mask: ArrayLike) -> Self:
        """Return the clips for which `mask`, a bool for each row, is true."""
        return type(self)(self.table[np.asarray(mask, dtype=bool)])

    def save(self, path: PathLike) -> None:
        """Write the table, without its index, and the fingerprints to one `.npz` file."""
        table = json.dumps(self.table.to_dict("list"), default=str).encode()
        with atomic_write(Path(path)) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, table=np.frombuffer(table, np.uint8))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Return the clips that `save` wrote.

        Raises:
            InputError: If the file is missing, damaged or of a newer format.
        """
        try:
            with np.load(path, allow_pickle=False) as arrays:
                if arrays["format"] == FORMAT:
                    return cls(pd.DataFrame(json.loads(arrays["table"].tobytes())))
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"{path}: is missing or damaged; copy it again from the original run") from None
        raise InputError(f"{path}: was written by a newer asc-keras; upgrade it")


def _completed_hashes(table: pd.DataFrame) -> pd.Series:
    """Return the `audio_hash` column, with the gaps filled in for the files that can be read."""
    is_missing = table.audio_hash == ""
    paths = table.filename[is_missing].unique().tolist()
    if not paths:
        return table.audio_hash
    hashes = dict(zip(paths, content_hashes(paths), strict=True))
    readable = {path: found for path, found in hashes.items() if isinstance(found, str)}
    return table.audio_hash.mask(is_missing, [readable.get(path, "") for path in table.filename])

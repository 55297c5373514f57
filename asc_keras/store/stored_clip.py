"""One clip's features on disk, which are read like an array."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from asc_keras.common.errors import InputError
from asc_keras.store import clip_file
from asc_keras.store.extraction import Stretch


@dataclass(slots=True, eq=False)
class StoredClip:
    """Slices like a float32 `(frames, bands)` array, but reads only the frames that are asked for.

    The first read checks the whole file against its checksum. A damaged or deleted file is extracted again.

    Attributes:
        path: The file in the store.
        stretch: The audio that the features come from.
        audio_hash: The hash of the whole recording's content.
        header: The shape, length and checksum that the file states.
        repair: Writes the file again, and sets `header` anew.
    """

    path: str
    stretch: Stretch
    audio_hash: str
    header: clip_file.Header
    repair: Callable[["StoredClip"], None] = field(repr=False)
    _is_checked: bool = field(default=False, init=False, repr=False)

    @property
    def seconds(self) -> float:
        """The clip's own length, before any looping."""
        return self.header.seconds

    @property
    def checksum(self) -> int:
        """A hash of the stored values."""
        return self.header.checksum

    @property
    def file_bytes(self) -> int:
        """The size of the file."""
        return self.header.file_bytes

    def is_intact(self) -> bool:
        """Read the whole file, and return whether it still holds what was written."""
        return clip_file.has_intact_values(self.path, self.header)

    def __len__(self) -> int:
        return self.header.frames

    def __getitem__(self, span: slice) -> np.ndarray:
        frames = self._read(span)
        if frames is None:
            self.repair(self)
            frames = self._read(span)
        if frames is None:
            raise InputError(f"{self.path}: was damaged again at once; point ASC_KERAS_CACHE at another disk")
        return frames

    def _read(self, span: slice) -> np.ndarray | None:
        if not self._is_checked and not self.is_intact():
            return None
        self._is_checked = True
        start, stop, _ = span.indices(len(self))
        return clip_file.read_frames(self.path, self.header, start, stop)

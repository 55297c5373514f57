"""All that training needs in order to go on as if it had never stopped."""

import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from asc_keras.common.errors import InputError
from asc_keras.common.files import atomic_write


@dataclass
class Checkpoint:
    """The state after `len(history)` epochs.

    Attributes:
        variables: The model's, then the optimiser's.
        best_weights: Those of the epoch with the lowest validation loss so far, if there is validation.
    """

    history: list[dict[str, float]] = field(default_factory=list)
    variables: list[np.ndarray] = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)

    def save(self, path: Path) -> None:
        with atomic_write(path) as temporary:
            summary = json.dumps({"history": self.history, "variables": len(self.variables)})
            np.savez(temporary, summary, *self.variables, *self.best_weights)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """What `save` wrote. Nothing at all is the state before the first epoch."""
        if not content:
            return cls()
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                text, *arrays = archive.values()
            summary = json.loads(str(text))
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise InputError("is damaged; delete it to train from the start") from None
        return cls(summary["history"], arrays[: summary["variables"]], arrays[summary["variables"] :])

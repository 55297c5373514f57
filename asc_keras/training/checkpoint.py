"""All that training needs in order to go on as if it had never stopped."""

import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike, atomic_write

CHECKPOINT_FILE = "checkpoint.npz"
_HISTORY_COLUMNS = ["epoch", "learning_rate", "loss", "accuracy", "seconds"]

Row = dict[str, float]  # One epoch's figures, by their columns in history.csv.
KERAS_NAMES = {"validation_loss": "val_loss", "validation_accuracy": "val_accuracy"}  # What callbacks call them.


@dataclass
class Checkpoint:
    """The state after `len(history)` epochs. Epochs are counted from 1.

    Attributes:
        history: A row for each epoch.
        variables: The values of the model's variables, and then of the optimiser's.
        best_weights: The settled weights of `best_epoch`, if there is one.
        weights_to_restore: The weights that early stopping would put back, by their epoch.
        stop_requested: Whether a callback has asked to end training.
    """

    history: list[Row] = field(default_factory=list)
    variables: list[np.ndarray] = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)
    weights_to_restore: dict[int, list[np.ndarray]] = field(default_factory=dict)
    stop_requested: bool = False

    @property
    def best_epoch(self) -> int | None:
        """The first epoch with the lowest validation loss, if any epoch was validated."""
        validated = [row for row in self.history if "validation_loss" in row]
        if not validated:
            return None
        return int(min(validated, key=lambda row: row["validation_loss"])["epoch"])

    def history_table(self) -> pd.DataFrame:
        """Return the history with a row for each epoch."""
        return pd.DataFrame(self.history) if self.history else pd.DataFrame(columns=_HISTORY_COLUMNS)

    def save(self, path: Path) -> None:
        """Write an `.npz` file of a JSON summary and then the arrays, which the summary counts."""
        with atomic_write(path) as temporary:
            temporary.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        """Return the content of the file that `save` writes."""
        summary = {
            "history": self.history,
            "variables": len(self.variables),
            "weights_to_restore": [[epoch, len(weights)] for epoch, weights in self.weights_to_restore.items()],
            "stop_requested": self.stop_requested,
        }
        arrays = list(self.variables)
        for weights in self.weights_to_restore.values():
            arrays.extend(weights)
        content = io.BytesIO()
        np.savez(content, json.dumps(summary), *arrays, *self.best_weights)
        return content.getvalue()

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote. Without a file, return the state before the first epoch."""
        if not path.exists():
            return cls()
        with error_context(path):
            return cls.from_bytes(path.read_bytes())

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Read what `to_bytes` returned."""
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                text, *arrays = archive.values()
            summary = json.loads(str(text))
            state = cls(summary["history"], stop_requested=summary.get("stop_requested", False))
            state.variables, arrays = _split(arrays, summary["variables"])
            for epoch, count in summary.get("weights_to_restore", []):
                state.weights_to_restore[epoch], arrays = _split(arrays, count)
        except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
            raise InputError("is damaged; delete it to train from the start") from None
        state.best_weights = arrays
        return state


def read_history(folder: PathLike) -> pd.DataFrame:
    """Return a run's figures from its checkpoint, whatever has become of `history.csv`.

    Args:
        folder: The folder that `train` wrote to.

    Returns:
        A row for each epoch, with the columns of `history.csv`. It is empty if there is no checkpoint.
    """
    return Checkpoint.load(Path(folder, CHECKPOINT_FILE)).history_table()


def _split(arrays: list[np.ndarray], count: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    return arrays[:count], arrays[count:]

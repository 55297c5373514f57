"""Predictions as a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def predictions_table(clips: pd.DataFrame, probabilities: np.ndarray, labels: Sequence[str]) -> pd.DataFrame:
    """A row for each clip: `filename`, `label`, `device`, `predicted`, then `p(<label>)` for each class."""
    known = clips[["filename", "label", "device"]].reset_index(drop=True)
    known["predicted"] = np.asarray(labels, object)[probabilities.argmax(axis=1)]
    return known.join(pd.DataFrame(probabilities, columns=[f"p({label})" for label in labels]))

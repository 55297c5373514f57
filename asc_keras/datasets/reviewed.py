"""What was changed or dropped in a review of the labels, and what that means for a score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.common.files import PathLike
from asc_keras.common.text import counted
from asc_keras.datasets.reading.list_files import read_list
from asc_keras.datasets.reading.text_tables import letters, peek
from asc_keras.datasets.table import clip_table, has_decision


@dataclass(frozen=True)
class ReviewEffect:
    """How a review touched a test set. A review goes by a model's doubts, so it removes the clips that models miss.

    Attributes:
        changed: The number of test clips whose label was changed.
        dropped: The number of dropped rows that the list's own sides or folds would have made test clips.
        dropped_without_side: The number of dropped rows in a list that has neither sides nor folds.
    """

    changed: int
    dropped: int
    dropped_without_side: int

    def sentence(self) -> str:
        """Return the counts in plain words, for a report."""
        facts = []
        if self.changed:
            facts.append(f"{_were(self.changed, 'test clip')} relabelled")
        if self.dropped:
            facts.append(f"{_were(self.dropped, 'test clip')} dropped")
        if self.dropped_without_side:
            facts.append(f"{_were(self.dropped_without_side, 'clip')} dropped before the test clips were chosen")
        return f"In a review, {' and '.join(facts)}. That flatters the score, since a review picks the hardest clips."


def review_effect(data: PathLike | None, test_clips: pd.DataFrame, *, fold: int | None = None) -> ReviewEffect | None:
    """Count the test clips that were changed or dropped in a review.

    Args:
        data: What the clips were loaded from. Dropped rows are counted if it is a list that still exists.
        test_clips: The rows that are scored.
        fold: The fold that they are, if any.

    Returns:
        The counts, or None if all are 0.

    Example:
        >>> test_clips = pd.DataFrame({"review_decision": ["changed", "", "accepted"]})
        >>> review_effect("recordings", test_clips)
        ReviewEffect(changed=1, dropped=0, dropped_without_side=0)
    """
    changed = int(has_decision(test_clips, "changed").sum())
    sides = dropped_rows(data, fold=fold).split.tolist()
    effect = ReviewEffect(changed, dropped=sides.count("test"), dropped_without_side=sides.count(""))
    return None if effect == ReviewEffect(0, 0, 0) else effect


def dropped_rows(data: PathLike | None, *, fold: int | None = None) -> pd.DataFrame:
    """Return a list's dropped rows with the side that each would have had, or "" where sides are drawn.

    Data that is no reviewed list, or is gone, has none.
    """
    path = None if data is None else Path(data).expanduser()
    if path is None or "reviewdecision" not in letters(peek(path)):
        return clip_table({}, index=[])
    rows = read_list(path)
    if fold is not None and (rows.fold != "").any():
        rows["split"] = np.select([rows.fold == str(fold), rows.fold != ""], ["test", "train"], "")
    is_dropped = has_decision(rows, "dropped")
    if (rows.split != "").any():  # Rows without a side would not have been used anyway.
        is_dropped &= rows.split != ""
    return rows[is_dropped]


def _were(count: int, noun: str) -> str:
    verb = "was" if count == 1 else "were"
    return f"{counted(count, noun)} {verb}"

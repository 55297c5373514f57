"""The table of clips, which every layout is read into."""

import math
from collections.abc import Mapping, Sized
from typing import Any

import pandas as pd

from asc_keras.common import text

COLUMNS = ["filename", "start", "end", "label", "device", "group", "fold", "split", "published"]
TIME_COLUMNS = ["start", "end"]
PUBLISHERS = ["ESC", "TAU", "TUT", "UrbanSound8K", "synthetic"]

# Only a list that `review` saved has these columns. `unlabelled` marks a point label or a selection without text.
REVIEW_COLUMNS = ["review_decision", "label_before_review"]
DECISIONS = ["accepted", "changed", "dropped", "added", "unlabelled"]


def clip_table(columns: Mapping[str, Any], index: list[int] | None = None) -> pd.DataFrame:
    """Return a table with the standard columns. Missing times are NaN, and missing text is ""."""
    values = {name: columns.get(name, math.nan if name in TIME_COLUMNS else "") for name in COLUMNS}
    if "review_decision" in columns:
        values |= {name: columns.get(name, "") for name in REVIEW_COLUMNS}
    return pd.DataFrame(values, index=index).astype(dict.fromkeys(TIME_COLUMNS, float))


def has_stretches(clips: pd.DataFrame) -> bool:
    """Return whether any clip is a part of its file. A user's own table may have no times at all."""
    return "start" in clips and bool(clips.start.notna().any())


def has_decision(clips: pd.DataFrame, *decisions: str) -> pd.Series:
    """Return whether each row is marked with one of these `DECISIONS`."""
    if "review_decision" not in clips:
        return pd.Series(False, clips.index)
    return clips.review_decision.isin(decisions)


def counted(items: Sized, noun: str) -> str:
    """Return a count for a message, such as "1 file" or "1,170 files"."""
    return text.counted(len(items), noun)

"""The table of clips, which every layout is read into."""

import math
from collections.abc import Mapping, Sized
from typing import Any

import pandas as pd

COLUMNS = ["filename", "start", "end", "label", "device", "group", "fold", "split", "published"]
TIME_COLUMNS = ["start", "end"]
PUBLISHERS = ["ESC", "TAU", "TUT", "UrbanSound8K", "synthetic"]


def clip_table(columns: Mapping[str, Any], index: list[int] | None = None) -> pd.DataFrame:
    """Return a table with the standard columns. Missing times are NaN, and missing text is ""."""
    values = {name: columns.get(name, math.nan if name in TIME_COLUMNS else "") for name in COLUMNS}
    return pd.DataFrame(values, index=index).astype(dict.fromkeys(TIME_COLUMNS, float))


def has_stretches(clips: pd.DataFrame) -> bool:
    """Return whether any clip is a part of its file. A user's own table may have no times at all."""
    return "start" in clips and bool(clips.start.notna().any())


def counted(items: Sized, noun: str) -> str:
    """Return a count for a message, such as "1 file" or "1,170 files"."""
    if len(items) == 1:
        return f"1 {noun}"
    return f"{len(items):,} {noun}s"

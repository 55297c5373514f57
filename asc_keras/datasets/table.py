"""The table of clips."""

import pandas as pd

COLUMNS = ["filename", "start", "end", "label", "device", "group", "fold", "split", "published"]

# What people call each side of a split, in a list's column or as a folder.
SIDES = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


def clip_table(rows: list[dict[str, str]] | pd.DataFrame) -> pd.DataFrame:
    """The standard columns and no others, with "" for what the rows leave out."""
    clips = pd.DataFrame(rows).reindex(columns=COLUMNS, fill_value="")
    return clips.assign(start=float("nan"), end=float("nan"))

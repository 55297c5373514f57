"""Reading and writing a run's JSON and CSV files. People open and save them too, so each is checked."""

import io
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from asc_keras.common.errors import InputError
from asc_keras.common.files import read_text, write_text
from asc_keras.common.tables import unquoted

RESTORE = "restore it as the run wrote it"
REMAKE = "delete it, and start the same run again to write it anew"


def damaged(path: Path, remedy: str) -> InputError:
    """Return the error for a file of a run that cannot be used."""
    return InputError(f"{path}: is empty, damaged or was saved by another program; {remedy}")


def write_json(path: Path, values: Any) -> None:
    """Write plain values atomically, indented for people to read."""
    write_text(path, json.dumps(values, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path, keys: Collection[str], remedy: str) -> dict[str, Any]:
    """Return the content of a JSON file that must have these keys."""
    try:
        values = json.loads(read_text(path))
    except json.JSONDecodeError:
        raise damaged(path, remedy) from None
    if not isinstance(values, dict) or not set(keys) <= set(values):
        raise damaged(path, remedy)
    return values


def read_versioned_json(path: Path, newest_format: int, remedy: str) -> dict[str, Any] | None:
    """Return the content of a file with a `format` key, or None if there is none or it is another program's."""
    if not path.is_file():
        return None
    values = read_json(path, (), remedy)
    if not isinstance(values.get("format"), int):
        return None
    if values["format"] > newest_format:
        raise InputError(f"{path}: has format {values['format']}; upgrade asc-keras to open it")
    return values


def read_table(
    path: Path, columns: Collection[str], remedy: str, *, numbers: Collection[str] = (), may_be_empty: bool = False
) -> pd.DataFrame:
    """Return the rows of a CSV file that must have these columns. Cells are text, except in `numbers`."""
    text = read_text(path)
    try:
        table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
        if "'" in text:
            table = table.map(unquoted)
        for name in table.columns.intersection(list(numbers)):
            table[name] = table[name].replace("", "nan").astype(float)
    except ValueError:  # The errors of pandas' parser are ValueErrors too.
        raise damaged(path, remedy) from None
    lacks_rows = table.empty and not may_be_empty
    if lacks_rows or not set(columns) <= set(table.columns):
        raise damaged(path, remedy)
    return table

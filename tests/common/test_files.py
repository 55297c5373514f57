import csv
import errno
import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from asc_keras import InputError
from asc_keras.common import files
from asc_keras.common.files import atomic_write, read_text, write_text
from asc_keras.common.tables import unquoted, write_table


@pytest.fixture
def refuse_renames(monkeypatch):
    """Gives a function that makes the next renames fail, as they do on Windows while a file is open."""
    monkeypatch.setattr(files.time, "sleep", lambda seconds: None)

    def refuse(times):
        refusals = [PermissionError(errno.EACCES, "Access is denied")] * times

        def replace(source, target):
            if refusals:
                raise refusals.pop()
            os.rename(source, target)  # noqa: PTH104

        monkeypatch.setattr(Path, "replace", replace)

    return refuse


def test_a_file_that_is_briefly_in_use_is_still_replaced(tmp_path, refuse_renames):
    refuse_renames(3)
    write_text(tmp_path / "a.csv", "new\n")
    assert (tmp_path / "a.csv").read_bytes() == b"new\n"


def test_a_file_that_stays_in_use_is_kept_and_named(tmp_path, refuse_renames):
    write_text(tmp_path / "a.csv", "old")
    refuse_renames(1000)
    with pytest.raises(InputError, match=r"a\.csv: cannot be replaced; close any program"):
        write_text(tmp_path / "a.csv", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "a.csv", "old")
    with pytest.raises(InputError, match="make room"), atomic_write(tmp_path / "a.csv") as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "pack"), [("a.csv", bytes), ("a.csv.gz", gzip.compress)])
def test_text_is_read_as_windows_programs_write_it(tmp_path, encoding, name, pack):
    (tmp_path / name).write_bytes(pack("駅\r\ncafé\r\n".encode(encoding)))
    assert read_text(tmp_path / name) == "駅\ncafé\n"


@given(st.lists(st.text(" \\\n\r\t,\"'=-aé"), min_size=1, max_size=3))
@example(["a\rb"])
@example([" a", "b "])
@example(["C:\\new\\", "two\nlines", "=1+1", "'=1"])
def test_any_text_survives_a_table_and_none_is_a_formula(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_table(path, pd.DataFrame({"start": np.nan, "label": cells, "end": 0.1 + 0.2}))
    with path.open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file, skipinitialspace=True)
    assert [(start, unquoted(label), float(end)) for start, label, end in rows] == [
        ("", cell, 0.1 + 0.2) for cell in cells
    ]
    assert not any(label.startswith(("=", "-", "\t", "\r")) for _, label, _ in rows)


def test_missing_values_among_text_are_empty_cells(tmp_path):
    write_table(
        tmp_path / "a.csv", pd.DataFrame({"label": ["a", None], "start": pd.Series([np.nan, 1.5], dtype=object)})
    )
    assert (tmp_path / "a.csv").read_bytes() == b"label,start\na,\n,1.5\n"

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def release(tmp_path, monkeypatch):
    """The working folder, holding what the release bee3717 stored; `tools/pin_release.py` says what is where."""
    shutil.unpack_archive(Path(__file__).with_name("bee3717.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASC_KERAS_CACHE", str(tmp_path / "cache"))
    return tmp_path

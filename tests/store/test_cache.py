import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import tone, write_wav

from asc_keras.datasets import synthetic
from asc_keras.features import LogMel
from asc_keras.overlap import KnownClips
from asc_keras.store import ClipSet, cache_entries, clear_cache


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def store_folder(tmp_path, empty_cache, monkeypatch):
    """Fills the cache with one of everything that the library can make again."""
    monkeypatch.setattr(synthetic, "_TRAINING_LOCATIONS", 0)
    monkeypatch.setattr(synthetic, "_TEST_LOCATIONS", 1)
    synthetic.synthetic_scenes()
    path = str(write_wav(tmp_path / "a.wav", tone(440)))
    clips = ClipSet(pd.DataFrame({"filename": path, "start": [None, 0], "end": [None, 0.5]}), LogMel(), 1)
    KnownClips.of(clips.table.assign(group="", label="a", fold="", split="", device=""))
    (clips.folder / f".unfinished-{'0' * 32}.txt").write_text("left by a killed run")
    return clips.folder


@pytest.mark.usefixtures("store_folder")
def test_everything_that_the_library_wrote_is_counted_and_cleared(empty_cache):
    sizes = [path.stat().st_size for path in files_in(empty_cache)]
    entries = cache_entries()
    assert (sum(entry.files for entry in entries), sum(entry.bytes for entry in entries)) == (len(sizes), sum(sizes))
    assert clear_cache() == entries
    assert list(empty_cache.iterdir()) == []


def test_clearing_leaves_a_users_files_wherever_they_lie(empty_cache, store_folder):
    subfolder = next(path for path in store_folder.iterdir() if path.is_dir())
    kept = [
        empty_cache / "features-v2_backup/mine.wav",
        empty_cache / "features-v1/mine/key.txt",
        empty_cache / "hashes-v1.sqlite.backup",
        empty_cache / "synthetic-scenes-v1/audio/mine.wav",
        empty_cache / "synthetic-scenes-v1-edited/meta.csv",
        empty_cache / "fingerprints-v1/notes.txt",
        empty_cache / "weights/yamnet.tflite",
        empty_cache / f"run-locations-v1/{'a' * 32}.json",
        store_folder / "notes.txt",
        subfolder / f"{'a' * 32}.wav",
    ]
    for path in kept:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    backup = shutil.copytree(store_folder, empty_cache / "features-v1-backup" / store_folder.name)
    expected = {*kept, *files_in(backup)}
    clear_cache()
    assert files_in(empty_cache) == expected
    assert cache_entries() == []


def test_a_cache_of_version_0_1_0_is_cleared(tmp_path, empty_cache):
    shutil.unpack_archive(Path(__file__).parents[1] / "release/bee3717.zip", tmp_path)
    assert sum(entry.files for entry in clear_cache()) == 20
    assert list(empty_cache.iterdir()) == []

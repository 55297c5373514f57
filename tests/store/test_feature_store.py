import os
import shutil
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import tone, write_wav

from asc_keras import InputError
from asc_keras.common import hashes
from asc_keras.features import LogMel
from asc_keras.store import FeatureStore, Stretch, clear_cache, clip_file

pytestmark = pytest.mark.usefixtures("empty_cache")

SPEC = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=256, bands=32)


def extracted(paths, spec=SPEC):
    store = FeatureStore(spec)
    store.clips(paths)
    return store.extracted


@pytest.fixture
def files_age_at_once(monkeypatch):
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)


def test_many_clips_come_back_in_order_and_are_extracted_once(tmp_path):
    paths = [write_wav(tmp_path / f"{hz}.wav", tone(hz, 0.3)) for hz in range(200, 7200, 100)]
    for path, clip in zip(paths, FeatureStore(SPEC).clips(paths), strict=True):
        np.testing.assert_allclose(clip[3:9], SPEC.extract_file(path)[0][3:9], atol=3e-4)
        assert clip.seconds == 0.3
    assert extracted(paths) == 0


def test_a_copy_shares_its_features_and_a_changed_setting_does_not(tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(440))
    assert extracted([path, shutil.copy(path, tmp_path / "b.wav")]) == 1
    assert extracted([path], SPEC.model_copy(update={"log_offset": 1e-5})) == 1


@pytest.mark.usefixtures("files_age_at_once")
def test_a_file_changed_behind_the_same_size_and_date_is_not_served_stale(tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(440))
    before = path.stat()
    FeatureStore(SPEC).clips([path])
    time.sleep(0.02)
    os.utime(write_wav(path, tone(3000)), ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_allclose(FeatureStore(SPEC).clips([path])[0][:], SPEC.extract_file(path)[0], atol=3e-4)


@pytest.mark.usefixtures("files_age_at_once")
def test_an_unchanged_file_is_not_even_read_again(tmp_path, monkeypatch):
    path = write_wav(tmp_path / "a.wav", tone(440))
    first = hashes.content_hashes([path])
    monkeypatch.setattr(hashes, "content_hash", None)
    assert hashes.content_hashes([path]) == first


def flipped(content, position):
    damaged = bytearray(content)
    damaged[position] ^= 1
    return bytes(damaged)


DAMAGE = {
    "cut short": lambda content: content[:100],
    "emptied": lambda content: b"",
    "all zeros": lambda content: bytes(len(content)),
    "zeros at the end": lambda content: content[:100].ljust(len(content), b"\0"),
    "zeros in the middle": lambda content: content[:100] + bytes(900) + content[1000:],
    "a bit of the values": lambda content: flipped(content, 2000),
    "a bit of the scale": lambda content: flipped(content, 23),
    "a bit of the silence flag": lambda content: flipped(content, -5),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("while_open", [False, True])
def test_a_damaged_file_is_never_served_and_is_written_again(tmp_path, damage, while_open):
    path = write_wav(tmp_path / "a.wav", tone(440))
    (clip,) = FeatureStore(SPEC).clips([path])
    content = Path(clip.path).read_bytes()
    Path(clip.path).write_bytes(DAMAGE[damage](content))
    if not while_open:
        (clip,) = FeatureStore(SPEC).clips([path])
    np.testing.assert_allclose(clip[:], SPEC.extract_file(path)[0], atol=3e-4)
    assert not clip.header.is_silent
    if not while_open:
        assert Path(clip.path).read_bytes() == content


@pytest.fixture
def indexed(tmp_path, empty_cache, monkeypatch):
    """Three recordings, and their stored clips, in a store that has an index."""
    monkeypatch.setattr("asc_keras.store.feature_store._CLIPS_WORTH_AN_INDEX", 3)
    paths = [write_wav(tmp_path / f"{hz}.wav", tone(hz) if hz else np.zeros(999)) for hz in (0, 440, 880)]
    return paths, FeatureStore(SPEC).clips(paths)


def test_a_large_set_opens_without_reading_its_clips_and_its_index_is_cleared(indexed, empty_cache, monkeypatch):
    paths, first = indexed
    monkeypatch.setattr(clip_file, "read_header", None)
    assert [clip.header for clip in FeatureStore(SPEC).clips(paths)] == [clip.header for clip in first]
    clear_cache()
    assert not list(empty_cache.iterdir())


@pytest.mark.parametrize("damage", ["cut short", "emptied", "all zeros", "a bit of the silence flag"])
def test_damage_to_an_index_or_to_an_indexed_clip_is_never_served(indexed, damage):
    paths, (_, deleted, damaged) = indexed
    index = FeatureStore(SPEC).folder / "headers"
    Path(deleted.path).unlink()
    assert extracted(paths) == 1
    for file in (Path(damaged.path), index):
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
        for path, clip in zip(paths, FeatureStore(SPEC).clips(paths), strict=True):
            np.testing.assert_allclose(clip[:], SPEC.extract_file(path)[0], atol=3e-4)
        FeatureStore(SPEC).clips(paths)  # A repair removes the index, and this writes it again.


def test_values_are_checked_at_the_first_read_and_not_before_or_after(tmp_path, monkeypatch):
    path = write_wav(tmp_path / "a.wav", tone(440))
    extracted([path])
    checks = []
    monkeypatch.setattr(clip_file, "has_intact_values", lambda path, header: checks.append(path) is None)
    (clip,) = FeatureStore(SPEC).clips([path])
    assert checks == []
    assert len(clip[:2]) + len(clip[2:5]) == 5
    assert checks == [clip.path]


def test_a_store_that_is_deleted_while_in_use_is_filled_again(tmp_path, empty_cache, caplog):
    path = write_wav(tmp_path / "a.wav", tone(440))
    first, second = FeatureStore(SPEC).clips([Stretch(path, 0, 0.5), Stretch(path, 0.5, 1)])
    before = first[:]
    shutil.rmtree(empty_cache)
    np.testing.assert_array_equal(first[:], before)
    assert second.is_intact()  # The same decoding repaired it.
    assert "a.wav: its stored features are damaged or gone" in caplog.text


def test_a_recording_that_changes_during_extraction_stores_nothing(tmp_path, monkeypatch, empty_cache):
    path = write_wav(tmp_path / "a.wav", tone(440))
    extract_file = LogMel.extract_file

    def extract_while_recording(self, *arguments, **options):
        write_wav(path, tone(440, 2))
        return extract_file(self, *arguments, **options)

    monkeypatch.setattr(LogMel, "extract_file", extract_while_recording)
    with pytest.raises(InputError, match="changed while it was in use"):
        extracted([path])
    assert not list(empty_cache.glob("features-v1/*/*/*"))


def test_a_long_clip_is_written_and_checked_without_a_copy_of_it(tmp_path):
    values = np.random.default_rng(0).random((50_000, 256), np.float32)
    path = str(tmp_path / "clip")
    tracemalloc.start()
    header = clip_file.write(path, values, 1200, is_silent=False, exact=False)
    assert clip_file.has_intact_values(path, header)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < values.nbytes / 4
    np.testing.assert_allclose(clip_file.read_frames(path, header, 0, 50_000), values, atol=1e-5)


def test_values_of_very_different_scales_can_be_stored_exactly(tmp_path):
    values = np.array([[5000, 1e-7], [4000, 3e-7], [1, 2]], np.float32)
    path = str(tmp_path / "clip")
    clip_file.write(path, values, 1, is_silent=False, exact=True)
    np.testing.assert_array_equal(clip_file.read_frames(path, clip_file.read_header(path), 1, 3), values[1:])


def test_features_that_would_not_fit_are_refused_before_extraction(tmp_path, monkeypatch):
    path = write_wav(tmp_path / "a.wav", tone(440))
    usage = shutil.disk_usage(tmp_path)._replace(free=2000)  # A second takes 63 frames of 64 B.
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(InputError, match="make room"):
        extracted([path])
    assert extracted([Stretch(path, 0, 0.25)]) == 1


def test_bad_files_are_reported_together_and_good_ones_kept(tmp_path):
    good = write_wav(tmp_path / "good.wav", tone(440))
    write_wav(tmp_path / "huge.wav", tone(440) * 1e30, subtype="FLOAT")
    (tmp_path / "text.wav").write_text("hello")
    with pytest.raises(InputError) as caught:
        extracted([tmp_path / "gone.wav", good, tmp_path / "huge.wav", tmp_path / "text.wav"])
    assert [Path(line.split(": ")[0]).stem for line in str(caught.value).splitlines()] == ["gone", "huge", "text"]
    assert extracted([good]) == 0


def test_tau_2020_fits_in_about_5_gb(tmp_path):
    (clip,) = FeatureStore(LogMel()).clips([write_wav(tmp_path / "a.wav", tone(440, 10, 44100), 44100)])
    assert Path(clip.path).stat().st_size * 23035 < 5.1e9

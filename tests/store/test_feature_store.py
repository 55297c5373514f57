import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import tone, write_wav

from asc_keras import InputError
from asc_keras.common import hashes
from asc_keras.features import LogMel
from asc_keras.store import FeatureStore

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


def test_a_damaged_entry_is_extracted_again(tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(440))
    os.truncate(FeatureStore(SPEC).clips([path])[0].path, 100)
    assert extracted([path]) == 1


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

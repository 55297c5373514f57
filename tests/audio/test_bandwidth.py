import numpy as np
import pytest
import soxr
from helpers import noise, tone, write_wav

from asc_keras import audio


@pytest.mark.parametrize("earlier_rate", [8000, 11025, 16000, 22050, 32000, 44100])
def test_an_earlier_sample_rate_shows_in_the_bandwidth(tmp_path, earlier_rate):
    sound = soxr.resample(noise(earlier_rate) / 9, earlier_rate, 44100)
    path = write_wav(tmp_path / "a.wav", sound, 44100)
    assert audio.typical_bandwidth_hz([path]) == pytest.approx(earlier_rate / 2, rel=0.06)


@pytest.mark.parametrize("hz", [100, 440, 1000, 3000])
def test_a_low_sound_is_not_a_narrow_recording(tmp_path, hz):
    path = write_wav(tmp_path / "a.wav", np.sin(2 * np.pi * hz * np.arange(44100) / 44100) / 2, 44100)
    assert audio.typical_bandwidth_hz([path]) == 22050


def test_silent_and_unreadable_files_have_no_bandwidth(tmp_path):
    paths = [write_wav(tmp_path / "silent.wav", np.zeros(9000)), tmp_path / "missing.wav"]
    assert audio.typical_bandwidth_hz(paths) is None
    assert audio.typical_bandwidth_hz([*paths, write_wav(tmp_path / "a.wav", tone(440))]) == 8000


def test_the_share_in_a_band_follows_the_squares_of_the_amplitudes(tmp_path):
    time = np.arange(384000) / 384000
    sound = 0.2 + 0.1 * np.sin(2 * np.pi * 1000 * time) + 0.3 * np.sin(2 * np.pi * 45000 * time)
    path = write_wav(tmp_path / "bat.wav", sound, 384000)
    assert audio.share_in_band(path, 0, 22050) == pytest.approx(0.1, abs=1e-3)
    assert audio.power_in_band(path, 0, 22050) == pytest.approx(0.1**2 / 2, rel=0.01)

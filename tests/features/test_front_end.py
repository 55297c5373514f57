import math
import pickle

import numpy as np
import pytest
from helpers import noise, write_wav

from asc_keras import InputError, audio
from asc_keras.features import LogMel, OpenL3

SPEC = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=160, bands=32, deltas=False)


def test_a_stretch_has_the_features_of_a_file_cut_to_it(tmp_path):
    samples = np.r_[noise(16000) / 9, np.zeros(8000, "f")]
    path = write_wav(tmp_path / "a.wav", samples, subtype="FLOAT")
    spans = [(0.25, 0.75), (0.25, 0.75), (1.0, math.nan)]
    plain, looped, silent = sorted(SPEC.extract_stretches(path, spans, [0, 1, 0]), key=lambda part: part.position)
    np.testing.assert_allclose(plain.frames, SPEC.extract(samples[4000:12000]), atol=1e-5)
    np.testing.assert_allclose(looped.frames, SPEC.extract(np.tile(samples[4000:12000], 2)), atol=1e-5)
    assert [(part.seconds, part.is_silent) for part in (plain, looped, silent)] == [(0.5, False)] * 2 + [(0.5, True)]


def test_a_meter_hears_the_file_that_is_extracted(tmp_path):
    for level, is_silent in ((0, True), (0.1, False)):
        meter = audio.Meter()
        SPEC.extract_file(write_wav(tmp_path / "a.wav", noise(8000) * level), meter=meter)
        assert meter.is_silent == is_silent


def test_frames_come_before_the_recording_has_ended():
    def endless():
        while True:
            yield noise(16000)

    first = next(SPEC.finite_frame_blocks(endless()))
    np.testing.assert_allclose(first, SPEC.extract(np.tile(noise(16000), 3))[: len(first)], atol=1e-5)


@pytest.mark.parametrize("total", [1600, 1601, 1759, 5000])
def test_waveform_windows_are_cut_from_the_recording_padded_to_whole_hops(total):
    samples = noise(total)
    frames = 1 + total // 160
    padded = np.pad(samples, (0, frames * 160 - total), "reflect")
    windows = list(SPEC.waveform_windows(samples, 1650))
    np.testing.assert_array_equal(windows[0], padded[:1650])
    np.testing.assert_array_equal(windows[-1], padded[(frames - 11) * 160 :][:1650])


def test_only_plain_log_mels_fit_inside_a_file():
    class Own(LogMel):
        def extract(self, samples):
            return super().extract(samples) + 1

    SPEC.check_fits_in_file()
    for front_end in (Own(), OpenL3(), LogMel(fft_samples=400)):
        with pytest.raises(InputError, match=r"only the log_mel|power of two"):
            front_end.check_fits_in_file()


def test_log_mels_can_be_sent_to_a_worker_process():
    assert SPEC.band_powers is not None
    assert pickle.loads(pickle.dumps(SPEC)) == SPEC

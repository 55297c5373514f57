import librosa
import numpy as np
import pytest
import scipy.signal
from helpers import noise, tone

from asc_keras import InputError, audio
from asc_keras.config import load_experiment
from asc_keras.features import LogMel, front_end_from, log_mel_deltas
from asc_keras.store import FeatureStore

pytestmark = pytest.mark.filterwarnings("ignore:Empty filters")

WITHIN_80_DB = np.log(1e8)


def by_librosa(samples, spec):
    mel = librosa.feature.melspectrogram(
        y=samples,
        sr=spec.sample_rate_hz,
        n_fft=spec.fft_samples,
        win_length=spec.window_samples,
        hop_length=spec.hop_samples,
        window=spec.window,
        pad_mode=spec.padding,
        power=spec.power,
        n_mels=spec.bands,
        fmin=spec.fmin_hz,
        fmax=spec.fmax_hz,
        htk=spec.mel_scale == "htk",
        norm=None if spec.mel_norm == "none" else "slaney",
    )
    return np.log(mel + spec.log_offset).T


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": "hamming", "window_samples": 1764, "hop_samples": 882, "power": 1, "bands": 40},
        {"mel_scale": "slaney", "mel_norm": "slaney", "padding": "constant", "fmin_hz": 50, "fmax_hz": 14000},
        {"sample_rate_hz": 32000, "fft_samples": 4096, "window_samples": 3071, "hop_samples": 500, "log_offset": 1e-5},
    ],
)
def test_every_setting_means_what_it_does_in_librosa(settings):
    spec = LogMel(**settings)
    samples = tone(440, 4, spec.sample_rate_hz)
    np.testing.assert_allclose(spec.extract(samples), by_librosa(samples, spec), atol=1e-3)
    assert front_end_from(spec.spec()) == spec


def test_the_2023_front_end_is_scipys_filter_and_window_with_tensorflows_kaldi_style_bank():
    import tensorflow as tf

    spec = front_end_from(load_experiment("cp_mobile_2023").features.model_dump())
    samples = tone(440, 1, 32000)
    emphasized = scipy.signal.lfilter([1, -0.97], 1, samples)[1:]
    window = scipy.signal.get_window("hann", 3072, fftbins=False)
    stft = librosa.stft(emphasized, n_fft=4096, hop_length=500, win_length=3072, window=window, pad_mode="reflect")
    bank = tf.signal.linear_to_mel_weight_matrix(256, 2049, 32000, 0, 15500, tf.float64).numpy()
    expected = (np.log(bank.T @ np.abs(stft) ** 2 + 1e-5) + 4.5) / 5
    assert spec.input_shape(1) == (256, 64, 1)
    np.testing.assert_allclose(spec.finish(spec.extract(samples))[..., 0], expected, atol=1e-3)
    np.testing.assert_allclose(spec.extract_blocks(np.split(samples, [1, 2, 9000])), spec.extract(samples), atol=1e-5)


def test_stored_real_clips_are_within_1e_3_of_librosa(real_data):
    paths = [*(real_data / "tau_clips").glob("*.wav"), *audio.find(real_data / "esc10")[::10]]
    for path, stored in zip(paths, FeatureStore(LogMel()).clips(paths), strict=True):
        expected = by_librosa(audio.load(path, 44100), LogMel())
        audible = expected > expected.max() - WITHIN_80_DB
        assert np.abs(stored[:] - expected)[audible].max() < 1e-3, path


def test_deltas_are_the_slope_over_five_frames():
    samples = noise(441000) / 10
    log_mel = by_librosa(samples, LogMel()).T
    delta = scipy.signal.savgol_filter(log_mel, 5, 1, deriv=1)
    expected = np.stack([log_mel, delta, scipy.signal.savgol_filter(delta, 5, 1, deriv=1)], axis=-1)[:, 4:-4]
    features = log_mel_deltas(samples, sample_rate=44100)
    assert (features.shape, features.dtype) == ((256, 423, 3), np.float32)
    np.testing.assert_allclose(features, expected, atol=1e-3)


def test_silence_and_other_rates():
    features = log_mel_deltas(np.zeros((480000, 2)), sample_rate=48000)
    np.testing.assert_allclose(features, np.broadcast_to([-18.4207, 0, 0], (256, 423, 3)), atol=1e-4)


def test_finish_runs_on_tensors_too():
    from keras import ops

    frames = noise(20, 256)
    np.testing.assert_allclose(LogMel().finish(ops.convert_to_tensor(frames), ops), LogMel().finish(frames), atol=1e-6)


def test_audio_too_short_for_deltas_is_refused():
    with pytest.raises(InputError, match="deltas need 9"):
        log_mel_deltas(np.zeros(8000))


def test_empty_bands_are_reported():
    assert LogMel().warnings() == []
    empty = (librosa.filters.mel(sr=44100, n_fft=512, n_mels=256, htk=True).max(axis=1) == 0).sum()
    assert LogMel(fft_samples=512).warnings()[0].startswith(f"{empty} of 256")

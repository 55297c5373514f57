from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.signal
from helpers import noise, tone, write_wav

from asc_keras import InputError, audio, pipeline
from asc_keras.features import LogMel, OpenL3

SPEC = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=160, bands=32, deltas=False)
TO_DECIBELS = 10 / np.log(10)


def augmented(augmentation, sounds, spec=SPEC, devices="a", **options):
    """The batch in the sounds' order, each its own class, with the augmentation and without."""
    clips = pd.DataFrame({"label": [f"{n:03}" for n in range(len(sounds))], "device": devices})
    stored = SimpleNamespace(
        table=clips,
        front_end=spec,
        clip_seconds=len(sounds[0]) / spec.sample_rate_hz,
        features=[spec.extract(sound) for sound in sounds],
    )
    batches = pipeline.TrainingBatches(stored, batch_size=len(sounds), augmentations=[partial(augmentation, **options)])
    batches.soft_targets = np.eye(len(sounds), dtype="f")
    after, before = batches.batch(0), batches.batch(0, augment=False)
    order = np.argsort(after.clips)
    np.testing.assert_array_equal(after.soft_targets, after.targets)
    return after.features[order], before.features[order], after.targets[order]


def features(samples, spec=SPEC):
    return spec.finish(spec.extract(np.float32(samples)))


@pytest.mark.parametrize("settings", [{}, {"power": 1, "deltas": True, "scaling": "fixed", "log_offset": 1e-2}])
def test_a_gain_gives_the_features_of_the_louder_waveform(settings):
    spec, sound = SPEC.model_copy(update=settings), np.r_[noise(4000), np.zeros(4000, "f")] / 10
    rngs = [np.random.default_rng([0, 0, 0, 1])]
    rngs[0].integers(0, endpoint=True)  # The crop's draw.
    after = augmented(pipeline.gain, [sound], spec, max_decibels=20)[0]
    np.testing.assert_allclose(after[0], features(sound * 10 ** (rngs[0].uniform(-20, 20) / 20), spec), atol=2e-3)


def test_a_ripple_is_smooth_constant_in_time_and_as_large_as_asked():
    after, before, _ = augmented(pipeline.gain, [noise(800)] * 400, max_decibels=0, ripple_decibels=4)
    decibels = (after - before)[..., 0] * TO_DECIBELS
    assert decibels.std(axis=2).max() < 1e-3
    assert np.abs(np.diff(decibels, 2, axis=1)).max() < 2.5
    np.testing.assert_allclose(decibels[:, 0, 0].std(), 4 * np.sqrt((1 / np.arange(1, 7) ** 2).sum()), rtol=0.1)


def test_bandwidth_cuts_the_ends_of_some_examples_and_spares_the_middle():
    after, before, _ = augmented(pipeline.bandwidth, [noise(800)] * 300, min_high_cut_hz=4000, max_low_cut_hz=400)
    decibels = (after - before)[:, :, 0, 0] * TO_DECIBELS
    assert 0.22 < (decibels.min(axis=1) < -1).mean() < 0.38
    assert decibels.max() < 1e-3
    assert decibels[:, 0].min() < -40 < decibels[:, -1].min() < -15 < -1.5 < decibels[:, 14].min()


def test_a_real_response_as_band_gains_is_within_a_decibel_of_convolving_with_it(real_data, tmp_path):
    spec = LogMel(fft_samples=1024, hop_samples=512, bands=64, deltas=False)
    sound = audio.load(real_data / "tau_clips/airport-barcelona-0-0-a.wav", 44100)
    for path in audio.find(real_data / "micirp")[::13]:
        response = audio.load(path, 44100)
        folder = write_wav(tmp_path / path.stem / "r.wav", response, 44100, subtype="FLOAT").parent
        after, before, _ = augmented(pipeline.impulse_responses, [sound], spec, folder=str(folder), probability=1)
        convolved = features(scipy.signal.fftconvolve(sound, response)[: len(sound)], spec)
        errors, changes = (np.abs((x[0] - convolved).mean(axis=1)) * TO_DECIBELS for x in (after, before))
        assert np.median(errors) < 1 < np.median(changes), path


def test_responses_reach_only_the_devices_named(tmp_path):
    write_wav(tmp_path / "half.wav", [0, 0.5, 0])
    options = {"folder": str(tmp_path), "probability": 1, "devices": ("a",)}
    after, before, _ = augmented(partial(pipeline.impulse_responses, **options), [noise(800)] * 2, devices=["a", "b"])
    np.testing.assert_allclose((after - before).mean(axis=(1, 2, 3)), [np.log(0.25), 0], atol=1e-3)
    with pytest.raises(InputError, match="missing: holds no recordings"):
        augmented(pipeline.impulse_responses, [noise(800)], folder=str(tmp_path / "missing"))


def test_a_roll_is_a_circular_shift_of_whole_frames_up_to_its_limit():
    after, before, _ = augmented(pipeline.roll, [noise(3200)] * 80, max_seconds=0.03)
    shifts = [[n for n in range(-9, 9) if np.allclose(np.roll(before[0], n, 1), x, atol=1e-4)] for x in after]
    assert {shift for (shift,) in shifts} == set(range(-3, 4))


def test_a_warp_moves_a_beep_in_time_and_pitch_within_its_limits():
    beep = np.r_[np.zeros(7920), tone(1000, 0.01), np.zeros(7920)].astype("f")
    after, before, _ = augmented(pipeline.warp, [beep] * 200, max_speed=1.25, max_bands=2)
    bands, frames = np.array([np.unravel_index(x.argmax(), x.shape)[:2] for x in [*before[:1], *after]]).T
    assert set(bands[1:] - bands[0]) == {-2, -1, 0, 1, 2}
    assert (frames[0], pytest.approx(frames.min(), abs=2), pytest.approx(frames.max(), abs=2)) == (50, 40, 63)


def test_mixed_sounds_are_the_between_class_sum_of_the_waveforms():
    time = np.arange(8001) / 16000
    low, high = np.cos(2 * np.pi * 500 * time, dtype="f") / 2, np.cos(2 * np.pi * 4000 * time, dtype="f") / 8
    after, _, targets = augmented(pipeline.mix_sounds, [low, high])
    share = targets[0, 0]
    expected = features((share * low + (1 - share) * 4 * high) / np.hypot(share, 1 - share))
    np.testing.assert_allclose(after[0][expected > 0], expected[expected > 0], atol=0.02)


def test_freq_mixstyle_blends_each_bands_statistics_and_keeps_its_pattern():
    sounds = [
        noise(8000) / 10,
        scipy.signal.lfilter([1], [1, -0.9], noise(8000, seed=1) * np.hanning(8000)).astype("f"),
    ]
    after, before, targets = augmented(pipeline.freq_mixstyle, sounds, probability=1, alpha=5)
    means, deviations = before.mean(axis=2), before.std(axis=2, ddof=1)
    weight = np.median((after[0].mean(axis=1) - means[1]) / (means[0] - means[1]))
    mean, deviation = (weight * x[0] + (1 - weight) * x[1] for x in (means, deviations))
    assert 0 < weight < 1
    expected = (before[0, ..., 0] - means[0]) / deviations[0] * deviation + mean
    np.testing.assert_allclose(after[0, ..., 0], expected, atol=2e-3)
    np.testing.assert_array_equal(targets, np.eye(2))
    np.testing.assert_array_equal(*augmented(pipeline.freq_mixstyle, sounds, probability=0)[:2])


def test_embeddings_have_no_power_to_change():
    with pytest.raises(InputError, match="only log_mel features suit gain"):
        pipeline.TrainingBatches(None, OpenL3(), clip_seconds=1, augmentations=[pipeline.gain])

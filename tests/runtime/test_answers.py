"""What a classifier makes of its network's outputs. The networks here are plain functions, so nothing is trained."""

import logging
import tracemalloc

import numpy as np
import pytest
import soxr
from helpers import noise, tone, write_wav

from asc_keras import Classifier, InputError
from asc_keras.features import LogMel, front_end_from
from asc_keras.runtime import ModelCard, Network, spool

FRONT_END = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=256, bands=32, deltas=False)


def by_level(example):
    """Sure of "sound" for a window that holds some, and of "nothing" otherwise."""
    has_sound = example.max() > -10 if example.ndim == 3 else np.abs(example).max() > 1e-3
    return np.float32([0.1, 0.9] if has_sound else [0.9, 0.1])


def by_content(example):
    """Changes with every value of the input, and with its place."""
    value = np.sin(np.sum(example.ravel() * np.arange(example.size) / example.size)) ** 2
    return np.float32([value, 1 - value])


def classifier_of(forward=by_level, min_confidence=0, known_only=False, **card):
    network = Network(forward, ModelCard(("nothing", "sound"), FRONT_END, 1.0, **card))
    return Classifier(network, min_confidence=min_confidence, known_only=known_only)


def warnings_in(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


@pytest.mark.parametrize("form", ["features", "waveform"])
@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("kind", ["zeros", "offset", "dither"])
def test_silence_has_no_label_in_a_file_or_an_array(tmp_path, form, rate, kind):
    dither = np.random.default_rng(0).integers(-1, 2, 2 * rate) / 32768
    samples = {"zeros": np.zeros(2 * rate), "offset": np.full(2 * rate, 0.1), "dither": dither}[kind]
    classifier, path = classifier_of(input=form), write_wav(tmp_path / "a.wav", samples, rate)
    for prediction in (classifier.predict(path), classifier.predict(samples, rate), classifier.predict_all(path)[0][1]):
        assert (prediction.label, prediction.reason) == (None, "silent")
        assert sum(prediction.probabilities.values()) == pytest.approx(1)


def test_very_quiet_sound_and_a_single_click_are_not_silence():
    click = np.zeros(48000)
    click[47990] = 0.5
    assert classifier_of().predict(tone(440) / 1000, 16000).reason is None
    assert classifier_of().predict(click, 16000).reason is None


def test_silent_windows_of_a_timeline_and_a_stream_have_no_label(tmp_path):
    samples = np.concatenate([tone(440), np.zeros(32000, np.float32), tone(440)])
    classifier = classifier_of()
    timeline = classifier.timeline(write_wav(tmp_path / "a.wav", samples))
    for windows in (timeline, classifier.stream(np.array_split(samples, 99), 16000)):
        assert [window.reason for window in windows] == [None, "silent", "silent", None]


@pytest.mark.parametrize("form", ["features", "waveform"])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_digital_silence_does_not_dilute_a_recording(form, rate):
    samples = np.pad(tone(440, rate=rate), (0, 9 * rate))
    assert classifier_of(input=form).predict(samples, rate).probabilities["sound"] == pytest.approx(0.9)


def test_stored_features_leave_out_the_same_silence():
    frames = FRONT_END.extract(np.pad(tone(440), (0, 9 * 16000)))
    assert classifier_of().probabilities(frames.astype(np.float16))[1] == pytest.approx(0.9)


def test_a_quiet_passage_still_counts():
    samples = np.concatenate([noise(48000) * 1e-5, tone(440, 0.9)])
    assert classifier_of().predict(samples, 16000).probabilities["sound"] == pytest.approx((3 * 0.1 + 0.9) / 4)


def test_familiarity_is_averaged_and_decides_only_with_known_only():
    def forward(example):
        return by_level(example), np.float32([3.0 if example.max() > -10 else 1.0])

    samples = np.concatenate([noise(48000) * 1e-5, tone(440, 0.9)])
    plain = classifier_of(forward, familiarity_threshold=2).predict(samples, 16000)
    assert (plain.label, plain.familiarity, plain.reason) == ("nothing", 1.5, None)

    strict = classifier_of(forward, familiarity_threshold=2, known_only=True, min_confidence=0.95)
    reasons = [strict.predict(sound, 16000).reason for sound in (np.zeros(999), samples, tone(440))]
    assert reasons == ["silent", "unfamiliar", "not sure"]
    assert classifier_of(forward, familiarity_threshold=3, known_only=True).predict(tone(440), 16000).label == "sound"


def test_a_model_without_familiarity_gives_none_and_refuses_known_only():
    assert classifier_of().predict(tone(440), 16000).familiarity is None
    with pytest.raises(InputError, match="`known_only` needs"):
        classifier_of(known_only=True)


def test_a_card_writes_only_what_is_set_and_reads_it_back():
    plain = classifier_of().card
    full = classifier_of(run_id="abc", bandwidth_hz=7500, familiarity_threshold=0.0).card
    assert [ModelCard.from_bytes(card.to_bytes()) for card in (plain, full)] == [plain, full]
    assert plain.to_bytes().endswith(b'"input":"features","share":1}')


@pytest.mark.parametrize("stored_rate", [8000, 44100])
def test_narrow_sound_gets_one_note_with_both_bandwidths(tmp_path, caplog, stored_rate):
    call = soxr.resample(noise(40000) / 9, 8000, stored_rate)
    paths = [write_wav(tmp_path / f"{number}.wav", call, stored_rate) for number in range(3)]
    for use in (
        lambda classifier: classifier.predict(paths[0]),
        lambda classifier: classifier.predict_all(tmp_path),
        lambda classifier: list(classifier.timeline(paths[0])),
        lambda classifier: list(classifier.stream(np.array_split(call, 99), stored_rate)),
        lambda classifier: [classifier.predict(call, stored_rate) for _ in range(3)],
    ):
        caplog.clear()
        use(classifier_of())
        (note,) = warnings_in(caplog)
        assert "about 4,000 Hz" in note or "about 3,900 Hz" in note
        assert "8,000 Hz" in note


def test_sound_as_wide_as_the_training_clips_gets_no_note(caplog):
    classifier_of().predict(tone(300), 16000)
    classifier_of(bandwidth_hz=4000).predict(tone(300, rate=8000), 8000)
    classifier_of(bandwidth_hz=22050).predict(tone(300), 16000)
    classifier_of().predict(np.zeros(8000), 8000)
    assert not warnings_in(caplog)
    classifier_of(bandwidth_hz=7000).predict(tone(300, rate=8000), 8000)
    assert "training clips reached 7,000 Hz" in caplog.text


def test_in_a_folder_what_can_be_decoded_is_used_and_the_rest_is_named(tmp_path, caplog):
    write_wav(tmp_path / "a.rec", tone(440), format="WAV")
    (tmp_path / "broken.wav").touch()
    (tmp_path / "notes.doc").write_text("rain")
    (first, prediction), (_, error) = classifier_of().predict_all(tmp_path)
    assert (first.name, prediction.label) == ("a.rec", "sound")
    assert "broken.wav: is empty" in str(error)
    assert "passing over notes.doc" in caplog.text


def test_a_long_recording_gets_the_mean_of_evenly_spread_windows_also_from_disk(monkeypatch):
    samples = noise(650_000) / 9
    frames = FRONT_END.extract(samples)
    starts = np.linspace(0, len(frames) - 63, 41).round().astype(int)
    expected = np.mean([by_content(frames[start : start + 63].T[..., None]) for start in starts], axis=0)
    monkeypatch.setattr(spool, "_MOST_BYTES_IN_MEMORY", 1000)
    found = classifier_of(by_content).predict(samples, 16000)
    np.testing.assert_allclose(list(found.probabilities.values()), expected, atol=1e-4)


@pytest.mark.parametrize("form", ["features", "waveform"])
def test_windows_that_wait_on_disk_get_the_answers_of_their_samples(tmp_path, monkeypatch, form):
    samples = noise(160_000) / 9
    classifier, path = classifier_of(by_content, input=form), write_wav(tmp_path / "a.wav", samples, subtype="FLOAT")
    expected = [classifier.predict(samples[start * 16000 :][:80000], 16000).probabilities for start in (0, 2, 4, 5)]
    monkeypatch.setattr(spool, "_MOST_BYTES_IN_MEMORY", 1000)
    assert [window.probabilities for window in classifier.timeline(path, 5, 2)] == expected


@pytest.mark.parametrize("form", ["features", "waveform"])
def test_memory_follows_neither_a_recordings_length_nor_a_windows(tmp_path, monkeypatch, form):
    monkeypatch.setattr(spool, "_MOST_BYTES_IN_MEMORY", 2**20)
    classifier = classifier_of(input=form)

    def peak_bytes(minutes):
        path = write_wav(tmp_path / "a.wav", np.tile(tone(300, 60), minutes))
        tracemalloc.start()
        classifier.predict(path)
        list(classifier.timeline(path, window=60 * minutes))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    classifier.predict(tone(300), 16000)
    assert peak_bytes(25) < peak_bytes(3) + 5e6  # The 22 minutes between them are 84 MB of samples and 11 of frames.


def test_a_summary_of_folds_given_as_the_model_names_a_fold(tmp_path):
    with pytest.raises(InputError, match=r"holds no model\.tflite"):
        Classifier(tmp_path)
    for fold in ("fold-1", "fold-2"):
        (tmp_path / fold).mkdir()
        (tmp_path / fold / "model.tflite").touch()
    with pytest.raises(InputError, match=r"such as .*fold-1"):
        Classifier(tmp_path)


def test_feature_files_are_labelled_whole_and_along_a_timeline(tmp_path):
    front_end = front_end_from({"name": "arrays", "hop_seconds": 0.1, "axes": ["bands", "frames"]})
    frames = noise(25, 4) - 50
    frames[10:20] += 50
    np.save(tmp_path / "a.npy", frames.T)
    card = ModelCard(("nothing", "sound"), front_end.for_data([tmp_path / "a.npy"]), 1.0)
    classifier = Classifier(Network(by_level, card))
    write_wav(tmp_path / "a.wav", tone(440))
    assert [path.name for path, _ in classifier.predict_all(tmp_path)] == ["a.npy"]
    windows = [(window.start, window.end, window.label) for window in classifier.timeline(tmp_path / "a.npy")]
    assert windows == [(0, 1, "nothing"), (1, 2, "sound"), (1.5, 2.5, "sound")]
    assert classifier.probabilities(np.float32([[-50] * 4] * 10 + [[0, 1, 2, 3]] * 10))[1] == pytest.approx(0.5)

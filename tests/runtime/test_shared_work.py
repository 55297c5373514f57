import json
import tracemalloc
from dataclasses import replace

import keras
import numpy as np
import pytest
from helpers import tone, write_wav

from asc_keras import Classifier, audio, streaming, tflite
from asc_keras.export import to_tflite
from asc_keras.features import LogMel
from asc_keras.runtime import Network
from asc_keras.runtime.card import ENTRY
from asc_keras.runtime.shared_work import Window

RATE = 8000
FRONT_END = LogMel(sample_rate_hz=RATE, fft_samples=256, hop_samples=96, bands=12, scaling="fixed", pre_emphasis=0.5)


@pytest.fixture(scope="module")
def network():
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Conv2D(4, 3, 2, "same", activation="relu") for _ in range(2)]
    head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Rescaling(8.0), keras.layers.Dense(3, "softmax")]
    return keras.Sequential([keras.Input(FRONT_END.input_shape(1)), *layers, *head])


def export(network, path, **options):
    return to_tflite(network, path, labels=list("abc"), front_end=FRONT_END, seconds=1, **options).path


@pytest.fixture(scope="module")
def model(network, tmp_path_factory):
    return export(network, tmp_path_factory.mktemp("shared") / "model.tflite")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    parts = [tone(hz, 2.3, RATE, seed=hz) * min(hz, 1) for hz in (300, 2000, 0, 900, 3000) * 2]
    return write_wav(tmp_path_factory.mktemp("shared") / "long.wav", np.concatenate(parts), RATE)


def probabilities(timeline):
    return np.array([list(window.probabilities.values()) for window in timeline])


@pytest.mark.parametrize(("window", "hop"), [(None, 0.25), (2.5, 0.7)])
def test_shared_windows_are_close_to_windows_by_themselves(model, recording, window, hop):
    shared = list(Classifier(model).timeline(recording, window, hop))
    exact = list(Classifier(model, share_work=False).timeline(recording, window, hop))
    assert [(row.start, row.end, row.reason) for row in shared] == [(row.start, row.end, row.reason) for row in exact]
    assert 0 < np.abs(probabilities(shared) - probabilities(exact)).mean() < 0.015
    assert probabilities(exact).std(axis=0).max() > 0.1


@pytest.mark.parametrize(("hop", "seconds"), [(0.3, 23), (0.01, 2)])
def test_a_file_on_several_cores_gives_what_a_stream_gives(model, recording, tmp_path, monkeypatch, hop, seconds):
    monkeypatch.setattr("asc_keras.runtime.shared_work.usable_cores", lambda: 2)
    sound = audio.load(recording, RATE)[: seconds * RATE]
    from_file = list(Classifier(model).timeline(write_wav(tmp_path / "a.wav", sound, RATE), hop=hop))
    live = list(Classifier(model).stream(np.array_split(sound, 77), RATE, hop=hop))
    np.testing.assert_allclose(probabilities(from_file), probabilities(live), atol=1e-5)


@pytest.mark.parametrize("level", [0, 1e-4])
def test_silent_and_very_quiet_windows_are_exact_and_the_others_are_as_if_nothing_was_skipped(
    model, monkeypatch, level
):
    quiet = level * np.random.default_rng(0).standard_normal(2 * RATE)
    sound = np.concatenate([tone(500, 2, RATE), quiet, tone(2000, 2, RATE)])

    def timeline(**options):
        return probabilities(Classifier(model, **options).stream([sound], RATE, hop=0.25))

    shared, exact = timeline(), timeline(share_work=False)
    monkeypatch.setattr("asc_keras.runtime.shared_work._QUIET_POWER", -1)
    unbroken = timeline()
    is_quiet = np.isin(np.arange(len(exact)), range(8, 13))
    np.testing.assert_array_equal(shared[is_quiet], exact[is_quiet])
    assert np.abs(unbroken[is_quiet] - exact[is_quiet]).max() > 1e-3
    np.testing.assert_allclose(shared[~is_quiet], unbroken[~is_quiet], atol=1e-5)


@pytest.mark.parametrize("loud_piece", range(4))
@pytest.mark.parametrize("offset", [0, 0.3])
def test_a_window_is_quiet_by_the_variance_of_its_own_samples(loud_piece, offset):
    """The window starts within the second piece, whose earlier samples must not count."""
    answers = set()
    for level in np.geomspace(1e-4, 1, 25):
        pieces = np.full((4, 1001), offset, np.float32)
        pieces[loud_piece, :700] += level * np.resize([1, -1, 0], 700)
        for start in (1301, 1801):
            is_quiet = Window(start, pieces.size, tuple(pieces)).is_quiet()
            assert is_quiet == (pieces.ravel()[start:].var(dtype=float) <= 1e-7)
            answers.add(is_quiet)
    assert answers == ({True} if loud_piece == 0 else {True, False})


def test_the_first_window_is_answered_when_it_is_full_and_as_predict_does(model):
    sound = tone(500, 3, RATE)
    chunks = iter(sound.reshape(6, -1))
    first = next(Classifier(model).stream(chunks, RATE, hop=0.25))
    assert len(list(chunks)) == 4
    assert first.probabilities == pytest.approx(Classifier(model).predict(sound[:RATE], RATE).probabilities, abs=1e-5)
    (short,) = Classifier(model).stream([sound[:3000]], RATE, hop=0.25)
    assert short.probabilities == Classifier(model).predict(sound[:3000], RATE).probabilities


def test_a_waveform_file_shares_work_too(network, model, recording, tmp_path):
    waveform = Classifier(export(network, tmp_path / "a.tflite", input="waveform"))
    expected = probabilities(Classifier(model).timeline(recording, hop=0.25))
    np.testing.assert_allclose(probabilities(waveform.timeline(recording, hop=0.25)), expected, atol=1e-5)


def test_a_file_of_the_first_release_and_the_exact_flag_keep_each_window_by_itself(cli, model, recording, tmp_path):
    graph = tflite.parse(model.read_bytes())
    card = json.loads(graph.metadata[ENTRY])
    graph.metadata[ENTRY] = json.dumps({key: value for key, value in card.items() if key != "share"}).encode()
    (tmp_path / "old.tflite").write_bytes(tflite.serialize(graph))
    sound = audio.load(recording, RATE)
    expected = Classifier(model).predict(sound[2 * RATE : 3 * RATE], RATE).probabilities
    for arguments in ([tmp_path / "old.tflite", recording], [model, recording, "--exact"]):
        assert json.loads(cli("predict", *arguments, "--hop", 0.25, "--json")[1])[8]["probabilities"] == expected
    assert json.loads(cli("predict", model, recording, "--hop", 0.25, "--json")[1])[8]["probabilities"] != expected


def test_a_front_end_that_is_not_local_falls_back_on_windows(model, recording):
    network = Network.open(model)
    by_peak = replace(network, card=replace(network.card, front_end=FRONT_END.model_copy(update={"scaling": "peak"})))
    timelines = [list(Classifier(by_peak, share_work=share).timeline(recording, hop=0.3)) for share in (True, False)]
    assert timelines[0] == timelines[1]
    with pytest.raises(streaming.NotStreamable, match="LogMel front end"):
        Classifier(by_peak).streamed()


def test_the_streamed_form_of_a_classifier_scores_clips(model):
    classifier, sound = Classifier(model), tone(500, 2.5, RATE)
    windowed, streamed = classifier.predict(sound, RATE), classifier.streamed().predict(sound, RATE)
    assert streamed.probabilities != windowed.probabilities
    assert streamed.probabilities == pytest.approx(windowed.probabilities, abs=0.03)


def test_windows_that_barely_overlap_are_computed_by_themselves(model, recording):
    timelines = [list(Classifier(model, share_work=share).timeline(recording, hop=0.9)) for share in (True, False)]
    assert timelines[0] == timelines[1]


def test_a_streams_memory_does_not_follow_its_length(model):
    def peak(seconds):
        tracemalloc.start()
        for _ in classifier.stream([chunk] * seconds, RATE, hop=0.33):
            pass
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    classifier, chunk = Classifier(model), tone(500, 1, RATE)
    peak(3)
    assert peak(80) < peak(10) + 30_000  # The frames of the seconds between them are 280,000 bytes.

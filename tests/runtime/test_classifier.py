import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ai_edge_litert.schema_py_generated import ReducerOptionsT
from helpers import PITCHES_HZ, in_new_process, tone, write_wav

import asc_keras
from asc_keras import Classifier, InputError, tflite
from asc_keras.runtime.card import ENTRY


@pytest.mark.parametrize(("seconds", "rate", "channels"), [(1, 16000, 1), (0.9, 44100, 2), (7.5, 48000, 1)])
def test_any_length_rate_and_channel_count_is_labelled(quick_run, tmp_path, seconds, rate, channels):
    classifier = Classifier(quick_run.tflite_model)
    for label, hz in PITCHES_HZ.items():
        samples = asc_keras.audio.to_mono(tone(hz * 1.02, seconds, seed=99), 16000, rate)
        prediction = classifier.predict(write_wav(tmp_path / "a.wav", np.tile(samples[:, None], channels), rate))
        assert prediction.label == label
        assert sum(prediction.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_a_long_recording_gets_the_mean_of_its_windows_in_keras(quick_run):
    classifier = Classifier(quick_run)
    front_end = classifier.card.front_end
    halves = [front_end.extract(tone(hz)) for hz in (300, 4000)]
    expected = asc_keras.load_model(quick_run)(np.stack([front_end.finish(half) for half in halves])).numpy()
    np.testing.assert_allclose(classifier.probabilities(np.concatenate(halves)), expected.mean(axis=0), atol=0.01)


def test_threads_give_the_answers_of_a_loop(quick_run, tones):
    classifier = Classifier(quick_run)
    results = classifier.predict_all([tones])
    assert len(results) == 45
    assert all(prediction == classifier.predict(path) for path, prediction in results)


def test_predicting_loads_no_tensorflow(quick_run, tones):
    code = f"""
import sys
from asc_keras.cli import main
main(["predict", r"{quick_run.tflite_model}", r"{tones}/NA/0.wav"])
print(sorted({{"keras", "pandas", "tensorflow"}} & set(sys.modules)))
"""
    assert in_new_process(code).endswith("[]")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: b"hello", "not a TFLite model"),
        (lambda content: content.replace(b'"format":1', b'"format":9'), "upgrade asc-keras"),
        (lambda content: content.replace(b"log_mel", b"unknown"), "no known front end"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(quick_run, tmp_path, damage, message):
    (tmp_path / "bad.tflite").write_bytes(damage(quick_run.tflite_model.read_bytes()))
    with pytest.raises(InputError, match=f"bad.tflite: .*{message}"):
        Classifier(tmp_path / "bad.tflite")


def test_a_short_recording_is_its_audio_looped_in_prediction_and_in_the_store(quick_run, tmp_path):
    classifier, path = Classifier(quick_run), write_wav(tmp_path / "a.wav", tone(1200, 0.3))
    looped = classifier.predict(np.tile(asc_keras.audio.load(path, 16000), 4)[:16000], 16000)
    assert classifier.predict(path) == looped
    (stored,) = asc_keras.store.ClipSet(pd.DataFrame({"filename": [str(path)]}), classifier.card.front_end, 1).features
    np.testing.assert_allclose(classifier.probabilities(stored), list(looped.probabilities.values()), atol=1e-3)


def test_classifiers_made_in_several_threads_agree_and_leave_the_streams_alone(quick_run):
    streams = sys.stdout, sys.stderr
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: Classifier(quick_run).predict(tone(300), 16000), range(32)))
    assert found == [Classifier(quick_run).predict(tone(300), 16000)] * 32
    assert (sys.stdout, sys.stderr) == streams
    assert not sys.stdout.closed


def test_a_files_second_output_is_its_familiarity(quick_run, tmp_path):
    """The test gives the file a second output of its own: the highest probability."""
    graph = tflite.parse(quick_run.tflite_model.read_bytes())
    axis, highest = tflite.Tensor((1,), np.dtype(np.int32), np.int32([1])), tflite.Tensor((1,))
    graph.operators.append(tflite.Operator("REDUCE_MAX", [graph.outputs[0], axis], [highest], ReducerOptionsT()))
    graph.outputs[1:] = [highest]
    graph.metadata[ENTRY] = replace(Classifier(quick_run).card, familiarity_threshold=1.5).to_bytes()
    (tmp_path / "a.tflite").write_bytes(tflite.serialize(graph))
    prediction = Classifier(tmp_path / "a.tflite", known_only=True).predict(tone(300), 16000)
    assert (prediction.familiarity, prediction.reason) == (prediction.confidence, "unfamiliar")

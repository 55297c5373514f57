import json
import tracemalloc

import numpy as np
import pytest
from helpers import tone, write_wav
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import Classifier, InputError, audio
from asc_keras.runtime.spans import span_bounds, spans


@pytest.fixture(scope="module")
def changing(tmp_path_factory):
    sound = np.concatenate([tone(300, 2), tone(4000, 2.5)])
    return write_wav(tmp_path_factory.mktemp("long") / "$a_b$.wav", sound)


@given(st.integers(1, 200), st.integers(1, 30), st.integers(1, 30), st.integers(1, 9))
def test_spans_hold_the_audio_that_they_claim_and_reach_its_end(total, window, hop, pieces):
    whole = np.arange(total, dtype=np.float32)
    found = list(spans(np.array_split(whole, pieces), window, hop))
    assert all(np.array_equal(span.samples[:], whole[span.start :][:window]) for span in found)
    assert [span.start for span in found[:-1]] == list(range(0, total, hop))[: len(found) - 1]
    assert [(span.start, span.start + len(span.samples)) for span in found] == list(span_bounds(total, window, hop))
    if hop <= window:
        assert (found[-1].start, len(found[-1].samples)) == (max(total - window, 0), min(window, total))


def test_a_timeline_follows_the_sound_as_a_table_json_and_a_plot(cli, quick_run, changing, tmp_path):
    rows = json.loads(
        cli("predict", quick_run.path, changing, "--window", 1, "--json", "--plot", tmp_path / "a.svg")[1]
    )
    assert [(row["start"], row["end"], row["label"]) for row in rows] == [
        (0, 1, "=low"),
        (1, 2, "=low"),
        (2, 3, "NA"),
        (3, 4, "NA"),
        (3.5, 4.5, "NA"),
    ]
    assert "$a_b$.wav" in (tmp_path / "a.svg").read_text()
    table = cli("predict", quick_run.path, changing, "--window", 2, "--hop", 0.5)[1].splitlines()
    assert (len(table), table[-1].split()[1:4]) == (7, ["2.50", "4.50", "NA"])


def test_arrays_and_chunks_in_a_reused_buffer_give_what_the_file_gives(quick_run, changing):
    classifier, sound = Classifier(quick_run), audio.load(changing, 16000)

    def microphone():
        buffer = np.empty(800, np.float32)
        for chunk in sound.reshape(-1, 800):
            buffer[:] = chunk
            yield buffer

    assert classifier.predict(sound, 16000) == classifier.predict(changing)
    assert list(classifier.stream(microphone(), 16000, hop=0.5)) == list(classifier.timeline(changing, hop=0.5))
    with pytest.raises(InputError, match="sample_rate is missing"):
        classifier.predict(sound)


def test_a_stream_answers_as_soon_as_a_window_is_full(quick_run):
    chunks = iter([tone(300, 0.5)] * 9)
    assert next(Classifier(quick_run).stream(chunks, 16000)).end == 1
    assert len(list(chunks)) == 7


def test_a_timelines_memory_does_not_follow_its_length(quick_run, tmp_path):
    def peak(minutes):
        path = write_wav(tmp_path / "a.wav", np.tile(tone(300, 60), minutes))
        tracemalloc.start()
        assert sum(1 for _ in Classifier(quick_run).timeline(path, 1, 3)) == 20 * minutes
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(20) < peak(3) + 4e6  # Two blocks; the 17 minutes between them are 65 MB.


def test_below_the_least_confidence_there_is_no_label(cli, quick_run, changing):
    confidence = Classifier(quick_run).predict(changing).confidence
    assert Classifier(quick_run, min_confidence=confidence).predict(changing).label is not None
    assert "(not sure)" in cli("predict", quick_run.path, changing, "--min-confidence", confidence + 0.01)[1]

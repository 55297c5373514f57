import csv
import io
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from helpers import tone, write_wav
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import Classifier, InputError, audio, datasets
from asc_keras.runtime import Network, Prediction, Smoother

REASONS = {"_": "silent", "?": "unfamiliar"}


def timeline(text, window=1):
    """A window a second: a letter is its label, at a probability of 0.9, and `_` and `?` are reasons for none."""
    for second, mark in enumerate(text):
        probabilities = {label: 0.9 if label == mark else 0.05 for label in "abc"}
        yield Prediction(None, probabilities, second, second + window, reason=REASONS.get(mark))


def segments(text, window=1, smoothing=3, **options):
    found = Smoother(window, 1, smoothing, **options).segments(timeline(text, window))
    return [(row.start, row.end, row.label) for row in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("aaaabbaaaacaa", [(0, 13, "a")]),
        ("aaaabbbbaaaa", [(0, 4, "a"), (4, 8, "b"), (8, 12, "a")]),
        ("aaaabbabbbbb", [(0, 4, "a"), (4, 12, "b")]),
        ("baaaaaab", [(0, 8, "a")]),
        ("bbaaaaacc", [(0, 2, "b"), (2, 7, "a"), (7, 9, "c")]),
        ("__aaaa_a__", [(2, 6, "a"), (7, 8, "a")]),
        ("aaa?aaa?????bbbb", [(0, 7, "a"), (12, 16, "b")]),
        ("___", []),
        ("???", []),
    ],
)
def test_brief_changes_are_smoothed_away_and_gaps_are_left(text, expected):
    assert segments(text) == expected


def test_a_window_speaks_for_its_middle_but_is_silent_as_a_whole():
    assert segments("aaaaaabbbbbbbb__aaaa", window=5) == [(0, 8, "a"), (8, 14, "b"), (20, 24, "a")]


def test_confidence_is_the_labels_mean_probability_and_a_low_one_leaves_a_gap():
    found = Smoother(1, 1, 3).segments(timeline("aaabaaaabbbb"))
    assert [row.confidence for row in found] == pytest.approx([(7 * 0.9 + 0.05) / 8, 0.9])
    assert segments("aaabaaaabbbb", min_confidence=0.85) == [(8, 12, "b")]


def test_a_segment_comes_after_about_the_stated_delay():
    windows = timeline("a" * 10 + "b" * 20, window=5)
    smoother = Smoother(window=5, hop=1, smoothing=5)
    first = next(smoother.segments(windows))
    heard_until = next(windows).end - 1
    assert heard_until - first.end == pytest.approx(smoother.delay, abs=0.5)
    with pytest.raises(InputError, match="`smoothing` is -1"):
        Smoother(1, 1, -1)


@given(st.text("aabc_?", min_size=1, max_size=40), st.integers(1, 5), st.sampled_from([0, 1, 2.5, 5]))
def test_segments_are_in_order_and_keep_out_of_silent_windows(text, window, smoothing):
    found = segments(text, window, smoothing)
    borders = [time for start, end, _ in found for time in (start, end)]
    assert borders == sorted(borders)
    assert all(0 <= start < end < len(text) + window for start, end, _ in found)
    for second in (second for second, mark in enumerate(text) if mark == "_"):
        assert all(end <= second or start >= second + window for start, end, _ in found)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    sound = np.concatenate([tone(300, 3), tone(1200, 3), np.zeros(32000), tone(4000, 2.5)])
    return write_wav(tmp_path_factory.mktemp("walk") / "walk.wav", sound)


@pytest.fixture
def piped(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def test_a_file_a_stream_and_a_pipe_give_the_same_segments(cli, quick_run, walk, piped):
    rows = json.loads(cli("predict", quick_run.path, walk, "--segments", "--json")[1])
    assert list(rows[0]) == ["file", "start", "end", "label", "confidence"]
    assert [row["label"] for row in rows] == ["=low", "mid, café", "NA"]
    times = [time for row in rows for time in (row["start"], row["end"])]
    assert times == pytest.approx([0, 3, 3, 6, 8, 10.5], abs=0.5)

    sound = audio.load(walk, 16000)
    classifier = Classifier(quick_run)
    assert list(classifier.stream_segments(np.array_split(sound, 9), 16000)) == list(classifier.segments(walk))
    piped(np.repeat(sound * 32768, 2).astype("<i2").tobytes())
    status, out, err = cli(
        "predict", quick_run.path, "-", "--sample-rate", 16000, "--channels", 2, "--segments", "--json"
    )
    assert (status, json.loads(out)) == (0, [{**row, "file": "-"} for row in rows])
    assert "about 1.6 s after it has ended" in err


def test_labels_stay_text_in_csv(cli, quick_run, walk):
    def rows(*options):
        return list(csv.DictReader(io.StringIO(cli("predict", quick_run.path, walk, "--format", "csv", *options)[1])))

    assert [row["label"] for row in rows("--segments")] == ["'=low", "mid, café", "NA"]
    windows = rows("--window", 1)
    assert [(row["label"], row["reason"]) for row in windows[5:7]] == [("mid, café", ""), ("", "silent")]
    assert windows[0]["p(=low)"] == windows[0]["probability"]


@pytest.mark.parametrize(("kind", "name"), [("audacity", "walk.txt"), ("raven", "walk.Table.1.selections.txt")])
def test_label_tracks_load_again_as_data(cli, quick_run, walk, tmp_path, kind, name):
    (tmp_path / "walk.wav").write_bytes(walk.read_bytes())
    (tmp_path / name).write_text(cli("predict", quick_run.path, walk, "--format", kind)[1], "utf-8")
    clips = datasets.load(tmp_path)
    expected = list(Classifier(quick_run).segments(walk))
    assert clips.label.tolist() == [row.label for row in expected]
    assert clips.start.tolist() == pytest.approx([row.start for row in expected])
    assert clips.end.tolist() == pytest.approx([row.end for row in expected])


@pytest.mark.parametrize("when", ["waiting", "computing"])
def test_ctrl_c_ends_the_sound_and_the_last_segment_still_comes(cli, quick_run, piped, monkeypatch, tmp_path, when):
    def microphone(*_):
        yield tone(4000, 2)
        signal.raise_signal(signal.SIGINT)
        raise AssertionError("the sound was read after Ctrl-C")

    def interrupted_mean(*arguments):
        monkeypatch.setattr(Network, "mean_of", mean_of)
        signal.raise_signal(signal.SIGINT)
        return mean_of(*arguments)

    piped(b"")
    monkeypatch.setattr(audio, "raw_chunks", microphone)
    mean_of = Network.mean_of
    if when == "computing":
        monkeypatch.setattr(Network, "mean_of", interrupted_mean)
    options = ["--sample-rate", 16000, "--format", "audacity", "--plot", tmp_path / "a.svg"]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores the signal.
    status, out, err = cli("predict", quick_run.path, "-", *options)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert (status, out) == (130, "0.000000\t2.000000\tNA\n")
    assert (tmp_path / "a.svg").exists() and "interrupted" not in err


@pytest.mark.parametrize("chunks", [1, 333])
def test_segments_end_where_silence_begins_and_a_short_sound_is_judged_by_itself(quick_run, chunks):
    short = tone(300, 0.4)
    silences = [np.zeros(round(seconds * 16000)) for seconds in (0.93, 0.25, 0.1, 0.5)]
    sound = [silences[0], short, silences[1], tone(4000, 1.5), silences[2], tone(4000, 1), silences[3]]
    classifier = Classifier(quick_run)
    found = list(classifier.stream_segments(np.array_split(np.concatenate(sound), chunks), 16000))
    assert [(row.start, row.end, row.label) for row in found] == [(0.93, 1.33, "=low"), (1.58, 4.18, "NA")]
    assert found[0].confidence == pytest.approx(classifier.predict(short, 16000).confidence)


@pytest.mark.parametrize(("chunks", "problem"), [([], "no samples"), ([np.full(9, np.nan)], "not finite")])
def test_the_error_for_a_bad_stream_does_not_speak_of_a_file(quick_run, chunks, problem):
    with pytest.raises(InputError, match=f"the audio holds .*{problem}; check the code"):
        list(Classifier(quick_run).stream(chunks, 16000))


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("-", b"", "--sample-rate is missing"),
        ("- a.wav --sample-rate 8000", b"", "read alone"),
        ("a.wav --sample-rate 8000", b"", "describe stdin"),
        ("- --sample-rate 8000", b"", "stdin: gave no samples"),
        ("- --sample-rate 8000", b"RIFF" + bytes(99), "stdin: is a WAV file"),
        ("- --sample-rate 8", bytes(99), "the sample rate is 8 Hz"),
        ("- --sample-rate 8000 --channels 0", bytes(99), "--channels is 0"),
        ("a.wav b.wav --format audacity", b"", "holds one recording, not 2"),
        ("a.wav --format csv --json", b"", "keep one"),
        ("a.wav --smoothing nan", b"", "--smoothing is nan"),
        ("a.wav --segments --hop 3", b"", "--hop is 3, so segments would cover sound that no window has heard"),
    ],
)
def test_bad_arguments_are_refused_in_one_line(cli, quick_run, piped, arguments, content, message):
    piped(content)
    status, out, err = cli("predict", quick_run.path, *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_raw_samples_may_arrive_cut_anywhere():
    class Trickle(io.BytesIO):
        def read1(self, _):
            return super().read1(3)

    samples = np.arange(-300, 300, dtype="<i2").reshape(-1, 2) * 100
    chunks = list(audio.raw_chunks(Trickle(samples.astype("<i2").tobytes()), channels=2))
    assert len(chunks) > 200
    np.testing.assert_array_equal(np.concatenate(chunks), samples / 32768)


def test_a_reader_that_leaves_early_causes_no_complaint(quick_run, tmp_path):
    recording = write_wav(tmp_path / "long.wav", tone(300, 60, rate=22050), 22050)  # It has to be resampled.
    command = [sys.executable, "-m", "asc_keras", "predict", quick_run.path, recording, "--hop", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""

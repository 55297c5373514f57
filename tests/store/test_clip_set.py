import os

import numpy as np
import pandas as pd
import pytest
from helpers import tone, write_wav

from asc_keras import InputError, audio
from asc_keras.features import FRONT_ENDS, FrontEnd, LogMel
from asc_keras.store import ClipSet, clip_file
from asc_keras.store.clip_length import default_clip_seconds

pytestmark = pytest.mark.usefixtures("empty_cache")

RATE = 16000
LOG_MEL = LogMel(sample_rate_hz=RATE, fft_samples=512, hop_samples=256, bands=32)


@FRONT_ENDS.register("store_test_ramp")
class Ramp(FrontEnd):
    """Its features say nothing about the sound, so silence cannot be read off them."""

    def extract(self, samples):
        return np.arange(len(samples) // 100, dtype=np.float32)[:, None]


def noise(seconds, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, round(seconds * RATE)).astype(np.float32)


def write(path, samples):
    return str(write_wav(path, samples, subtype="FLOAT"))


def whole_files(tmp_path, lengths, **columns):
    paths = [write(tmp_path / f"{row}.wav", noise(seconds, row)) for row, seconds in enumerate(lengths)]
    return pd.DataFrame({"filename": paths, **columns})


@pytest.fixture
def decodings(monkeypatch):
    """Gets an entry each time that samples are read from a newly opened file."""
    calls = []
    stream = audio.decoding.stream

    def counted(path, *arguments, **options):
        calls.append(path)
        return stream(path, *arguments, **options)

    for module in (audio, audio.cutting):
        monkeypatch.setattr(module, "stream", counted)
    return calls


def test_a_short_clip_has_the_features_of_its_looped_audio(tmp_path):
    clips = ClipSet(whole_files(tmp_path, [0.3, 2]), LOG_MEL, clip_seconds=1)
    short, long = clips.features
    np.testing.assert_allclose(short[:], LOG_MEL.extract(np.resize(noise(0.3), RATE)), atol=3e-4)
    np.testing.assert_allclose(long[:], LOG_MEL.extract(noise(2, 1)), atol=3e-4)
    assert clips.seconds.tolist() == [0.3, 2]
    assert [len(frames) for frames in clips.with_length(3).features] == [188, 188]


@pytest.mark.parametrize("clip_seconds", [None, 1])
def test_stretches_are_cut_and_looped_from_one_decoding_and_then_stored(tmp_path, decodings, clip_seconds):
    sound = noise(6)
    spans = [(4.0, 6.0), (0.5, 0.75), (1.3, 2.3), (1.0, 2.0), (5.5, 5.9)]
    table = pd.DataFrame(spans, columns=["start", "end"]).assign(filename=write(tmp_path / "a.wav", sound))
    for newly_extracted in (5, 0):
        clips = ClipSet(table, LOG_MEL, clip_seconds)
        for (start, end), frames in zip(spans, clips.features, strict=True):
            samples = sound[round(start * RATE) : round(end * RATE)]
            expected = LOG_MEL.extract(np.resize(samples, max(len(samples), RATE)))
            np.testing.assert_allclose(frames[:], expected, atol=3e-4)
        assert (clips.newly_extracted, len(decodings)) == (newly_extracted, 1)
    assert clips.seconds == pytest.approx([2, 0.25, 1, 1, 0.4])
    assert (clips.table.audio_hash.nunique(), clips.table.features_hash.nunique()) == (1, 5)
    np.testing.assert_array_equal(np.concatenate(list(clips.samples(1))), sound[8000:12000])


def test_whole_files_and_open_ended_stretches_mix(tmp_path):
    table = whole_files(tmp_path, [1, 2, 3], start=[np.nan, 0.5, np.nan], end=[np.nan, np.nan, 2])
    clips = ClipSet(table, LOG_MEL)
    assert (clips.seconds.tolist(), clips.clip_seconds, clips.newly_extracted) == ([1, 1.5, 2], 1.5, 3)


def test_a_stretch_outside_its_recording_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"0\.wav: is 1 s long"):
        ClipSet(whole_files(tmp_path, [1], start=[5], end=[6]), LOG_MEL)


def test_subsets_keep_each_row_with_its_features_and_the_training_clips_length(tmp_path):
    clips = ClipSet(whole_files(tmp_path, [0.5, 1, 2, 3]).set_axis([10, 20, 30, 40]), LOG_MEL)
    assert clips.clip_seconds == 1.5
    assert len(clips.features[0]) == 94
    split = clips.with_table(pd.DataFrame({"split": ["test", "train", "test"]}, index=[40, 20, 10]))
    assert split.seconds.tolist() == [3, 1, 0.5]
    assert split.table.audio_hash.tolist() == clips.table.audio_hash[[40, 20, 10]].tolist()
    test = split.side("test")
    assert (test.clip_seconds, test.table.index.tolist()) == (1, [40, 10])
    assert [len(frames) for frames in test.features] == [188, 63]
    assert split.side("validation").features == []
    with pytest.raises(InputError, match=r"rows that the clips lack \(30\)"):
        split.with_table(clips.table)


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([5] * 9, 5),
        ([30, 30, 4], 10),
        ([0.3, 0.444, 0.444, 2.3], 0.44),
        ([1] * 99 + [60], 1),
        ([0.2] * 9999 + [1800], 1),
        ([0.2, 0.2, 1800], 1),
        ([0.2, 1800], 10),
        ([0.2] + [1800] * 99, 10),
        ([0.002] * 3, 0.002),
    ],
)
def test_the_default_length_is_the_median_unless_snippets_are_mixed_with_long_recordings(lengths, expected):
    assert default_clip_seconds(np.array(lengths)) == expected
    assert default_clip_seconds(np.array(lengths), longest=5) == min(expected, 5)


@pytest.mark.parametrize("front_end", [LOG_MEL, Ramp()])
def test_silence_is_known_for_any_front_end_without_decoding_again(tmp_path, decodings, front_end):
    silence = np.zeros(RATE, np.float32)
    silent = write(tmp_path / "silent.wav", silence)
    late = write(tmp_path / "late.wav", np.concatenate([silence, tone(440) / 100]))
    table = pd.DataFrame(
        {"filename": [silent, late, late, late], "start": [None, None, 0, 1], "end": [None, None, 0.9, 2]}
    )
    ClipSet(table, front_end)
    decodings.clear()
    clips = ClipSet(table, front_end)
    assert clips.is_silent.tolist() == [True, False, True, False]
    assert (clips.table.features_hash == "").tolist() == [True, False, True, False]
    assert decodings == []


def test_files_without_a_footer_are_checked_once_and_those_of_cancelling_channels_are_replaced(tmp_path, decodings):
    sound = noise(1)
    recordings = {
        "mono": sound,
        "silent": sound * 0,
        "stereo": np.stack([sound, noise(1, 1)], axis=1),
        "opposite": np.stack([sound, -sound], axis=1),
        "nearly_opposite": np.stack([sound, -0.99 * sound], axis=1),
    }
    table = pd.DataFrame({"filename": [write(tmp_path / f"{name}.wav", data) for name, data in recordings.items()]})
    right = ClipSet(table, LOG_MEL)
    for data, clip in zip(recordings.values(), right.features, strict=True):  # Store what version 0.1.0 stored.
        mean = data.reshape(RATE, -1).mean(axis=1)
        header = clip_file.write(clip.path, LOG_MEL.extract(mean), 1.0, is_silent=False, exact=False)
        os.truncate(clip.path, header.offset_of(header.frames))

    clips = ClipSet(table, LOG_MEL)
    assert clips.newly_extracted == 2
    assert clips.is_silent.tolist() == [False, True, False, False, False]
    np.testing.assert_allclose(clips.features[3][:], LOG_MEL.extract(sound), atol=3e-4)
    decodings.clear()
    assert ClipSet(table, LOG_MEL).table.equals(right.table)
    assert decodings == []

"""Matching by sound. All sound is synthetic, except where a test takes `real_data`."""

import av
import numpy as np
import pandas as pd
import pytest
import scipy.ndimage
import soundfile
import soxr
from helpers import PITCHES_HZ, noise, tone, write_wav

from asc_keras import datasets, overlap
from asc_keras.overlap import fingerprints
from asc_keras.overlap.candidates import find_candidates
from asc_keras.overlap.fingerprints import fingerprint
from asc_keras.overlap.matching import sound_groups

RATE = 8000


def hiss(seconds, seed, rate=RATE):
    return 0.1 * noise(round(seconds * rate), seed=seed)


def peaks(samples):
    return fingerprint([np.float32(samples)]).peaks


def groups_of_sounds(sounds):
    return sound_groups([peaks(samples) for samples in sounds]).tolist()


def groups_of_files(paths):
    return overlap.leakage_groups(overlap.KnownClips.of(pd.DataFrame({"filename": map(str, paths)}))).tolist()


def encode(path, samples, rate, codec):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=48000 if codec == "libopus" else rate, layout="mono")
        stream.codec_context.bit_rate = 48_000
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def test_the_sliding_maximum_is_scipys():
    values = np.abs(noise(40, 7))
    for reach in (1, 3, 4, 16):
        expected = scipy.ndimage.maximum_filter1d(values, 2 * reach + 1, axis=0, mode="constant")
        np.testing.assert_array_equal(fingerprints._sliding_maximum(values, reach), expected)


def test_a_short_beep_is_a_peak_at_its_time_and_pitch():
    samples = np.zeros(RATE)
    samples[3840:4352] = np.hanning(512) * np.sin(2 * np.pi * 1000 * np.arange(512) / RATE)
    assert peaks(samples)[["frame", "bin"]].tolist() == [(3840 // 128, 1000 * 512 // RATE)]


def test_a_long_recording_has_the_same_peaks_in_pieces_as_at_once(monkeypatch):
    samples = hiss(50, seed=0)
    in_pieces = fingerprint(np.array_split(samples, 37)).peaks
    monkeypatch.setattr(fingerprints, "_FRAMES_AT_ONCE", 10_000)
    np.testing.assert_array_equal(in_pieces, peaks(samples))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.opus", "libopus"), ("a.wav", None)]
)
def test_a_second_of_steady_noise_is_known_in_another_format(tmp_path, name, codec):
    source = hiss(5, seed=1, rate=44100)
    cut = source[70_001:][:44100]
    if codec:
        copy = encode(tmp_path / name, 2 * cut, 44100, codec)
    else:
        copy = write_wav(tmp_path / name, soxr.resample(cut, 44100, 8000), 8000)
    other = write_wav(tmp_path / "other.wav", hiss(5, seed=2, rate=44100), 44100)
    assert groups_of_files([write_wav(tmp_path / "source.wav", source, 44100), other, copy]) == [0, 1, 0]


def test_a_recording_at_minus_60_dbfs_is_known(tmp_path):
    source = hiss(3, seed=1, rate=16000)
    quiet = write_wav(tmp_path / "quiet.wav", 0.01 * source)
    quiet_mp3 = encode(tmp_path / "quiet.mp3", 0.01 * source[5003:], 16000, "libmp3lame")
    assert groups_of_files([quiet, quiet_mp3]) == [0, 0]
    assert groups_of_files([quiet, write_wav(tmp_path / "loud.wav", source[777:])]) == [0, 0]


def test_silence_and_pure_tones_tie_nothing(tmp_path):
    paths = [write_wav(tmp_path / f"silent{number}.wav", np.zeros(16000)) for number in range(2)]
    time = np.arange(80_000) / 16000
    for hz in (100, 440, 1000, 1234.5):
        for gain, seconds in [(0.5, 5), (0.2, 4), (0.01, 3)]:
            sine = np.float32(gain * np.sin(2 * np.pi * hz * time))[: seconds * 16000]
            beeps = sine * (time[: len(sine)] % 0.25 < 0.1)
            paths.append(write_wav(tmp_path / f"{hz}-{gain}.wav", sine))
            paths.append(write_wav(tmp_path / f"{hz}-{gain}-padded.wav", np.pad(sine, 8000)))
            paths.append(write_wav(tmp_path / f"{hz}-{gain}-beeps.wav", beeps))
            paths.append(encode(tmp_path / f"{hz}-{gain}.mp3", sine, 16000, "libmp3lame"))
    groups = pd.Series(groups_of_files(paths))
    assert [paths[row].name for row in groups.index[groups.duplicated(keep=False)]] == []


def test_different_sounds_over_the_same_background_are_not_tied():
    sounds = [tone(hz, seconds=3, seed=seed) for hz in PITCHES_HZ.values() for seed in range(3)]
    assert groups_of_sounds(soxr.resample(samples, 16000, RATE) for samples in sounds) == list(range(9))


@pytest.mark.parametrize("count", [4, 40])
@pytest.mark.parametrize("place", ["start", "end", "anywhere"])
def test_a_jingle_ties_no_recordings_but_their_copies_stay_tied(count, place):
    jingle = hiss(1.5, seed=999)
    rng = np.random.default_rng(0)
    recordings = []
    for seed in range(count):
        at = {"start": 0, "end": 3 * RATE, "anywhere": rng.integers(3 * RATE)}[place]
        recordings.append(np.insert(hiss(3, seed), at, jingle))
    groups = groups_of_sounds([*recordings, jingle, 0.5 * recordings[1][301:]])
    assert groups == [*range(count + 1), 1]


def test_a_long_jingle_that_each_recording_repeats_ties_none():
    jingle = hiss(12, seed=999)
    recordings = [
        np.concatenate([part for repeat in range(6) for part in (jingle, hiss(2 + seed / 7, 10 * seed + repeat))])
        for seed in range(5)
    ]
    assert groups_of_sounds(recordings) == list(range(5))


def test_a_passage_that_only_two_recordings_share_ties_them():
    passage = hiss(1, seed=999)
    recordings = [np.insert(hiss(4, seed), 5000 * (seed + 1), passage) for seed in range(2)]
    assert groups_of_sounds([*recordings, hiss(4, seed=2)]) == [0, 0, 1]


def test_many_copies_and_cuts_of_one_recording_are_no_jingle():
    source = hiss(20, seed=0)
    copies = [source[start:][: 5 * RATE] + 0.1 * hiss(5, seed=start + 1) for start in range(40)]
    cuts = [source[start:][: 3 * RATE] for start in range(0, 17 * RATE, 3001)]
    mix = np.concatenate([hiss(2, seed=100), source[RATE : 2 * RATE], hiss(2, seed=101)])
    assert set(groups_of_sounds([*copies, *cuts, mix])) == {0}


def test_the_work_for_a_jingle_grows_with_the_clips_and_not_with_their_pairs():
    jingle = hiss(1, seed=999)
    peak_lists = [peaks(np.append(jingle, hiss(1, seed))) for seed in range(200)]
    assert len(find_candidates(peak_lists)) < 200 * 10


def test_real_sounds_are_tied_to_their_converted_cuts_and_to_nothing_else(real_data, tmp_path):
    clips = datasets.load(real_data / "esc50")
    steady = ["rain", "sea_waves", "helicopter", "chainsaw", "crying_baby", "crickets", "engine", "church_bells"]
    sources = clips[clips.label.isin(steady)].drop_duplicates("group").groupby("label").head(4).filename.tolist()
    copies = []
    for number, path in enumerate(sources):
        samples, rate = soundfile.read(path, dtype="float32")
        copies.append(encode(tmp_path / f"{number}.mp3", 0.3 * samples[9001:][: 2 * rate], rate, "libmp3lame"))
    assert groups_of_files([*sources, *copies]) == 2 * list(range(32))

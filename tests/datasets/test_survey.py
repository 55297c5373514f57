import numpy as np
import pytest
from helpers import tone, touch, write_wav

from asc_keras import datasets


def test_the_survey_counts_minutes_and_points_out_classes_recorded_differently(tmp_path):
    for number in range(4):
        for label, suffix, rate in (("a", "wav", 16000), ("b", "flac", 16000), ("c", "wav", 8000), ("d", "mp3", 16000)):
            write_wav(tmp_path / label / f"{number}.{suffix}", tone(440, seed=number), rate)
    survey = datasets.survey(datasets.load(tmp_path).assign(split=["test", "train", "train", "train"] * 4), [30] * 16)
    assert survey.classes["a"] == {"train": {"files": 3, "minutes": 1.5}, "test": {"files": 1, "minutes": 0.5}}
    assert [doubt.split(":")[0] for doubt in survey.doubts] == [
        "100% of c is 8,000 Hz, but 0% of the rest",
        "100% of d is mp3, but 0% of the rest",
    ]


def test_a_recording_under_two_labels_is_pointed_out(tmp_path):
    touch(tmp_path, "a/1.wav", "a/2.wav", "b/3.wav")
    clips = datasets.load(tmp_path).assign(features_hash=list("pqp"), split="train")
    assert datasets.survey(clips, [1] * 3).doubts[0].startswith(f"{tmp_path}/a/1.wav, {tmp_path}/b/3.wav are one")


def test_the_survey_shows_the_length_and_names_silent_clips(tmp_path):
    (tmp_path / "list.csv").write_text("filename,start,end,label,split\na.wav,0,2,x,train\na.wav,2,4,y,train")
    survey = datasets.survey(datasets.load(tmp_path / "list.csv"), [2, 2], is_silent=[False, True], clip_seconds=1.5)
    assert survey.silent == [f"{tmp_path / 'a.wav'} from 2 to 4 s"]
    assert "1.5 s" in survey.lines()[-2]
    assert survey.silent[0] in survey.lines()[-1]


@pytest.mark.parametrize(
    ("amplitudes", "is_above"),
    [
        ({45000: 0.5}, True),
        ({45000: 0.2, 30: 0.5}, True),  # Calls on a windy night.
        ({30: 0.5, 3000: 0.002}, False),  # Rumble over a quiet scene, and the recorder's hiss.
        ({45000: 0.3, 3000: 0.3}, False),
        ({}, False),
    ],
)
def test_sound_above_the_front_ends_band_is_pointed_out(tmp_path, amplitudes, is_above):
    time = np.arange(76800) / 384000
    hiss = np.random.default_rng(0).normal(0, 1e-4, len(time)) if amplitudes else np.zeros(len(time))
    sound = hiss + sum(amplitude * np.sin(2 * np.pi * hz * time) for hz, amplitude in amplitudes.items())
    write_wav(tmp_path / "bat/1.wav", sound, 384000)
    write_wav(tmp_path / "bird/1.wav", tone(3000, 0.2, 384000), 384000)
    clips = datasets.load(tmp_path).assign(split="train")
    assert datasets.sound_lies_outside(clips, (125, 7500)) == is_above
    doubts = datasets.survey(clips, [0.2, 0.2], band_hz=(125, 7500)).doubts
    assert len(doubts) == int(is_above)
    assert all("of bat lies" in doubt and "features.sample_rate_hz to 384000" in doubt for doubt in doubts)


@pytest.mark.parametrize(("hz", "hiss_db", "is_below"), [(15, -90, True), (60, -90, True), (15, -60, False)])
def test_infrasound_is_pointed_out_but_not_rumble_over_a_quiet_scene(tmp_path, hz, hiss_db, is_below):
    hiss = np.random.default_rng(0).normal(0, 10 ** (hiss_db / 20), 16000)
    write_wav(tmp_path / "whale/1.wav", hiss + 0.3 * np.sin(2 * np.pi * hz * np.arange(16000) / 16000), 16000)
    write_wav(tmp_path / "bird/1.wav", tone(3000, 1, 16000), 16000)
    clips = datasets.load(tmp_path).assign(split="train")
    assert datasets.sound_lies_outside(clips, (125, 7500)) == is_below
    doubts = datasets.survey(clips, [1, 1], band_hz=(125, 7500)).doubts
    assert ("of whale lies below 125 Hz" in "".join(doubts)) == is_below


def test_overlaps_are_shown_on_request_even_in_a_published_split(tmp_path):
    for name in ("a/1-10-A.wav", "a/2-10-B.wav"):
        write_wav(tmp_path / name, tone(440, seed=int(name[2])))
    clips = datasets.load(tmp_path).assign(split=["train", "test"])
    assert datasets.survey(clips, [1, 1]).doubts == []
    assert "2-10-B.wav" in "".join(datasets.survey(clips, [1, 1], show_overlaps=True).lines())


def test_arrays_are_not_offered_to_the_decoder(tmp_path, monkeypatch):
    touch(tmp_path, "a/1.npy", "b/2.npy")
    clips = datasets.load(tmp_path, suffix=".npy").assign(split="train")
    monkeypatch.setattr("asc_keras.audio.describe", pytest.fail)
    assert datasets.survey(clips, [1, 1], band_hz=(0, 8000)).doubts == []

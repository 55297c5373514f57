import base64
import io
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import tone, write_wav
from PIL import Image

from asc_keras.evaluation.pages import contained_sounds, linked_sounds, sounds, spectrogram_jpeg


def pitch_and_seconds(file):
    samples, rate = soundfile.read(file)
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples), len(samples) / rate


def test_a_playable_recording_is_linked_and_nothing_is_written(tmp_path):
    path = write_wav(tmp_path / "data" / "café #1 50%.wav", tone(440))
    clips = pd.DataFrame({"filename": str(path), "start": [np.nan, 0.25], "end": [np.nan, 0.5]}, index=[7, 7])
    whole, stretch = linked_sounds(clips, tmp_path / "run", tmp_path / "copies")
    assert whole.urls == ("../data/caf%C3%A9%20%231%2050%25.wav",)
    assert [(sound.start, sound.end) for sound in (whole, stretch)] == [(0, None), (0.25, 0.5)]
    assert not (tmp_path / "copies").exists()


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.aiff", {}), ("a.wav", {"format": "AIFF"}), ("a.wav", {"subtype": "DOUBLE"}), ("a.mp3", {})],
)
def test_a_stretch_that_browsers_cannot_play_or_find_is_copied(tmp_path, name, options):
    path = write_wav(tmp_path / name, np.concatenate([tone(440), tone(2000)]), **options)
    clips = pd.DataFrame({"filename": [str(path)], "start": 1.25, "end": 1.75})
    (sound,) = linked_sounds(clips, tmp_path, tmp_path / "copies")
    assert (sound.start, sound.end) == (0, None)
    assert pitch_and_seconds(tmp_path / unquote(sound.urls[0])) == pytest.approx((2000, 0.5), rel=0.02)


def test_a_contained_sound_is_cut_short_and_a_missing_one_is_none(tmp_path, monkeypatch):
    monkeypatch.setattr(sounds, "LONGEST_COPY_SECONDS", 1)
    path = write_wav(tmp_path / "long.wav", tone(440, seconds=4))
    sound, missing, text = contained_sounds(pd.DataFrame({"filename": [str(path), "gone.wav", str(Path(__file__))]}))
    content = base64.b64decode(sound.urls[0].partition(",")[2])
    assert pitch_and_seconds(io.BytesIO(content)) == pytest.approx((440, 1), rel=0.02)
    assert (sound.is_shortened, missing, text) == (True, None, None)


def test_a_spectrogram_has_its_low_bands_at_the_bottom_and_a_bounded_width():
    frames = np.zeros((5000, 32))
    frames[:, :8] = 1
    picture = np.array(Image.open(io.BytesIO(spectrogram_jpeg(frames))).convert("L"))
    assert picture.shape == (32, 600)
    assert picture[-1].min() > 200 > 50 > picture[0].max()

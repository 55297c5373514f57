import librosa
import numpy as np
import pytest
import soundfile
from helpers import tone, write_wav

from asc_keras import InputError, audio


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64", "FLAC"])
def test_24_bit_samples_are_exactly_libsndfiles(tmp_path, kind, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (1001, channels))
    samples[:2] = [[-1], [1]]
    path = write_wav(tmp_path / "a", samples, subtype="PCM_24", format=kind)
    expected = soundfile.read(path, dtype="float32", always_2d=True)[0].mean(axis=1)
    np.testing.assert_allclose(audio.load(path, 16000), expected, atol=0 if channels == 1 else 2e-7)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_stereo_at_another_rate_loads_as_in_librosa(tmp_path, subtype):
    stereo = np.stack([tone(440, rate=48000), tone(3000, rate=48000)], axis=1)
    path = write_wav(tmp_path / "a.wav", stereo, 48000, subtype=subtype)
    np.testing.assert_allclose(audio.load(path, 44100), librosa.load(path, sr=44100)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("hello"), "cannot be decoded"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "cut short"),
        (lambda path: write_wav(path, np.zeros(0)), "no samples"),
        (lambda path: write_wav(path, np.array([0, np.nan]), subtype="FLOAT"), "not finite"),
        (lambda path: write_wav(path, np.zeros(50000), rate=1), "hours long"),
        (lambda path: path.unlink(), "No such file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, damage, message):
    path = write_wav(tmp_path / "bad.wav", tone(440))
    damage(path)
    with pytest.raises(InputError, match=f"bad.wav: .*{message}"):
        audio.load(path, 16000)


def test_a_streamed_wav_is_read_whole(tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(440), subtype="PCM_24")
    whole, content = audio.load(path, 16000), path.read_bytes()
    size_at = content.index(b"data") + 4
    path.write_bytes(content[:size_at] + b"\xff" * 4 + content[size_at + 4 :])
    np.testing.assert_array_equal(audio.load(path, 16000), whole)


@pytest.mark.parametrize(("samples", "message"), [(np.ones(9, np.int16), "int16"), (np.ones((2, 999)), "shape")])
def test_arrays_that_would_be_misread_are_refused(samples, message):
    with pytest.raises(InputError, match=message):
        audio.to_mono(samples, 16000, 16000)


def test_finding_skips_litter_and_survives_a_link_loop(tmp_path):
    for name in ["b/2.WAV", "a.m4a", "._a.wav", ".git/x.wav", "__MACOSX/a.wav", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert audio.find(tmp_path) == [tmp_path / "a.m4a", tmp_path / "b/2.WAV"]

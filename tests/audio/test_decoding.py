import librosa
import numpy as np
import pytest
import soundfile
import soxr
from helpers import noise, tone, write_wav

from asc_keras import InputError, audio


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64", "FLAC"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_integer_samples_are_exactly_libsndfiles(tmp_path, subtype, kind, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (1001, channels))
    samples[:2] = [[-1], [1]]
    path = write_wav(tmp_path / "a", samples, subtype=subtype, format=kind)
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


@pytest.mark.parametrize("subtype", ["FLOAT", "PCM_16", "PCM_24"])
@pytest.mark.parametrize("gains", [(1, -1), (1, -0.8), (1, -1, 1, -1), (0, 1, -1)])
def test_channels_that_cancel_give_the_sound_of_one(tmp_path, gains, subtype):
    path = write_wav(tmp_path / "a.wav", tone(440)[:, None] * gains, subtype=subtype)
    np.testing.assert_allclose(audio.load(path, 16000), tone(440), atol=1e-4)
    assert not audio.is_plain_mix(path)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (1, -0.3), (1, *[0] * 31)])
def test_other_channels_are_averaged(tmp_path, gains):
    path = write_wav(tmp_path / "a.wav", tone(440)[:, None] * gains, subtype="FLOAT")
    np.testing.assert_allclose(audio.load(path, 16000), tone(440) * np.mean(gains), atol=1e-6)
    assert audio.is_plain_mix(path)


def test_cancelling_is_found_after_a_quiet_start_and_a_moment_out_of_phase_is_not_taken_for_it():
    sound = tone(440, 2)
    inverted, in_phase, hiss = np.c_[sound, -sound], np.c_[sound, sound], noise(32000, 2) / 1000
    *_, last = audio.mono_blocks([hiss, inverted], 16000, 16000)
    np.testing.assert_array_equal(last, sound)
    *_, last = audio.mono_blocks([in_phase, inverted[:160]], 16000, 16000)
    assert not last.any()


@pytest.mark.parametrize(
    "samples",
    [np.round(noise(9000) * 40), np.round(noise(9000)), np.round(noise(9000, 2) * 2), noise(9000) * 30],
    ids=["peak of 150", "peak of 4", "stereo", "resampled"],
)
def test_quiet_integers_that_were_never_scaled_are_refused(samples):
    with pytest.raises(InputError, match="scale it"):
        audio.to_mono(samples, 16000, 16000)


@pytest.mark.parametrize("samples", [np.sign(tone(440)), tone(440) * 10], ids=["clipped", "over full scale"])
def test_loud_floats_are_not_taken_for_integers(samples):
    np.testing.assert_array_equal(audio.to_mono(samples, 16000, 16000), samples)


def test_a_long_array_resamples_exactly_as_in_one_piece():
    samples = noise(1_200_000) / 9
    np.testing.assert_array_equal(audio.to_mono(samples, 16000, 22050), soxr.resample(samples, 16000, 22050))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("too_much", [1, 8, 44, 300])
def test_a_wav_that_states_slightly_too_much_is_read(tmp_path, too_much, subtype):
    path = write_wav(tmp_path / "a.wav", tone(440), subtype=subtype)
    whole, content = audio.load(path, 16000), bytearray(path.read_bytes())
    for at in (4, content.index(b"data") + 4):
        content[at : at + 4] = (int.from_bytes(content[at : at + 4], "little") + too_much).to_bytes(4, "little")
    path.write_bytes(content)
    np.testing.assert_array_equal(audio.load(path, 16000), whole)


def test_a_wav_that_lacks_a_thirtieth_is_named(tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(440))
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match="cut short, with 31,000 of 32,000 bytes") as caught:
        audio.load(path, 16000)
    assert "remove" not in str(caught.value)


@pytest.mark.parametrize("value", [0, 7])
@pytest.mark.parametrize("field", [slice(4, 8), slice(28, 32), slice(32, 34)], ids=["size", "byte rate", "alignment"])
def test_a_wrong_field_that_the_samples_do_not_depend_on_does_no_harm(tmp_path, field, value):
    path = write_wav(tmp_path / "a.wav", tone(440))
    whole, content = audio.load(path, 16000), bytearray(path.read_bytes())
    content[field] = value.to_bytes(field.stop - field.start, "little")
    path.write_bytes(content)
    np.testing.assert_array_equal(audio.load(path, 16000), whole)

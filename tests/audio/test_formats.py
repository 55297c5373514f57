import hashlib
import shutil

import av
import numpy as np
import pytest
import scipy.io.wavfile
import soundfile
from helpers import noise, tone, write_wav

from asc_keras import InputError, audio
from asc_keras.audio import decoding


def write_m4a(path, samples, rate=16000, **options):
    with av.open(path, "w", options=options) as file:
        track = file.add_stream("aac", rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.rate, frame.pts = rate, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    return path


def test_every_flac_decodes_to_the_md5_that_its_encoder_recorded(real_data):
    paths = sorted((real_data / "formats/flac").glob("*.flac"))
    assert len(paths) == 15
    for path in paths:
        header = path.read_bytes()[8:42]
        bits = (int.from_bytes(header[12:14]) >> 4 & 31) + 1
        with decoding._opened(path) as (_, blocks):
            integers = np.rint(np.concatenate(list(blocks)) * 2.0 ** (bits - 1)).astype("<i4")
        packed = integers.reshape(-1, 1).view(np.uint8)[:, : (bits + 7) // 8]
        assert hashlib.md5(packed.tobytes()).digest() == header[18:], path


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_every_wav_of_up_to_32_bits_reads_as_in_scipy(real_data):
    for path in (real_data / "formats/wav").glob("*.wav"):
        if path.stem.endswith(("36bit", "45bit", "53bit", "5S-64bit")):
            with pytest.raises(InputError, match=f"{path.name}: cannot be decoded"):
                audio.load(path, 8000)
            continue
        samples, rate = soundfile.read(path) if "ulaw" in path.name else scipy.io.wavfile.read(path)[::-1]
        if samples.dtype.kind != "f":
            samples = (samples - 128.0 * (samples.dtype.kind == "u")) / 2 ** (8 * samples.itemsize - 1)
        np.testing.assert_allclose(audio.load(path, rate), samples.reshape(len(samples), -1).mean(1), atol=1e-6)


@pytest.mark.parametrize(("name", "codec"), [("full.mp3", "mp3"), ("full.m4a", "aac"), ("full.opus", "opus")])
def test_lossy_files_open(real_data, name, codec):
    path = real_data / "formats/lossy" / name
    assert len(audio.load(path, 16000)) == pytest.approx(16500, abs=800)
    assert audio.describe(path).codec == codec


def test_an_m4a_gives_back_its_sound_whatever_its_name(tmp_path):
    sound = tone(440, 3)
    path = shutil.move(write_m4a(tmp_path / "a.m4a", sound), tmp_path / "really: an m4a.wav")
    assert np.corrcoef(audio.load(path, 16000)[: len(sound)], sound)[0, 1] > 0.99


@pytest.mark.parametrize(
    "name", ["a.flac", "a.ogg", "a.mp3", "a.aiff", "a.rf64", "a.au", "a.mka", "a.m4a", "streamable.m4a"]
)
def test_half_a_file_is_named_not_read_as_a_shorter_one(tmp_path, name):
    path, sound = tmp_path / name, noise(80000) / 9
    if path.suffix in (".m4a", ".mka"):
        write_m4a(path, sound, **({"movflags": "faststart"} if "stream" in name else {}))
    else:
        write_wav(path, sound)
    assert len(audio.load(path, 16000)) == pytest.approx(80000, abs=2048)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}: (is cut short|cannot be decoded)"):
        audio.load(path, 16000)


@pytest.mark.parametrize("stated", [0, 3200])
def test_a_wav_whose_recorder_lost_power_is_read_whole(tmp_path, stated):
    path = write_wav(tmp_path / "a.wav", tone(440))
    whole, content = audio.load(path, 16000), path.read_bytes()
    path.write_bytes(content[:4] + b"\x24\0\0\0" + content[8:40] + stated.to_bytes(4, "little") + content[44:])
    np.testing.assert_array_equal(audio.load(path, 16000), whole)


def test_a_playlist_cannot_pull_in_other_files(tmp_path):
    write_wav(tmp_path / "other.wav", tone(440))
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="cannot be decoded"):
        audio.load(tmp_path / "a.mp3", 16000)


def test_a_recording_of_several_blocks_resamples_as_a_whole(tmp_path):
    import soxr

    path = write_wav(tmp_path / "a.wav", noise(1_200_000) / 9, subtype="PCM_24")
    expected = soxr.resample(soundfile.read(path, dtype="float32")[0], 16000, 22050)
    np.testing.assert_allclose(audio.load(path, 22050), expected, atol=1e-6)


def test_a_long_tag_after_the_samples_is_not_taken_for_sound(tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(440))
    path.write_bytes(path.read_bytes() + b"id3 " + (5000).to_bytes(4, "little") + b"x" * 5000)
    assert len(audio.load(path, 16000)) == 16000


def test_a_chained_ogg_is_read_to_its_end_and_one_cut_between_pages_is_named(tmp_path):
    first, second = (write_wav(tmp_path / "a.ogg", noise(80000, seed=seed) / 9).read_bytes() for seed in (0, 1))
    (tmp_path / "a.ogg").write_bytes(first + second)
    assert len(audio.load(tmp_path / "a.ogg", 16000)) == pytest.approx(160000, abs=2048)
    (tmp_path / "a.ogg").write_bytes(first[: first.rfind(b"OggS")])
    with pytest.raises(InputError, match="cut short"):
        audio.load(tmp_path / "a.ogg", 16000)


def test_integers_that_were_never_scaled_are_refused():
    with pytest.raises(InputError, match="scale it"):
        audio.to_mono(tone(440) * 32768, 16000, 16000)

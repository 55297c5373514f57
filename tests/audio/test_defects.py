"""Files as recorders, phones and editors leave them."""

import os
import socket

import av
import numpy as np
import pytest
from helpers import noise, tone, write_wav

from asc_keras import InputError, audio

SOUND = tone(440, 3) + noise(48000) / 30


def encode(path, *tracks, container=None, codec="aac", rate=16000, default=0, gap_seconds=0, title="a title"):
    """Write mono tracks into one file. Its clock may skip half way."""
    with av.open(str(path), "w", format=container) as file:
        file.metadata["title"] = title
        streams = [file.add_stream(codec, rate, layout="mono") for _ in tracks]
        if len(tracks) > 1:
            for number, stream in enumerate(streams):
                stream.disposition = int(number == default)
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.rate, frame.pts = rate, 0
            packets = [*stream.encode(frame), *stream.encode(None)]
            for packet in packets[len(packets) // 2 :]:
                gap = int(gap_seconds / packet.time_base)
                packet.pts, packet.dts = packet.pts + gap, packet.dts + gap
            file.mux(packets)
    return path


def write(path, samples=SOUND, **options):
    codecs = {".mp3": "libmp3lame", ".mp2": "mp2", ".m4a": "aac", ".aac": "aac", ".mka": "aac", ".wv": "wavpack"}
    if path.suffix in codecs:
        return encode(path, samples, codec=codecs[path.suffix], **options)
    return write_wav(path, samples)


@pytest.mark.parametrize("suffix", [".mp4", ".mka"])
@pytest.mark.parametrize("default", [0, 1, 2])
def test_the_default_track_is_read(tmp_path, suffix, default):
    path = encode(tmp_path / f"a{suffix}", tone(500), tone(1000), tone(1500), default=default)
    assert np.abs(np.fft.rfft(audio.load(path, 16000)[:16000])).argmax() == 500 * (default + 1)
    assert audio.is_plain_mix(path) == (default == 0)


@pytest.mark.parametrize("suffix", [".mp3", ".mp2", ".aac", ".m4a", ".mka", ".flac", ".ogg", ".wav", ".wv"])
@pytest.mark.parametrize(
    "tail", [bytes(3), bytes(2048), bytes(200_000), b"TAG" + b"x" * 125], ids=["3", "2048", "200000", "tag"]
)
def test_padding_after_the_sound_changes_nothing(tmp_path, suffix, tail):
    path = write(tmp_path / f"a{suffix}")
    whole = audio.load(path, 16000)
    path.write_bytes(path.read_bytes() + tail)
    padded = audio.load(path, 16000)
    assert len(padded) == pytest.approx(len(whole), abs=4096)  # Older FFmpeg loses the last frame of a FLAC.
    np.testing.assert_allclose(padded[:43000], whole[:43000], atol=1e-6)


@pytest.mark.parametrize("second_rate", [16000, 44100])
@pytest.mark.parametrize("suffix", [".mp3", ".aac"])
def test_joined_files_are_read_to_their_end(tmp_path, suffix, second_rate):
    first = write(tmp_path / f"a{suffix}").read_bytes()
    second = write(tmp_path / f"b{suffix}", tone(1000, 2, second_rate), rate=second_rate).read_bytes()
    (tmp_path / f"joined{suffix}").write_bytes(first + second)
    samples = audio.load(tmp_path / f"joined{suffix}", 16000)
    assert len(samples) / 16000 == pytest.approx(5, abs=0.25)
    assert np.abs(np.fft.rfft(samples[-16000:])).argmax() == 1000


@pytest.mark.parametrize("suffix", [".m4a", ".mka"])
@pytest.mark.parametrize("gap_seconds", [0.4, 60])
def test_a_gap_in_the_clock_changes_nothing(tmp_path, suffix, gap_seconds):
    whole = audio.load(write(tmp_path / f"whole{suffix}"), 16000)
    with_gap = audio.load(write(tmp_path / f"gap{suffix}", gap_seconds=gap_seconds), 16000)
    np.testing.assert_array_equal(with_gap[:48000], whole[:48000])


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".flac"])
@pytest.mark.parametrize("zeroed", [(0.3, 0.7), (0.5, 1)], ids=["middle", "end"])
def test_a_file_that_is_largely_zeroed_is_named(tmp_path, suffix, zeroed):
    path = write(tmp_path / f"a{suffix}")
    content = bytearray(path.read_bytes())
    start, end = (int(share * len(content)) for share in zeroed)
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"is cut short|is damaged|cannot be decoded"):
        audio.load(path, 16000)


def test_a_little_damage_is_stepped_over_and_named(tmp_path, caplog):
    path = write(tmp_path / "a.m4a", np.tile(SOUND, 10))
    content = bytearray(path.read_bytes())
    content[20000:22000] = bytes(2000)
    path.write_bytes(content)
    assert len(audio.load(path, 16000)) / 16000 == pytest.approx(29.7, abs=0.25)
    assert "a.m4a: stepping over 0." in caplog.text


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = write(tmp_path / "a.m4a", title="cafe noir")
    whole = audio.load(path, 16000)
    path.write_bytes(path.read_bytes().replace(b"cafe noir", b"caf\xe9 noir"))
    np.testing.assert_array_equal(audio.load(path, 16000), whole)


def test_whatever_can_be_decoded_is_found_and_nothing_else(tmp_path):
    recordings = [
        encode(tmp_path / "memo.qta", SOUND, container="mov"),
        encode(tmp_path / "camera.mts", SOUND, container="mpegts"),
        encode(tmp_path / "film.avi", SOUND, codec="pcm_s16le"),
        encode(tmp_path / "tv.ac3", SOUND, codec="ac3", rate=48000),
        write_wav(tmp_path / "no suffix", SOUND, format="WAV"),
        write_wav(tmp_path / "a.bak", SOUND, format="FLAC"),
    ]
    others = {
        "notes.txt": b"rain",
        "README": b"Recorded in the rain.\n" * 500,
        "random.bin": np.random.default_rng(0).bytes(300_000),
        "zeros.dat": bytes(300_000),
        "steady.dat": b"\x04" * 300_000,
        "features.f32": noise(80000).tobytes(),
        "empty": b"",
    }
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
    assert audio.find(tmp_path) == sorted(recordings)
    assert all(len(audio.load(path, 16000)) > 15000 for path in recordings)


@pytest.mark.parametrize(
    ("name", "playlist"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{target}\n#EXT-X-ENDLIST\n"),
        ("a.ffconcat", "ffconcat version 1.0\nfile {target}\n"),
    ],
)
def test_a_playlist_opens_neither_a_file_nor_an_address(tmp_path, monkeypatch, name, playlist):
    monkeypatch.chdir(tmp_path)
    other = write(tmp_path / "other.aac")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in (other.name, other, f"http://127.0.0.1:{server.getsockname()[1]}/other.aac"):
            (tmp_path / name).write_text(playlist.format(target=target))
            assert not audio.is_recording(name)
        with pytest.raises(BlockingIOError):
            server.accept()

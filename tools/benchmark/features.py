"""Log-mels with deltas: one clip, and a data set."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from harness import Bench, Row, one_core, row, seconds_of, seconds_of_process
from networks import front_end_of
from threadpoolctl import threadpool_limits


def rows(bench: Bench) -> Iterator[Row]:
    for seconds in (1, 10, 60):
        yield row(f"`log_mel_deltas` of {seconds} s, one core", *bench.race(plain_clip, our_clip, arguments=(seconds,)))
    for bits in (24, 16):
        path = bench.scratch / f"{bits}.wav"
        soundfile.write(path, _samples(bench, 441000), 44100, f"PCM_{bits}")
        title = f"Reading 10 s of {bits}-bit WAV, beside soundfile"
        yield row(title, *bench.race(plain_read, our_read, arguments=(path,)))
    yield row("CP-Mobile's features of 1 s, one core", *bench.race(plain_cp_mobile, our_cp_mobile))
    for title, folder in [
        ("1,600 WAV files of 10 s, decoded and stored", bench.class_folders(1600)),
        ("4,000 WAV files of 1 s", bench.class_folders(4000, 1)),
        ("ESC-10's 400 Ogg files", bench.data / "esc10"),
    ]:
        yield row(title, *bench.race(plain_folder, our_folder, arguments=(folder,)))


def plain_clip(bench: Bench, seconds: int) -> float:
    return _on_one_core(partial(bench.plain().features, _samples(bench, seconds * 44100)))


def our_clip(bench: Bench, seconds: int) -> float:
    from asc_keras.features import log_mel_deltas

    samples = _samples(bench, seconds * 44100)
    taken = _on_one_core(partial(log_mel_deltas, samples))
    np.testing.assert_allclose(log_mel_deltas(samples), bench.plain().features(samples), atol=1e-3)
    return taken


def plain_read(bench: Bench, path: Path) -> float:
    return _on_one_core(partial(soundfile.read, path, dtype="float32"))


def our_read(bench: Bench, path: Path) -> float:
    from asc_keras import audio

    return _on_one_core(partial(audio.load, path, 44100))


def plain_cp_mobile(bench: Bench) -> float:
    return _on_one_core(partial(_by_librosa, _samples(bench, 32000)))


def our_cp_mobile(bench: Bench) -> float:
    front_end, samples = front_end_of("cp_mobile"), _samples(bench, 32000)
    taken = _on_one_core(partial(front_end.extract, samples))
    np.testing.assert_allclose(front_end.extract(samples).T, _by_librosa(samples), atol=1e-3)
    return taken


def plain_folder(bench: Bench, folder: Path) -> float:
    import librosa

    features = bench.plain().features
    paths = sorted(folder.glob("*/*"))
    features(librosa.load(paths[0], sr=44100)[0])  # librosa's imports and compilation are not timed.

    def loop() -> None:
        for number, path in enumerate(paths):
            np.save(f"{number}.npy", features(librosa.load(path, sr=44100)[0]))

    return seconds_of(loop)


def our_folder(bench: Bench, folder: Path) -> float:
    return seconds_of_process(["-m", "asc_keras", "features", "trident_a", "--data", folder])


def _by_librosa(samples: np.ndarray) -> np.ndarray:
    import librosa

    sizes = {"n_fft": 4096, "win_length": 3072, "hop_length": 500, "n_mels": 256}
    return np.log(
        librosa.feature.melspectrogram(y=samples, sr=32000, htk=True, norm=None, pad_mode="reflect", **sizes) + 1e-5
    )


def _samples(bench: Bench, count: int) -> np.ndarray:
    return np.resize(soundfile.read(bench.ten_second_clip(), dtype="float32")[0], count)


def _on_one_core(work: Callable[[], object]) -> float:
    one_core()
    work()
    with threadpool_limits(1):
        return seconds_of(work, 40)

"""Log-mels with deltas: one clip, and a data set."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from harness import Bench, Row, one_core, row, seconds_of
from threadpoolctl import threadpool_limits


def rows(bench: Bench) -> Iterator[Row]:
    yield row("Features of one 10 s clip, one core", *bench.race(plain_clip, our_clip))
    for title, folder in [
        ("Features of 1,600 such WAV files, decoded and stored", bench.class_folders(1600)),
        ("The same for ESC-10's 400 Ogg files", bench.data / "esc10"),
    ]:
        yield row(title, *bench.race(plain_folder, our_folder, arguments=(folder,)))


def plain_clip(bench: Bench) -> float:
    one_core()
    work = partial(bench.plain().features, soundfile.read(bench.ten_second_clip(), dtype="float32")[0])
    work()
    with threadpool_limits(1):
        return seconds_of(work, 200)


def our_clip(bench: Bench) -> float:
    from asc_keras.features import log_mel_deltas

    one_core()
    samples = soundfile.read(bench.ten_second_clip(), dtype="float32")[0]
    seconds = seconds_of(partial(log_mel_deltas, samples), 200)
    np.testing.assert_allclose(log_mel_deltas(samples), bench.plain().features(samples), atol=1e-3)
    return seconds


def plain_folder(bench: Bench, folder: Path) -> float:
    import librosa

    features = bench.plain().features
    features(librosa.load(bench.ten_second_clip(), sr=44100)[0])  # Imports are not timed, on either side.

    def loop() -> None:
        for number, path in enumerate(folder.glob("*/*")):
            np.save(f"{number}.npy", features(librosa.load(path, sr=44100)[0]))

    return seconds_of(loop)


def our_folder(bench: Bench, folder: Path) -> float:
    from asc_keras.experiment import extract_features

    return seconds_of(lambda: extract_features("trident_a", data=folder))

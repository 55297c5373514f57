"""How well sound matching finds converted cuts among the clips of ESC-50. docs/splits.md has the results.

    python tools/overlap_study.py ESC50_FOLDER WORK_FOLDER --seed 1

A tenth of the clips are added again, each cut, scaled, resampled and encoded as the seed draws it.
"""

import argparse
import os
import tempfile
from pathlib import Path

import av
import numpy as np
import pandas as pd
import soundfile
import soxr

from asc_keras import audio, datasets, overlap
from asc_keras.overlap.fingerprints import SAMPLE_RATE, fingerprint

RATES_HZ = [8000, 16000, 22050, 44100, 48000]
CODECS = {"wav": None, "flac": None, "ogg": None, "mp3": "libmp3lame", "m4a": "aac", "opus": "libopus"}
BIT_RATES = [32_000, 64_000, 128_000]
SILENCE_DB = -50  # Under the clip's loudest 50 ms.


def sounding_seconds(samples: np.ndarray, rate: int, loudest: float) -> float:
    return np.count_nonzero(powers(samples, rate) > loudest * 10 ** (SILENCE_DB / 10)) / 20


def powers(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return the power of each 50 ms."""
    length = rate // 20
    return samples[: len(samples) // length * length].reshape(-1, length).var(axis=1)


def draw_cut(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray | None:
    """Return a cut with at least 1 s that is not silence, or None if none is found. Half last exactly 1 s."""
    loudest = powers(samples, rate).max()
    for _ in range(20):
        length = rate if rng.random() < 0.5 else rng.integers(rate, len(samples))
        start = rng.integers(len(samples) - length + 1)
        if sounding_seconds(samples[start : start + length], rate, loudest) >= 1:
            return samples[start : start + length]
    return None


def encode(path: Path, samples: np.ndarray, rate: int, bit_rate: int) -> None:
    codec = CODECS[path.suffix[1:]]
    if codec is None:
        soundfile.write(path, samples, rate)
        return
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=48000 if codec == "libopus" else rate, layout="mono")
        stream.codec_context.bit_rate = min(bit_rate, 4 * rate)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])


def write_copies(clips: pd.DataFrame, folder: Path, seed: int) -> pd.DataFrame:
    """Write the converted cuts, and return a row for each with the position of its source."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for source in rng.permutation(len(clips)):
        samples, source_rate = soundfile.read(clips.filename[source], dtype="float32")
        cut = draw_cut(samples, source_rate, rng)
        if cut is None:
            continue
        rate = int(rng.choice(RATES_HZ))
        suffix = rng.choice(list(CODECS))
        gain = min(10 ** (rng.uniform(-30, 6) / 20), 0.95 / np.abs(cut).max())
        path = folder / f"{len(rows)}.{suffix}"
        encode(path, soxr.resample(cut * np.float32(gain), source_rate, rate), rate, int(rng.choice(BIT_RATES)))
        length = "1 s" if len(cut) == source_rate else "longer"
        rows.append((str(path), clips.label[source], source, suffix, length))
        if len(rows) == len(clips) // 10:
            break
    return pd.DataFrame(rows, columns=["filename", "label", "source", "format", "length"])


def cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def timed_groups(table: pd.DataFrame, description: str) -> np.ndarray:
    """Return the leakage groups that content and sound alone give, and print the CPU time."""
    start = cpu_seconds()
    groups = overlap.leakage_groups(overlap.KnownClips.of(table[["filename"]]))
    print(f"{description}: {cpu_seconds() - start:.2f} s of CPU time for {len(table):,} clips")
    return groups


def measure_growth(clips: pd.DataFrame, folder: Path) -> None:
    """Print what matching takes on the clips, and on ten times as many: each at five speeds, in both directions."""
    sounds = [audio.load(filename, SAMPLE_RATE) for filename in clips.filename]
    fingerprints = [
        fingerprint([soxr.resample(samples[::direction], speed * SAMPLE_RATE, SAMPLE_RATE, "LQ")])
        for speed in (1, 0.8, 0.9, 1.1, 1.2)
        for direction in (1, -1)
        for samples in sounds
    ]
    for count in (len(clips), len(fingerprints)):
        known = overlap.KnownClips(pd.DataFrame({"filename": map(str, range(count))}), fingerprints[:count])
        known.save(folder / "known.npz")
        start = cpu_seconds()
        overlap.leakage_groups(known)
        megabytes = (folder / "known.npz").stat().st_size / 1e6
        print(f"{count:,} clips: {cpu_seconds() - start:.1f} s of CPU time to match, {megabytes:.1f} MB when saved")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("esc50", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--growth", action="store_true", help="time the matching on ten times as many clips instead")
    arguments = parser.parse_args()
    clips = datasets.load(arguments.esc50)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ASC_KERAS_CACHE"] = cache
        if arguments.growth:
            measure_growth(clips, arguments.work)
            return
        timed_groups(clips, "first run")
        timed_groups(clips, "second run")
        for seed in arguments.seed:
            copies = write_copies(clips, arguments.work.resolve() / f"seed-{seed}", seed)
            table = pd.concat([clips, copies], ignore_index=True)
            groups = timed_groups(table, f"seed {seed}")
            copies["tied"] = groups[len(clips) :] == groups[copies.source]
            print(f"tied to their source: {copies.tied.sum()} of {len(copies)} ({copies.tied.mean():.1%})")
            for column in ("length", "format"):
                print(copies.groupby(column).tied.agg(["sum", "count"]).T.to_string())
            is_mixed = table.label.groupby(groups).transform("nunique") > 1
            print(f"tied to another class: {is_mixed.sum()} of {len(table):,} ({is_mixed.mean():.2%})")
            for _, rows in table[is_mixed].groupby(groups[is_mixed]):
                print("  ", ", ".join(f"{Path(row.filename).name} ({row.label})" for row in rows.itertuples()))


if __name__ == "__main__":
    main()

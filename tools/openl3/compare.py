"""Compare our OpenL3 with the openl3 package, on the same seeded weights and real clips.

For each of 0.3.1 and 0.4.2, make an environment from the requirements file beside this script, and unpack
the source archive of openl3 at that version. Then:

    python tools/openl3/compare.py TAU_CLIPS OUT --old PYTHON SOURCE --new PYTHON SOURCE

OUT keeps the seeded weights, and the package's embeddings as `.npz` files.
"""

import argparse
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np

from asc_keras.features import OpenL3

CLIPS_48_KHZ = ["park-lyon-1144-44031.wav", "shopping_mall-prague-1009-40009.wav"]
CLIPS_44_KHZ = ["bus-milan-190-4489-c.wav"]
EXACT = {"precision": "float32"}
CASES = [
    ("legacy", "mel256", 512, CLIPS_48_KHZ),
    ("legacy", "mel128", 6144, CLIPS_48_KHZ),
    ("legacy", "linear", 512, CLIPS_48_KHZ),
    ("kapre", "mel256", 512, CLIPS_48_KHZ),
    ("kapre", "mel256", 6144, CLIPS_48_KHZ),
    ("kapre", "linear", 6144, CLIPS_48_KHZ),
    ("librosa", "mel256", 512, CLIPS_48_KHZ),
    ("librosa", "mel128", 6144, CLIPS_48_KHZ),
    ("kapre", "mel256", 512, CLIPS_44_KHZ),
    ("legacy", "mel256", 512, CLIPS_44_KHZ),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--old", nargs=2, required=True, metavar=("PYTHON", "SOURCE"))
    parser.add_argument("--new", nargs=2, required=True, metavar=("PYTHON", "SOURCE"))
    parser.add_argument("--only", choices=["agreement", "speed"])
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.only != "speed":
        print_agreement(arguments)
    if arguments.only != "agreement":
        print_speed(arguments)


def print_agreement(arguments: argparse.Namespace) -> None:
    print("| Variant | Input | Size | Clips | Lowest cosine, float32 | By default | Wrong variant |")
    print("|---" * 7 + "|")
    for variant, input_type, size, clips in CASES:
        wrong = {**EXACT, "variant": "librosa" if variant == "kapre" else "kapre"}
        _, ours = compare(arguments, variant, input_type, size, clips, 2.0, [EXACT, {}, wrong])
        rate = "48 kHz" if clips is CLIPS_48_KHZ else "44.1 kHz"
        cosines = " | ".join(f"{cosine:.6f}" for _, cosine in ours)
        print(f"| {variant} | {input_type} | {size} | {rate} | {cosines} |", flush=True)


def print_speed(arguments: argparse.Namespace) -> None:
    theirs, ours = compare(arguments, "kapre", "mel256", 512, CLIPS_48_KHZ, 0.1, [EXACT, {}])
    for name, (seconds, cosine) in zip(("float32", "default"), ours, strict=True):
        print(f"{name}: {seconds:.1f} s, package {theirs:.1f} s: {theirs / seconds:.2f}x at cosine {cosine:.6f}")


def compare(
    arguments: argparse.Namespace,
    variant: str,
    input_type: str,
    size: int,
    clips: list[str],
    hop: float,
    changes: list[dict],
) -> tuple[float, list[tuple[float, float]]]:
    """Return the package's seconds and, for each change to our settings, our seconds and the lowest cosine."""
    python, source = arguments.old if variant == "legacy" else arguments.new
    weights = arguments.out / f"{input_type}-v0_2_0.h5"  # The old package writes it, so its cases come first.
    if variant != "legacy":
        weights = without_spectrogram_layer(weights, arguments.out / f"{input_type}-v0_4_0.h5")
    paths = [arguments.clips / name for name in clips]
    script = Path(__file__).with_name("reference.py")
    command = [python, script, source, weights, variant, input_type, size, hop, arguments.out, *paths]
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr[-3000:])
    theirs = np.concatenate([np.load(arguments.out / f"{path.stem}.npz")["embedding"] for path in paths])

    def ours(change: dict) -> tuple[float, float]:
        settings = {"variant": variant, "input_type": input_type, "embedding_size": size, "hop_seconds": hop}
        front_end = OpenL3(**settings | change, weights=str(weights)).ready()
        front_end.extract(np.ones(48000, np.float32))
        started = time.perf_counter()
        embeddings = np.concatenate([front_end.extract_file(path)[0] for path in paths])
        seconds = time.perf_counter() - started
        cosines = (embeddings * theirs).sum(1) / np.linalg.norm(embeddings, axis=1) / np.linalg.norm(theirs, axis=1)
        return seconds, cosines.min()

    return float(done.stdout.split()[-1]), [ours(change) for change in changes]


def without_spectrogram_layer(old: Path, new: Path) -> Path:
    with h5py.File(shutil.copy(old, new), "a") as file:
        names = list(file.attrs["layer_names"])
        del file[names.pop(1)]
        file.attrs["layer_names"] = names
    return new


if __name__ == "__main__":
    main()

"""Rehearse TAU's size, and a tenth of it, on synthetic audio: features, then part of an epoch.

    python tools/rehearsal/scale.py SCRATCH_FOLDER

It needs 30 GB there.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import psutil

RATE_HZ, STEPS = 44100, 12
STEP_CLOCK = """
import time
from asc_keras.pipeline import AUGMENTATIONS

@AUGMENTATIONS.register("clock")
def clock(batch):
    with open("steps.log", "a") as file:
        print(time.time(), file=file)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path)
    arguments = parser.parse_args()
    print("| Clips | Features: time a clip | memory | store | Second run: first batch after | time a clip | memory |")
    print("|---" * 7 + "|")
    for count, seconds in ((2304, 10), (23035, 10), (23035, 1), (230350, 1)):
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
            write_clips(Path(folder), count, seconds)
            print(
                f"| {count:,} of {seconds} s | {features(Path(folder), count)} | {training(Path(folder))} |", flush=True
            )


def write_clips(folder: Path, count: int, seconds: int) -> None:
    """Each clip is another stretch of one long noise, in 16 bits."""
    noise = np.random.default_rng(0).integers(-3000, 3000, seconds * RATE_HZ + 7 * count, dtype="<i2")
    (folder / "audio").mkdir()
    for number in range(count):
        with wave.open(str(folder / f"audio/{number}.wav"), "wb") as file:
            file.setparams((1, 2, RATE_HZ, seconds * RATE_HZ, "NONE", ""))
            file.writeframes(noise[7 * number :][: seconds * RATE_HZ].data)
    rows = [f"audio/{n}.wav,{n % 10},{n // 100},{'test' if n // 100 % 6 == 0 else 'train'}" for n in range(count)]
    (folder / "list.csv").write_text("\n".join(["filename,label,group,split", *rows]))
    os.sync()
    time.sleep(3)  # The hashes of newer files are not remembered.


def start(folder: Path, *arguments: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "asc_keras", *arguments, "--data", "list.csv"]
    environment = os.environ | {"ASC_KERAS_CACHE": str(folder.absolute() / "cache")}
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def features(folder: Path, count: int) -> str:
    started = time.time()
    _, status, usage = os.wait4(start(folder, "features", "trident_a").pid, 0)
    seconds = time.time() - started
    if status:
        sys.exit("extraction failed")
    stored = sum(path.stat().st_size for path in folder.glob("cache/features-v1/*/*/*"))
    return f"{1000 * seconds / count:.2f} ms | {usage.ru_maxrss / 1e3:,.0f} MB | {stored / 1e9:.2f} GB"


def training(folder: Path) -> str:
    (folder / "clock.py").write_text(STEP_CLOCK)
    (log := folder / "steps.log").touch()
    started, peak = time.time(), 0
    # TAU is a published set, so its clips are not matched by sound. These clips would all match each other.
    settings = ["--set", "augmentations.clock=true", "--set", "split.match_sound=false"]
    with start(folder, "run", "trident_a", "--plugin", "clock.py", *settings) as process:
        while len(steps := list(map(float, log.read_text().split()))) < STEPS + 4:
            if process.poll() is not None:
                sys.exit("the run failed")
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.05)
        process.kill()
    per_clip = np.median(np.diff(steps[4:])) / 64  # The first batches are made ahead, while the step is traced.
    return f"{steps[0] - started:.1f} s | {1000 * per_clip:.2f} ms | {peak / 1e6:,.0f} MB"


if __name__ == "__main__":
    main()

"""Rehearse a data set of TAU 2022's size on synthetic audio: features, then the start of several runs.

    python tools/rehearsal/scale.py SCRATCH_FOLDER

With the defaults, it needs 30 GB there.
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

STEPS = 12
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
    parser.add_argument("--clips", type=int, default=230350)
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument("--rate-hz", type=int, default=44100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as name:
        folder = Path(name)
        write_clips(folder, arguments.clips, arguments.seconds, arguments.rate_hz)
        print("features:", features(folder, arguments.clips), flush=True)
        print("first run, which matches the clips by sound:", training(folder, "first"), flush=True)
        print("second run:", training(folder, "second"), flush=True)


def write_clips(folder: Path, count: int, seconds: int, rate_hz: int) -> None:
    """Each clip is a noise of its own, in 16 bits, so that no two match by their sound."""
    rng = np.random.default_rng(0)
    (folder / "audio").mkdir()
    for number in range(count):
        with wave.open(str(folder / f"audio/{number}.wav"), "wb") as file:
            file.setparams((1, 2, rate_hz, seconds * rate_hz, "NONE", ""))
            file.writeframes(rng.bytes(2 * seconds * rate_hz))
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
    return f"{1000 * seconds / count:.2f} ms a clip, {usage.ru_maxrss / 1e3:,.0f} MB, {stored / 1e9:.2f} GB stored"


def training(folder: Path, out: str) -> str:
    (folder / "clock.py").write_text(STEP_CLOCK)
    (log := folder / "steps.log").write_text("")
    started, peak = time.time(), 0
    settings = ["--set", "augmentations.clock=true", "--out", out]
    with start(folder, "run", "trident_a", "--plugin", "clock.py", *settings) as process:
        while len(steps := list(map(float, log.read_text().split()))) < STEPS + 4:
            if process.poll() is not None:
                sys.exit("the run failed")
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.05)
        process.kill()
    per_clip = np.median(np.diff(steps[4:])) / 64  # The first batches are made ahead, while the step is traced.
    return f"first batch after {steps[0] - started:.1f} s, {1000 * per_clip:.2f} ms a clip, {peak / 1e6:,.0f} MB"


if __name__ == "__main__":
    main()

"""Kill runs at random moments of each stage, and check that they end as an unbroken run does.

python tools/rehearsal/kills.py ESC10_FOLDER [--rounds 6]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import asc_keras

# Each stage begins when this appears, in the cache or the run folder.
STAGES = {
    "features": "cache/features-v1",
    "training": "run/split.csv",
    "export": "run/model.keras",
    "scores": "run/model.tflite",
    "done": "run/report.html",
}
SETTINGS = [
    "features.bands=32",
    "model.filters=[16]",
    "model.head_filters=32",
    "training.epochs=8",
    "training.validate_every=4",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=6)
    arguments = parser.parse_args()
    rng, kills = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        unbroken = Path(scratch, "unbroken")
        with start(arguments.data, unbroken) as process:
            durations = np.diff([wait_for(process, unbroken / marker) for marker in STAGES.values()])
        for number in range(arguments.rounds):
            home = Path(scratch, str(number))
            for marker, seconds in zip(STAGES.values(), durations, strict=False):
                started = time.time()
                with start(arguments.data, home) as process:
                    if marker.startswith("run/"):  # Each process writes this anew, once its features are there.
                        wait_for(process, home / "run/split.csv", newer_than=started)
                    wait_for(process, home / marker)
                    time.sleep(rng.uniform(0, seconds))
                    process.kill()
                kills[[stage for stage, name in STAGES.items() if (home / name).exists()][-1]] += 1
            if start(arguments.data, home).wait() or not is_same(unbroken / "run", home / "run"):
                sys.exit(f"round {number + 1} did not end as the unbroken run did")
    print(f"all {arguments.rounds} runs ended with the unbroken run's weights, file and scores; kills: {dict(kills)}")


def start(data: Path, home: Path) -> subprocess.Popen:
    command = [sys.executable, "-m", "asc_keras", "run", "--data", data, "--fold", "1", "--out", home / "run"]
    command += [part for setting in SETTINGS for part in ("--set", setting)]
    environment = os.environ | {"ASC_KERAS_CACHE": str(home / "cache")}
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for(process: subprocess.Popen, path: Path, newer_than: float = 0) -> float:
    while process.poll() is None and not (path.exists() and path.stat().st_mtime > newer_than):
        time.sleep(0.005)
    return time.monotonic()


def is_same(one: Path, other: Path) -> bool:
    weights = (asc_keras.load_model(run).get_weights() for run in (one, other))
    files = [(one / name).read_bytes() == (other / name).read_bytes() for name in ("model.tflite", "metrics.json")]
    return all(map(np.array_equal, *weights)) and all(files)


if __name__ == "__main__":
    main()

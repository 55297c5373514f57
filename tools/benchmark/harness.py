"""Running each side of a comparison in a process of its own, so that neither inherits the other's tuning."""

import importlib.util
import os
import pickle
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import soundfile

Row = tuple[str, str, str, str]


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_gb: float


@dataclass(frozen=True)
class Bench:
    plain_path: Path
    data: Path
    scratch: Path
    rounds: int

    def plain(self) -> ModuleType:
        spec = importlib.util.spec_from_file_location("plain", self.plain_path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def ten_second_clip(self) -> Path:
        return self.data / "tau_clips/airport-barcelona-0-0-a.wav"

    def class_folders(self, count: int) -> Path:
        """Distinct clips in TAU's format (10 s, 24 bits), made by shifting a real one."""
        folder = self.scratch / f"clips-{count}"
        samples, rate = soundfile.read(self.ten_second_clip())
        for number in range(count):
            path = folder / str(number % 10) / f"{number}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, np.roll(samples, 101 * number), rate, "PCM_24")
        os.sync()
        return folder

    def race(self, *sides: Callable[..., float], arguments: tuple[Any, ...] = ()) -> list[Result]:
        """The median of the seconds that each side reports. The sides take turns, each with an empty cache."""
        rounds = [[self.alone(side, arguments) for side in sides] for _ in range(self.rounds)]
        return [Result(*map(statistics.median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)]

    def alone(self, side: Callable[..., float], arguments: tuple[Any, ...] = ()) -> tuple[float, float]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            done = subprocess.run(
                [sys.executable, "-c", "import harness; harness.serve()"],
                input=pickle.dumps((side, (self, *arguments))),
                cwd=folder,
                env=os.environ | {"ASC_KERAS_CACHE": folder, "PYTHONPATH": str(Path(__file__).absolute().parent)},
                capture_output=True,
                check=False,
            )
        if done.returncode:
            sys.exit(done.stderr.decode()[-3000:])
        seconds, peak_gb = map(float, done.stdout.split()[-2:])
        return seconds, peak_gb


def serve() -> None:
    side, arguments = pickle.load(sys.stdin.buffer)
    print(side(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def one_core() -> None:
    """Call before anything that starts threads is imported."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def row(title: str, plain: Result, ours: Result, show: Callable[[Result], str] | None = None) -> Row:
    def duration(result: Result) -> str:
        return f"{result.seconds:.2f} s" if result.seconds > 0.3 else f"{result.seconds * 1000:.1f} ms"

    show = show or duration
    return title, show(plain), show(ours), f"{plain.seconds / ours.seconds:.2f}x"

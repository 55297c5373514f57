"""Running each side of a comparison in a process of its own, so that neither inherits the other's tuning."""

import importlib.util
import os
import pickle
import re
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
    matching: str = ""
    runs: tuple[Path, ...] = ()

    def wants(self, title: str) -> bool:
        return re.search(self.matching, title) is not None

    def plain(self) -> ModuleType:
        spec = importlib.util.spec_from_file_location("plain", self.plain_path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def ten_second_clip(self) -> Path:
        return self.data / "tau_clips/airport-barcelona-0-0-a.wav"

    def class_folders(self, count: int, seconds: int = 10, classes: int = 10) -> Path:
        """Distinct clips in TAU's format (24 bits), made by shifting a real one."""
        folder = self.scratch / f"clips-{count}-{seconds}-{classes}"
        samples, rate = soundfile.read(self.ten_second_clip())
        for number in range(count):
            path = folder / str(number % classes) / f"{number}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, np.resize(np.roll(samples, 101 * number), seconds * rate), rate, "PCM_24")
        os.sync()
        return folder

    def recordings(self) -> dict[str, Path]:
        """Real audio at other lengths and in other formats, by title."""
        samples, rate = soundfile.read(self.ten_second_clip(), dtype="float32")
        files = {"10 s WAV": self.ten_second_clip()}
        files["10 s WAV, 48 kHz stereo"] = self.data / "tau_clips/park-lyon-1144-44031.wav"
        for seconds, kind in [(1, "WAV"), (60, "WAV"), (10, "FLAC"), (10, "MP3"), (10, "Ogg")]:
            files[f"{seconds} s {kind}"] = path = self.scratch / f"{seconds}.{kind.lower()}"
            soundfile.write(path, np.resize(samples, seconds * rate), rate)
        return files

    def race(self, *sides: Callable[..., float], arguments: tuple[Any, ...] = ()) -> list[Result]:
        """The median of the seconds that each side reports. The sides take turns, each with an empty cache."""
        rounds = [[self.alone(side, arguments) for side in sides] for _ in range(self.rounds)]
        return [Result(*map(statistics.median, zip(*results, strict=True))) for results in zip(*rounds, strict=True)]

    def alone(self, side: Callable[..., float], arguments: tuple[Any, ...] = ()) -> list[float]:
        """The numbers that the side reports, then its peak memory."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            done = subprocess.run(
                [sys.executable, "-c", "import harness; harness.serve()"],
                input=pickle.dumps((side, (self, *arguments))),
                cwd=folder,
                env=os.environ | {"ASC_KERAS_CACHE": folder, "PYTHONPATH": os.pathsep.join(sys.path)},
                capture_output=True,
                check=False,
            )
        if done.returncode:
            sys.exit(done.stderr.decode()[-3000:])
        return list(map(float, done.stdout.splitlines()[-1].split()))


def serve() -> None:
    side, arguments = pickle.load(sys.stdin.buffer)
    print(*np.ravel(side(*arguments)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def seconds_of_process(arguments: list[object]) -> float:
    """The time of a new Python process with these arguments, including its start and its imports."""
    command = [sys.executable, *map(str, arguments)]
    return seconds_of(lambda: subprocess.run(command, capture_output=True, check=True))


def cpu_seconds_by_turns(sides: list[Callable[[], object]], rounds: int) -> list[float]:
    """The median processor time of each side. Unlike the clock, it is of some use while other programs run."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, own_times in zip(sides, times, strict=True):
            side()  # This brings its data back into the cache.
            started = time.process_time()
            side()
            own_times.append(time.process_time() - started)
    return [statistics.median(own_times) for own_times in times]


def bare_interpreter(content: bytes) -> Callable[[np.ndarray], np.ndarray]:
    from ai_edge_litert.interpreter import Interpreter

    model = Interpreter(model_content=content, num_threads=1)
    model.allocate_tensors()
    source, target = model.get_input_details()[0]["index"], model.get_output_details()[0]["index"]

    def run(features: np.ndarray) -> np.ndarray:
        model.set_tensor(source, features[None])
        model.invoke()
        return model.get_tensor(target)[0]

    return run


def one_core() -> None:
    """Call before anything that starts threads is imported."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def row(title: str, plain: Result, ours: Result, show: Callable[[Result], str] | None = None) -> Row:
    def duration(result: Result) -> str:
        return f"{result.seconds:.2f} s" if result.seconds > 0.3 else f"{result.seconds * 1000:.3g} ms"

    show = show or duration
    return title, show(plain), show(ours), f"{plain.seconds / ours.seconds:.2f}x"

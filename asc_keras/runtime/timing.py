"""How fast a `.tflite` file runs on this machine."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil

from asc_keras import tflite
from asc_keras.common.errors import error_context
from asc_keras.runtime.card import ENTRY
from asc_keras.runtime.classifier import Classifier

_FEWEST_RUNS, _MOST_RUNS, _BUDGET_SECONDS = 5, 200, 3


@dataclass(frozen=True)
class Timing:
    """One input from audio to probabilities, on one thread. For a file without settings, the file alone.

    Attributes:
        front_end_share: How much of the median goes to computing features, inside the file or not.
        real_time_factor: The median over the input's length in seconds.
        memory_bytes: How far loading and running the model raised this process's resident memory.
        partitions: Pieces that XNNPACK runs. Each operator that it refuses cuts the graph.
    """

    median_ms: float
    p95_ms: float
    model_ms: float
    front_end_share: float | None
    real_time_factor: float | None
    memory_bytes: int
    file_bytes: int
    operators: dict[str, int]
    partitions: int
    min_runtime_version: str | None


def time_file(path: Path) -> Timing:
    content = tflite.read(path)
    with error_context(path):
        graph = tflite.parse(content)
        before = psutil.Process().memory_info().rss
        interpreter = tflite.Interpreter(content)
    times = model_times = _milliseconds(_on_noise(interpreter))
    memory = max(psutil.Process().memory_info().rss - before, 0)
    share = factor = None
    if ENTRY in graph.metadata:
        classifier = Classifier(path)
        card = classifier.card
        clip = np.random.default_rng(0).standard_normal(card.samples, np.float32) / 10
        times = _milliseconds(lambda: classifier.predict(clip, card.front_end.sample_rate_hz))
        if graph.front_end_operators:
            front, rest = graph.operators[: graph.front_end_operators], graph.operators[graph.front_end_operators :]
            model_only = replace(graph, inputs=front[-1].outputs, operators=rest)
            model_times = _milliseconds(_on_noise(tflite.Interpreter(tflite.serialize(model_only))))
        share = max(1 - float(np.median(model_times) / np.median(times)), 0)
        factor = float(np.median(times)) / 1000 / card.seconds
    return Timing(
        median_ms=float(np.median(times)),
        p95_ms=float(np.percentile(times, 95)),
        model_ms=float(np.median(model_times)),
        front_end_share=share,
        real_time_factor=factor,
        memory_bytes=memory,
        file_bytes=len(content),
        operators=dict(Counter(each.kind for each in graph.operators).most_common()),
        partitions=interpreter.partitions,
        min_runtime_version=graph.metadata.get("min_runtime_version", b"").rstrip(b"\0").decode(errors="replace")
        or None,
    )


def _on_noise(interpreter: tflite.Interpreter) -> Callable[[], object]:
    rng = np.random.default_rng(0)
    inputs = [rng.random(shape).astype(dtype) for shape, dtype in interpreter.inputs]
    return lambda: interpreter.run(inputs)


def _milliseconds(work: Callable[[], object]) -> list[float]:
    work()
    times: list[float] = []
    while len(times) < _FEWEST_RUNS or (len(times) < _MOST_RUNS and sum(times) < 1000 * _BUDGET_SECONDS):
        started = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - started))
    return times

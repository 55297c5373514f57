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

_FEWEST_RUNS = 5
_MOST_RUNS = 200
_BUDGET_MS = 3000


@dataclass(frozen=True)
class Timing:
    """The time from one input's audio to its probabilities, on one thread.

    A file that has no front end for audio is timed alone.

    Attributes:
        median_ms: The median time.
        p95_ms: The time within which 95% of the runs end.
        model_ms: The median time of the network without its front end.
        front_end_share: How much of the median goes to computing features, inside the file or not.
        real_time_factor: The median divided by the input's length.
        memory_bytes: How far loading and running the model raised this process's resident memory.
        file_bytes: The size of the file.
        operators: How often each kind of operator occurs.
        partitions: The pieces that XNNPACK runs. Each operator that it refuses cuts the graph.
        min_runtime_version: The oldest TFLite that the file says can run it.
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
    """Time a `.tflite` file on noise, for a few seconds."""
    content = tflite.read(path)
    with error_context(path):
        graph = tflite.parse(content)
        memory_before = psutil.Process().memory_info().rss
        interpreter = tflite.Interpreter(content)
    times = _time_on_noise(interpreter)
    memory_bytes = max(psutil.Process().memory_info().rss - memory_before, 0)
    model_ms = float(np.median(times))

    front_end_share = real_time_factor = None
    classifier = Classifier(path) if ENTRY in graph.metadata else None
    if classifier and classifier.card.front_end.takes_audio:
        clip = np.random.default_rng(0).standard_normal(classifier.card.samples, np.float32) / 10
        times = _milliseconds(lambda: classifier.probabilities_of_samples([clip]))
        if graph.front_end_operators:
            model_ms = float(np.median(_time_on_noise(_without_front_end(graph))))
        front_end_share = max(1 - model_ms / float(np.median(times)), 0)
        real_time_factor = float(np.median(times)) / 1000 / classifier.card.seconds

    runtime_version = graph.metadata.get("min_runtime_version", b"").rstrip(b"\0").decode(errors="replace")
    return Timing(
        median_ms=float(np.median(times)),
        p95_ms=float(np.percentile(times, 95)),
        model_ms=model_ms,
        front_end_share=front_end_share,
        real_time_factor=real_time_factor,
        memory_bytes=memory_bytes,
        file_bytes=len(content),
        operators=dict(Counter(operator.kind for operator in graph.operators).most_common()),
        partitions=interpreter.partitions,
        min_runtime_version=runtime_version or None,
    )


def _without_front_end(graph: tflite.Graph) -> tflite.Interpreter:
    """Load the part of a waveform file that follows its features."""
    features = graph.operators[graph.front_end_operators - 1].outputs
    model_only = replace(graph, inputs=features, operators=graph.operators[graph.front_end_operators :])
    return tflite.Interpreter(tflite.serialize(model_only))


def _time_on_noise(interpreter: tflite.Interpreter) -> list[float]:
    rng = np.random.default_rng(0)
    inputs = [rng.random(shape).astype(dtype) for shape, dtype in interpreter.inputs]
    return _milliseconds(lambda: interpreter.run(inputs))


def _milliseconds(work: Callable[[], object]) -> list[float]:
    work()  # The first run allocates.
    times: list[float] = []
    while len(times) < _MOST_RUNS:
        started = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - started))
        if len(times) >= _FEWEST_RUNS and sum(times) >= _BUDGET_MS:
            break
    return times

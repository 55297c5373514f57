"""Running a plan in the `tflite-micro` package, which is TensorFlow Lite Micro built for this computer.

That happens in a process of its own. The runtime tells the size of an arena only on stderr, and aborts on some faults.
"""

import importlib.util
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from asc_keras.common.errors import CheckFailed
from asc_keras.deploy.micro.memory import Arena, estimate_arena
from asc_keras.deploy.micro.plan import Plan, Stage
from asc_keras.deploy.micro.simulation import Outputs, RunStage, Simulation

_ARENA_PART = re.compile(r"Arena allocation (head|tail) (\d+) bytes")
_REPORT_PREFIX = "[RecordingMicroAllocator]"
_SPARE_BYTES = 2**20


@dataclass(frozen=True)
class Trial:
    """What the runtime gave: each stage's arena, and the last answer to each stream."""

    arenas: list[Arena]
    answers: list[Outputs]


def is_installed() -> bool:
    """Return whether the `tflite-micro` package is there."""
    return importlib.util.find_spec("tflite_micro") is not None


def try_plan(plan: Plan, streams: Sequence[np.ndarray]) -> Trial:
    """Run a plan on streams of features, each float32 `(rows, bands, channels)`.

    Raises:
        CheckFailed: If the runtime refuses a stage.
    """
    contents = [stage.content for stage in plan.stages]
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"import {__name__} as module; module.serve()"],
        input=pickle.dumps((plan, contents, streams)),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=False,
    )
    log = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        reason = _first_complaint(log) or f"exit status {done.returncode}"
        raise CheckFailed(f"TensorFlow Lite Micro cannot run the model ({reason}); train one of plainer layers")
    sizes = _ARENA_PART.findall(log)
    heads = [int(size) for part, size in sizes if part == "head"]
    tails = [int(size) for part, size in sizes if part == "tail"]
    arenas = [Arena(tables=tail, tensors=head) for tail, head in zip(tails, heads, strict=True)]
    return Trial(arenas, pickle.loads(done.stdout))


def serve() -> None:
    """Be the process that `try_plan` starts."""
    plan, contents, streams = pickle.load(sys.stdin.buffer)
    runners = [_load(stage, content) for stage, content in zip(plan.stages, contents, strict=True)]
    simulation = Simulation(plan, runners)
    pickle.dump([simulation.answers(features)[-1] for features in streams], sys.stdout.buffer)


def _load(stage: Stage, content: bytes) -> RunStage:
    from tflite_micro import runtime

    estimate = estimate_arena(stage.graph)
    ample_bytes = 2 * (estimate.tables + estimate.tensors) + _SPARE_BYTES
    interpreter: Any = runtime.Interpreter.from_bytes(content, arena_size=ample_bytes)
    interpreter.print_allocations()

    def run(inputs: Sequence[np.ndarray]) -> Outputs:
        for index, values in enumerate(inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()
        return [interpreter.get_output(index) for index in range(len(stage.graph.outputs))]

    return run


def _first_complaint(log: str) -> str | None:
    """Return the runtime's own message, or else the last line of Python's traceback."""
    lines = [line.strip() for line in log.splitlines() if line.strip() and not line.startswith(_REPORT_PREFIX)]
    if not lines:
        return None
    return lines[-1] if lines[0].startswith("Traceback") else lines[0]

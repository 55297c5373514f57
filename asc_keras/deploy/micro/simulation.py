"""Running a plan in Python. It gives the answers of the generated C, but keeps every row where C keeps a few."""

from collections.abc import Callable, Sequence

import numpy as np

from asc_keras import tflite
from asc_keras.deploy.micro.plan import Plan, Pool, Read, Stage

Outputs = list[np.ndarray]
"""The outputs of one run of a stage. Those of the head are the probabilities, and perhaps the familiarity."""

RunStage = Callable[[Sequence[np.ndarray]], Outputs]

_SUMMARIES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda rows: rows.mean(axis=0),
    "maximum": lambda rows: rows.max(axis=0),
    "minimum": lambda rows: rows.min(axis=0),
    "first": lambda rows: rows[0],
    "last": lambda rows: rows[-1],
}


class Simulation:
    """A plan with its stages loaded.

    Args:
        plan: What to run.
        runners: For each stage, a function from its inputs to its outputs. By default LiteRT runs them.
    """

    def __init__(self, plan: Plan, runners: Sequence[RunStage] | None = None) -> None:
        self._plan = plan
        self._runners = runners or [tflite.Interpreter(stage.content).run for stage in plan.stages]

    def answers(self, features: np.ndarray) -> list[Outputs]:
        """Return the outputs of every answer to a stream of features, float32 `(rows, bands, channels)`."""
        rows = {0: features.reshape(len(features), -1)}
        for stage, run in zip(self._plan.stages, self._runners, strict=True):
            frames = range(stage.first_frame, len(features), stage.period)
            results = [run(self._inputs(stage, rows, frame)) for frame in frames]
            for position, history in enumerate(stage.writes):
                rows[history] = np.array([outputs[position].ravel() for outputs in results])
        return results

    def _inputs(self, stage: Stage, rows: dict[int, np.ndarray], frame: int) -> list[np.ndarray]:
        inputs = [self._read(read, rows[read.history], frame) for read in stage.reads]
        if stage is self._plan.head:
            inputs += [self._pooled(pool, rows[pool.history], frame) for pool in self._plan.pools]
        return [values.reshape(tensor.shape) for values, tensor in zip(inputs, stage.graph.inputs, strict=True)]

    def _read(self, read: Read, rows: np.ndarray, frame: int) -> np.ndarray:
        end = self._plan.histories[read.history].rows_by(frame) - read.lag
        return rows[end - read.span : end]

    def _pooled(self, pool: Pool, rows: np.ndarray, frame: int) -> np.ndarray:
        history, head = self._plan.histories[pool.history], self._plan.head
        last_frame_before = frame - self._plan.blocks * head.period
        start = history.rows_by(last_frame_before) if last_frame_before >= head.first_frame else 0
        summary = _SUMMARIES[pool.kind](rows[start : history.rows_by(frame)].astype(float))
        return ((summary - pool.zero_point) * pool.scale).astype(np.float32)

"""The number of threads that train a run on a CPU. Weights depend on it, so it is recorded and a change is told."""

import os
import sys
from collections.abc import Sequence

from asc_keras.common.cpu import usable_cores
from asc_keras.common.errors import abbreviate, argument
from asc_keras.common.messages import logger
from asc_keras.experiment.repeats.plans import PlannedRun
from asc_keras.runs import Run


def own_threads() -> int:
    """Return how many threads TensorFlow computes with in this process. It is not loaded for that."""
    if "tensorflow" in sys.modules:
        configured: int = sys.modules["tensorflow"].config.threading.get_intra_op_parallelism_threads()
        if configured > 0:
            return configured
    variable = os.environ.get("TF_NUM_INTRAOP_THREADS", "")
    if variable.isdecimal() and int(variable) > 0:
        return int(variable)
    return usable_cores()


def record_threads(run: Run) -> None:
    """Write down this process's threads for a run that it is about to train. The caller holds the lock."""
    if run.keras_model.exists():
        return
    threads = own_threads()
    earlier = run.record.threads if run.checkpoint.exists() else None
    if not earlier:
        run.update_record(threads=[threads])
    elif earlier[-1] != threads:
        logger.warning(
            f"{run.path}: was begun with {_threads_text(earlier)} and goes on with {threads}, "
            "so its weights will differ slightly from those of an uninterrupted run"
        )
        run.update_record(threads=[*earlier, threads])


def warn_of_other_threads(planned: Sequence[PlannedRun], threads: int) -> None:
    """Say so if some runs were trained with another number of threads than the rest are about to be."""
    trained = [one for one in planned if one.run.holds_work and one.run.keras_model.exists()]
    if len(trained) == len(planned):
        return
    counts_by_name = {one.name: one.run.record.threads for one in trained}
    differing = {name: counts for name, counts in counts_by_name.items() if counts and counts != [threads]}
    if not differing:
        return
    earlier = sorted({count for counts in differing.values() for count in counts})
    names = abbreviate(list(differing), 3)
    logger.warning(
        f"{names} trained with {_threads_text(earlier)}, and the remaining runs get {threads}, "
        f"so the weights will differ slightly from those of this command in a new {argument('out')}"
    )


def _threads_text(counts: Sequence[int]) -> str:
    return "1 thread" if list(counts) == [1] else f"{' and '.join(map(str, counts))} threads"

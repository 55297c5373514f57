"""`--jobs`: training the planned runs, in turn in this process or side by side in workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import psutil

from asc_keras.common.cpu import usable_cores
from asc_keras.common.errors import CheckFailed, argument
from asc_keras.common.messages import logger, warn
from asc_keras.experiment.repeats.checking import Needs, check_runs
from asc_keras.experiment.repeats.messages import Epoch
from asc_keras.experiment.repeats.plans import PlannedRun, Repeats, RunOne, lacks_test_clips
from asc_keras.experiment.repeats.sharing import Sharing, share
from asc_keras.experiment.repeats.side_by_side import SideBySide
from asc_keras.experiment.repeats.threads import own_threads, warn_of_other_threads
from asc_keras.runs import Run


def check_and_share(planned: Sequence[PlannedRun], repeats: Repeats) -> Sharing | None:
    """Check the runs before any trains. Return how they share the machine, or None if they take turns."""
    may_share = repeats.jobs != 1 and len(planned) > 1 and not all(one.is_finished for one in planned)
    is_sweep = bool(planned[0].combination)
    if not may_share and not is_sweep:
        return None  # The first run will find all that a check would.
    needs = check_runs(planned)
    return _sharing(len(planned), needs, repeats) if may_share else None


def train_all(planned: Sequence[PlannedRun], repeats: Repeats, sharing: Sharing | None, folder: Run) -> dict[str, str]:
    """Make or resume the runs. One that fails a check ends its own combination, and the others go on.

    Returns:
        The message of each combination that failed a check, by its name.
    """
    warn_of_other_threads(planned, sharing.threads if sharing else own_threads())
    if sharing is None:
        return _train_in_turn(planned, repeats)
    with folder.locked():
        # A finished run only has its settings and data checked, which needs no worker.
        unfinished = [one for one in planned if not one.is_finished]
        failures = _train_in_turn([one for one in planned if one.is_finished], repeats)
        side_by_side = SideBySide(unfinished, partial(_train_in_worker, repeats.run_one), sharing)
        side_by_side.train()
        if side_by_side.handed_back:
            warn_of_other_threads(planned, own_threads())
        return failures | side_by_side.failures | _train_in_turn(side_by_side.handed_back, repeats)


def _sharing(runs: int, needs: Sequence[Needs], repeats: Repeats) -> Sharing | None:
    import loky

    from asc_keras.training.memory import memory_limit

    cores = min(usable_cores(), loky.cpu_count())  # The second knows a container's quota.
    if repeats.jobs is None and cores == 1:
        return None
    reasons = [need.reason_to_stay for need in needs if need.reason_to_stay]
    if repeats.callbacks:
        reasons.append(f"{argument('callbacks')} stay in this process")
    if reasons:
        _tell(repeats, f"the runs take turns, since {reasons[0]}")
        return None

    bytes_per_run = max(need.memory_bytes for need in needs)
    memory = {"total_bytes": memory_limit(), "free_bytes": psutil.virtual_memory().available}
    sharing = share(runs, repeats.jobs, cores=cores, bytes_per_run=bytes_per_run, **memory)
    processes = sharing.processes if sharing else 1
    if processes < min(repeats.jobs or cores, runs):
        _tell(repeats, f"memory allows {processes} at a time, since a run takes about {bytes_per_run / 1e9:.1f} GB")
    return sharing


def _tell(repeats: Repeats, message: str) -> None:
    """Say why fewer runs train at once. That is a warning only for a user who asked for more."""
    if repeats.jobs is None:
        logger.info(message)
    else:
        warn(f"{argument('jobs')} is {repeats.jobs}, but {message}")


def _train_in_turn(planned: Sequence[PlannedRun], repeats: Repeats) -> dict[str, str]:
    failures: dict[str, str] = {}
    for number, one in enumerate(planned, 1):
        if one.combination in failures:
            continue
        state = "finished before" if one.is_finished else f"{number} of {len(planned)}"
        logger.info(f"{one.name} ({state})")
        try:
            repeats.run_one(one.settings, one.run, recipe_name=one.recipe_name, callbacks=repeats.callbacks)
        except CheckFailed as error:
            failures[one.combination] = f"{one.name}: {error}"
            continue
        if one.run.scores is None:
            raise lacks_test_clips(one.settings)
    return failures


def _train_in_worker(run_one: RunOne, one: PlannedRun, report: Callable[[Epoch], None]) -> None:
    import keras

    class EpochReporter(keras.callbacks.Callback):
        def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
            report(Epoch(epoch + 1, self.params["epochs"]))

    keras.backend.clear_session()  # Layers then get the same names, whichever runs this worker made before.
    run_one(one.settings, one.run, recipe_name=one.recipe_name, callbacks=[EpochReporter()])

"""Handing runs to worker processes, and following them until all have ended."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from asc_keras.common.errors import InputError, abbreviate, argument
from asc_keras.common.messages import logger, warn
from asc_keras.common.progress import progress_bar
from asc_keras.common.text import printable
from asc_keras.experiment.repeats import messages
from asc_keras.experiment.repeats.plans import PlannedRun
from asc_keras.experiment.repeats.sharing import Sharing
from asc_keras.experiment.repeats.worker_process import WorkerProcess

_POLL_SECONDS = 0.2  # On Windows, Ctrl-C does not end a wait that has no timeout.
_BAR_STYLE: dict[str, Any] = {
    "bar_format": "{desc}: {percentage:.0f}% [{elapsed}<{remaining}]{postfix}",
    "ncols": None,  # With 0, tqdm would use a format of its own.
    "miniters": 0,
    "smoothing": 0,
}


class SideBySide:
    """Trains runs in worker processes. However `train` ends, it leaves none of them behind.

    Args:
        planned: The runs, in the order in which they start.
        work: What a worker does with each.
        sharing: How many workers there are, and how many threads each has.

    Attributes:
        failures: The message of each combination that failed a check, by its name.
        handed_back: The runs that a worker could not start. They may need something that only the caller's process
            has, such as a teacher's own layers; if not, they will raise their error there.
    """

    def __init__(self, planned: Sequence[PlannedRun], work: messages.Work, sharing: Sharing) -> None:
        self.failures: dict[str, str] = {}
        self.handed_back: list[PlannedRun] = []
        self._work = work
        self._sharing = sharing
        self._total = len(planned)
        self._finished = 0
        self._waiting = deque(planned)
        self._workers: list[WorkerProcess] = []
        self._running: dict[WorkerProcess, PlannedRun] = {}
        self._epochs: dict[WorkerProcess, messages.Epoch] = {}
        self._once_killed: set[PlannedRun] = set()
        self._inbox: SimpleQueue[tuple[WorkerProcess, messages.Message]] = SimpleQueue()
        self._progress = progress_bar("training", total=self._total, **_BAR_STYLE)

    def train(self) -> None:
        """Return once every run has finished, failed a check or been handed back."""
        threads = "one thread" if self._sharing.threads == 1 else f"{self._sharing.threads} threads"
        at_once = min(self._sharing.allowed(self._total), self._total)
        runs = "one run" if self._total == 1 else f"{self._total:,} runs, {at_once} at a time, each"
        logger.info(f"training {runs} in a process with {threads}")
        try:
            while self._waiting or self._running:
                self._hand_out_runs()
                self._take_message()
                self._show_progress()
        finally:
            for worker in self._workers:
                worker.stop()
            self._progress.close()

    def _hand_out_runs(self) -> None:
        idle = [worker for worker in self._workers if worker not in self._running]
        allowed = self._sharing.allowed(len(self._waiting) + len(self._running))
        while self._waiting and len(self._running) < allowed:
            if not idle:
                idle.append(WorkerProcess(self._sharing.threads, self._inbox))
                self._workers.append(idle[0])
            worker, one = idle.pop(), self._waiting.popleft()
            self._running[worker] = one
            worker.send(messages.Task(self._work, one))
        for worker in idle:  # Their memory is better given back.
            self._dismiss(worker)

    def _take_message(self) -> None:
        try:
            worker, message = self._inbox.get(timeout=_POLL_SECONDS)
        except Empty:
            return
        if worker not in self._running:
            return
        one = self._running[worker]
        if isinstance(message, messages.Epoch):
            self._epochs[worker] = message
            return
        if isinstance(message, messages.Log):
            self._log(one, message)
            return

        del self._running[worker]
        has_trained = self._epochs.pop(worker, None) is not None
        self._progress.clear()
        if isinstance(message, messages.Finished):
            self._finished += 1
            logger.info(f"{one.name} is finished ({self._finished} of {self._total})")
        elif isinstance(message, messages.Died):
            self._dismiss(worker)
            self._after_death(one)
        else:
            self._after_error(one, message, has_trained=has_trained)

    def _log(self, one: PlannedRun, message: messages.Log) -> None:
        """Pass on what a worker says. Its lines of progress would interleave, so they are for debugging."""
        if message.source == messages.WARNINGS:
            self._progress.clear()
            warn(message.text)
            return
        level = message.level
        target = logging.getLogger(message.source)
        if message.source == messages.PRINTED:
            target = logger
        elif target is logger and level == logging.INFO:
            level = logging.DEBUG
        if target.isEnabledFor(level):
            self._progress.clear()
            # A warning about the data is the same in every run, and is shown once if it has no name in front.
            target.log(level, message.text if level >= logging.WARNING else f"{one.name}: {message.text}")

    def _after_death(self, one: PlannedRun) -> None:
        """Go on from the run's checkpoint with one process fewer, as the system kills when memory runs out."""
        if one in self._once_killed:
            remedy = f"the same command goes on from there, and {argument('jobs')} 1 needs the least memory"
            self._fail(one, f"its process was killed twice; {remedy}")
            return
        self._once_killed.add(one)
        self._waiting.appendleft(one)
        processes = max(min(len(self._running), self._sharing.processes), 1)
        self._sharing = replace(self._sharing, processes=processes, most_processes=processes)
        logger.warning(
            f"{one.name}: its process was killed, perhaps for lack of memory; "
            f"it will go on from its last epoch, and the runs train {processes} at a time"
        )

    def _after_error(self, one: PlannedRun, message: messages.Failed, *, has_trained: bool) -> None:
        if message.kind == "check":
            self._fail(one, message.text)
        elif not has_trained:
            logger.info(f"{one.name}: could not start in a worker process, and will be tried in this one")
            logger.debug(message.text)
            self.handed_back.append(one)
        elif message.kind == "input":
            raise InputError(message.text)
        else:
            raise RuntimeError(f"{one.name} failed in a worker process:\n{message.text}")

    def _fail(self, one: PlannedRun, reason: str) -> None:
        logger.info(f"{one.name} has failed")
        self.failures.setdefault(one.combination, f"{one.name}: {reason}")
        self._waiting = deque(other for other in self._waiting if other.combination != one.combination)

    def _dismiss(self, worker: WorkerProcess) -> None:
        worker.stop()
        self._workers.remove(worker)

    def _show_progress(self) -> None:
        done: float = self._total - len(self._waiting) - len(self._running)
        states = []
        for worker, one in self._running.items():
            epoch = self._epochs.get(worker)
            if epoch is None:
                states.append(f"{one.name} starting")
            else:
                states.append(f"{one.name} epoch {epoch.number}/{epoch.total}")
                done += epoch.number / (epoch.total + 1)  # Exporting and scoring follow the last epoch.
        self._progress.set_postfix_str(printable(abbreviate(states, 4)), refresh=False)
        self._progress.update(max(done - self._progress.n, 0))

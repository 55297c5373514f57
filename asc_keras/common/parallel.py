"""Work on many files on all cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Literal, TypeVar

from asc_keras.common.cpu import usable_cores
from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.common.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threads suit any work but queue for the GIL. Processes scale with the cores, but they are forked (a fresh
# one takes longer to start than 200 clips take), so they suit only work that leaves TensorFlow alone.
Workers = Literal["threads", "processes", "one"]

_FILES_WORTH_FORKING = 64
_MOST_FILES_PER_TASK = 16
_MOST_FAILURES_SHOWN = 200


def map_on_all_cores(
    description: str, work: Callable[[Item], Result], items: Sequence[Item], workers: Workers = "threads"
) -> list[Result | InputError]:
    """Each item's result, or its `InputError`, so that one bad file does not stop the rest."""
    if workers == "one":  # In this thread, where Ctrl-C can stop a long file.
        return _attempt_each(work, progress_bar(description, items, unit="file"))
    cores = usable_cores()
    per_task = min(max(len(items) // (32 * cores), 1), _MOST_FILES_PER_TASK)
    tasks = [items[start : start + per_task] for start in range(0, len(items), per_task)]
    pool = _pool(cores, fork=workers == "processes" and len(items) >= _FILES_WORTH_FORKING)
    results: list[Result | InputError] = []
    try:
        finished = pool.map(partial(_attempt_each, work), tasks)
        with progress_bar(description, total=len(items), unit="file") as progress:
            for task_results in finished:
                results += task_results
                progress.update(len(task_results))
    except BrokenProcessPool:
        raise CheckFailed(f"{description}: a worker was killed, perhaps for memory; give the same command") from None
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def results_or_raise(results: Sequence[Result | InputError]) -> list[Result]:
    """The results, unless there are failures among them, which are raised together with a line each."""
    failures = list(dict.fromkeys(str(each) for each in results if isinstance(each, InputError)))
    if len(failures) > _MOST_FAILURES_SHOWN:
        failures[_MOST_FAILURES_SHOWN:] = [f"and {len(failures) - _MOST_FAILURES_SHOWN} more files that cannot be used"]
    if failures:
        raise InputError("\n".join(failures))
    return [each for each in results if not isinstance(each, InputError)]


def map_in_order(
    work: Callable[[Item], Result], items: Iterable[Item], workers: Workers = "threads"
) -> Iterator[Result]:
    """`map` on all cores, for items without end: it takes only a few ahead of what it has given."""
    cores = 1 if workers == "one" else usable_cores()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _pool(cores: int, *, fork: bool) -> Executor:
    if fork and sys.platform == "linux" and not multiprocessing.current_process().daemon:
        return ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), initializer=_follow_parent)
    return ThreadPoolExecutor(cores)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _attempt_each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result | InputError]:
    results: list[Result | InputError] = []
    for item in items:
        try:
            results.append(work(item))
        except InputError as error:
            results.append(InputError(str(error)))  # Without the traceback, whose frames hold the audio.
    return results

"""Running work on many files on all cores.

Threads can do any work, but they queue for Python's global lock, which slows short files most. Processes have no
such limit. A forked process is ready at once, but forking is safe only on Linux, before TensorFlow is loaded and
while no other thread runs. Otherwise loky starts fresh processes, which need no `__main__` guard in the caller's
script but take about a second to start. So the number of files decides between threads and processes.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from logging.handlers import BufferingHandler
from typing import Literal, TypeVar

from asc_keras.common.cpu import usable_cores
from asc_keras.common.errors import CheckFailed, InputError, is_naming_flags, set_naming_flags
from asc_keras.common.messages import logger
from asc_keras.common.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

Workers = Literal["threads", "processes", "one"]
"""How work may run. `processes` allows threads too, and is only for work that pickles and needs no TensorFlow."""

_FILES_WORTH_FORKING = 64
_FILES_WORTH_FRESH_PROCESSES = 3000
_MOST_PROCESSES = 60  # Windows cannot wait for more.
_MOST_FILES_PER_TASK = 16
_MOST_FAILURES_SHOWN = 200
_POLL_SECONDS = 0.1

_this_thread = threading.local()  # A worker thread has `cancelled`, the event that its pool sets when it closes.


def map_on_all_cores(
    description: str, work: Callable[[Item], Result], items: Sequence[Item], workers: Workers = "threads"
) -> list[Result | InputError]:
    """Call `work` on every item, and show the progress under `description`.

    Returns:
        For each item, its result or the `InputError` that it raised, so that one bad file does not stop the rest.
    """
    cores = usable_cores()
    if workers == "one" or cores == 1 or len(items) <= 1:
        with progress_bar(description, items, unit="file") as progress:
            return _attempt_all(work, progress)

    files_per_task = min(max(len(items) // (32 * cores), 1), _MOST_FILES_PER_TASK)
    tasks = [items[start : start + files_per_task] for start in range(0, len(items), files_per_task)]
    results: list[Result | InputError] = []
    try:
        with _pool_for(len(items), cores, workers) as pool:
            futures = [pool.submit(_run_task, work, task) for task in tasks]
            with progress_bar(description, total=len(items), unit="file") as progress:
                for future in futures:
                    task_results, messages = _result_of(future)
                    for level, message in messages:
                        logger.log(level, message)
                    results += task_results
                    progress.update(len(task_results))
    except BrokenExecutor:
        raise CheckFailed(f"{description}: a worker was killed, perhaps for lack of memory; run it again") from None
    return results


def results_or_raise(results: Sequence[Result | InputError]) -> list[Result]:
    """Return the results of `map_on_all_cores`, or raise its failures as one `InputError` with a line for each."""
    failures = list(dict.fromkeys(str(result) for result in results if isinstance(result, InputError)))
    if len(failures) > _MOST_FAILURES_SHOWN:
        not_shown = len(failures) - _MOST_FAILURES_SHOWN
        failures = [*failures[:_MOST_FAILURES_SHOWN], f"and {not_shown} more files that cannot be used"]
    if failures:
        raise InputError("\n".join(failures))
    return [result for result in results if not isinstance(result, InputError)]


def map_in_order(
    work: Callable[[Item], Result], items: Iterable[Item], workers: Workers = "threads"
) -> Iterator[Result]:
    """Yield `work` of each item, computed in threads. Only a few items are taken ahead, so they may be endless."""
    cores = 1 if workers == "one" else usable_cores()
    pending: deque[Future[Result]] = deque()
    with _thread_pool(cores) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * cores:
                yield _result_of(pending.popleft())
        while pending:
            yield _result_of(pending.popleft())


def stop_if_cancelled() -> None:
    """Raise in a worker thread whose job was interrupted. Ctrl-C reaches only the main thread, so long loops ask."""
    cancelled = getattr(_this_thread, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


def _result_of(future: Future[Result]) -> Result:
    while not future.done():
        stop_if_cancelled()
        wait([future], _POLL_SECONDS)  # On Windows, Ctrl-C does not end a wait that has no timeout.
    return future.result()


def _attempt_all(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result | InputError]:
    results: list[Result | InputError] = []
    for item in items:
        stop_if_cancelled()
        try:
            results.append(work(item))
        except InputError as error:
            results.append(InputError(str(error)))  # The traceback is dropped, because its frames hold the audio.
    return results


# Choosing and starting the workers.


def _pool_for(files: int, cores: int, workers: Workers) -> AbstractContextManager[Executor]:
    may_have_children = not multiprocessing.current_process().daemon
    if workers == "processes" and may_have_children:
        if files >= _FILES_WORTH_FORKING and _is_safe_to_fork():
            return _process_pool(cores, fork=True)
        if files >= _FILES_WORTH_FRESH_PROCESSES:
            return _process_pool(cores, fork=False)
    return _thread_pool(cores)


def _is_safe_to_fork() -> bool:
    return sys.platform == "linux" and "tensorflow" not in sys.modules and threading.active_count() == 1


@contextmanager
def _thread_pool(cores: int) -> Iterator[Executor]:
    cancelled = threading.Event()

    def start_thread() -> None:
        _this_thread.cancelled = cancelled

    pool = ThreadPoolExecutor(cores, initializer=start_thread)
    try:
        yield pool
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _process_pool(cores: int, *, fork: bool) -> Iterator[Executor]:
    import loky  # It is slow to import, and most commands never need it.

    pool = loky.ProcessPoolExecutor(
        min(cores, _MOST_PROCESSES),
        context=multiprocessing.get_context("fork") if fork else None,
        initializer=_start_process,
        initargs=(os.getpid(), is_naming_flags()),
    )
    # A forked worker must not collect its parent's garbage: freeing an FFmpeg resampler would wait for ever
    # on native threads that only the parent has.
    was_frozen = gc.get_freeze_count() > 0
    gc.freeze()
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
        if not was_frozen:
            gc.unfreeze()


# What runs inside a worker process.

_held_messages = BufferingHandler(capacity=sys.maxsize)


def _start_process(parent_id: int, parent_names_flags: bool) -> None:
    """Leave Ctrl-C and the log to the parent process, and watch that it lives."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_naming_flags(parent_names_flags)
    logger.handlers = [_held_messages]
    logger.propagate = False
    logger.setLevel(logging.DEBUG)
    exit_with_parent(parent_id)


def exit_with_parent(parent_id: int) -> None:
    """Make this process end as soon as the one with this id has, even if that one was killed."""
    threading.Thread(target=_watch_parent, args=(parent_id,), daemon=True).start()


def _watch_parent(parent_id: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    os._exit(1)


def _run_task(
    work: Callable[[Item], Result], items: Sequence[Item]
) -> tuple[list[Result | InputError], list[tuple[int, str]]]:
    """Return the items' results, and the level and text of what a worker process logged. A thread logs directly."""
    results = _attempt_all(work, items)
    messages = [(record.levelno, record.getMessage()) for record in _held_messages.buffer]
    _held_messages.flush()
    return results, messages

import logging
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from helpers import in_new_process

from asc_keras import CheckFailed, InputError
from asc_keras.common import parallel
from asc_keras.common.errors import argument, naming_flags
from asc_keras.common.messages import logger
from asc_keras.common.parallel import map_in_order, map_on_all_cores, results_or_raise, stop_if_cancelled

# A job that a shell starts in the background ignores Ctrl-C, and so would its children.
RESTORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
# It has no `__main__` guard, and its work is defined in the script itself.
SCRIPT = """
import os, sys, time, types
from asc_keras.common import parallel

parallel.usable_cores = lambda: 2
parallel._FILES_WORTH_FORKING = parallel._FILES_WORTH_FRESH_PROCESSES = 2
if sys.argv[1] == "fresh":
    sys.modules["tensorflow"] = types.ModuleType("tensorflow")
os.register_at_fork(before=lambda: os.write(2, b"forked\\n"))

def work(item):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(60)

try:
    parallel.map_on_all_cores("waiting", work, range(4), "processes")
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)


@pytest.fixture
def fresh_processes(monkeypatch):
    monkeypatch.setattr(parallel, "_FILES_WORTH_FRESH_PROCESSES", 2)
    monkeypatch.setattr(parallel, "_is_safe_to_fork", lambda: False)


def is_alive(process_id):
    try:
        return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("workers", ["one", "threads"])
def test_results_keep_their_order_and_failures_are_raised_together(workers):
    def halve(number):
        if number % 100 == 99:
            raise InputError(f"{number} is bad")
        return number / 2

    results = map_on_all_cores("halving", halve, range(200), workers)
    assert results_or_raise(results[:99]) == [number / 2 for number in range(99)]
    with pytest.raises(InputError, match=r"^99 is bad\n199 is bad$"):
        results_or_raise(results)


@pytest.mark.usefixtures("fresh_processes")
def test_a_worker_process_logs_and_names_arguments_as_its_parent_does(caplog):
    def work(number):
        logger.info("100% hidden")
        logger.warning(f"{number}: 100% shown")
        return os.getpid(), argument("min_confidence")

    with naming_flags(), caplog.at_level(logging.WARNING, "asc_keras"):
        caplog.handler.setLevel(logging.NOTSET)
        process_ids, names = zip(*map_on_all_cores("working", work, range(3), "processes"), strict=True)
    assert os.getpid() not in process_ids
    assert set(names) == {"--min-confidence"}
    assert caplog.messages == ["0: 100% shown", "1: 100% shown", "2: 100% shown"]


@pytest.mark.usefixtures("fresh_processes")
def test_a_worker_that_dies_is_reported_in_a_line():
    with pytest.raises(CheckFailed, match="a worker was killed"):
        map_on_all_cores("dying", os._exit, [1, 1], "processes")


def test_nothing_forks_while_another_thread_runs(monkeypatch):
    monkeypatch.delitem(sys.modules, "tensorflow", raising=False)
    assert map_on_all_cores("asking", lambda _: parallel._is_safe_to_fork(), range(2)) == [False, False]


def test_an_interruption_stops_threads_in_the_middle_of_their_work():
    finished = []

    def work(item):
        if item == 0:
            time.sleep(0.05)
            raise KeyboardInterrupt
        for _ in range(500):
            stop_if_cancelled()
            time.sleep(0.01)
        finished.append(item)

    threads_before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        map_on_all_cores("waiting", work, range(4))
    assert not finished
    assert set(threading.enumerate()) <= threads_before


def test_endless_items_are_taken_only_a_few_ahead():
    numbers = iter(range(10**9))
    squares = map_in_order(lambda number: number**2, numbers)
    assert [next(squares) for _ in range(3)] == [0, 1, 4]
    assert next(numbers) < 10


@pytest.mark.skipif(sys.platform != "linux", reason="it needs signals and fork")
@pytest.mark.parametrize("start", ["fork", "fresh"])
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_workers_end_with_their_parent_and_none_is_forked_after_tensorflow(tmp_path, start, ending):
    (tmp_path / "script.py").write_text(f"{RESTORE_CTRL_C}\n{SCRIPT}")
    command = [sys.executable, tmp_path / "script.py", start]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as parent:
        worker_ids = [int(parent.stdout.readline()) for _ in range(2)]
        parent.send_signal(getattr(signal, ending))
        _, errors = parent.communicate(timeout=10)  # The pipes close only when the workers are gone too.
    time.sleep(0.1)
    assert not any(map(is_alive, worker_ids))
    assert ("forked" in errors) == (start == "fork")
    if ending == "SIGINT":
        assert (parent.returncode, errors.replace("forked\n", "")) == (130, "")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs fork")
def test_a_forked_worker_frees_nothing_of_its_parents():
    code = """
import gc, os
from asc_keras.common import parallel

class Resampler:
    def __del__(self):
        os.write(1, b"parent " if os.getpid() == parent_id else b"worker ")

parallel.usable_cores = lambda: 2
parent_id = os.getpid()
gc.disable()
garbage = Resampler()
garbage.cycle = garbage
del garbage
parallel.map_on_all_cores("collecting", lambda item: gc.collect(), range(64), "processes")
gc.collect()
"""
    assert in_new_process(code) == "parent"

"""Time runs that share the cores against runs that take turns, or kill them and check that nothing is lost.

    python tools/rehearsal/jobs.py speed --data esc10/ --fold all
    python tools/rehearsal/jobs.py kills small_data --data esc10/ --fold 1 --set training.epochs=20

What follows the first word is passed to `asc-keras run`. `speed` needs quiet cores, and `kills` a POSIX system.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from asc_keras import Run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=["speed", "kills"])
    parser.add_argument("words", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trial = time_both_ways if arguments.trial == "speed" else kill_in_every_way
        trial(arguments.words, Path(scratch))


def time_both_ways(words: list[str], scratch: Path) -> None:
    """The features are stored first, so that neither way pays for them."""
    warm_up = start(words, scratch / "warm-up")
    wait_for(warm_up, scratch / "warm-up", "**/checkpoint.npz")
    warm_up.kill()
    warm_up.wait()

    seconds = {}
    for name, flags in {"in turn": ["--jobs", "1"], "side by side": []}.items():
        started = time.perf_counter()
        process = start([*words, *flags], scratch / name)
        largest, together = follow_memory(process)
        seconds[name] = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"the runs {name} failed")
        print(f"{name}: {seconds[name]:.0f} s, {together / 1e9:.1f} GB in all, {largest / 1e9:.1f} GB in one process")
    print(f"side by side is {seconds['in turn'] / seconds['side by side']:.2f} times as fast")


def kill_in_every_way(words: list[str], scratch: Path) -> None:
    shared = [*words, "--seeds", "2", "--jobs", "2"]
    unbroken, broken = scratch / "unbroken", scratch / "broken"
    finish(shared, unbroken)

    for name, blow in {"Ctrl-C": press_ctrl_c, "a kill of the parent": subprocess.Popen.kill}.items():
        process = start(shared, broken)
        wait_for(process, broken, "*/checkpoint.npz")
        workers = psutil.Process(process.pid).children(recursive=True)
        blow(process)
        process.wait()
        time.sleep(1)
        check(f"{name} leaves none of {len(workers)} workers", bool(workers) and not any(map(is_alive, workers)))

    process = start(shared, broken)
    wait_for(process, broken, "*/checkpoint.npz")
    psutil.Process(process.pid).children()[0].kill()
    check("the command outlives a kill of one worker", process.wait() == 0)
    check("its weights are those of an unbroken command", have_same_weights(unbroken, broken))

    shutil.rmtree(Run(broken).runs()[-1].path)
    finish(shared, broken)
    check("so they are when it is resumed with one run left", have_same_weights(unbroken, broken))

    finish([*words, "--seeds", "2", "--jobs", "1"], scratch / "in turn")
    last = Run(scratch / "in turn").runs()[-1]
    finish([*words, "--set", f"seed={last.settings.seed}"], scratch / "single")
    check("--jobs 1 gives the weights of a single run", have_same_weights(last.path, scratch / "single"))


def start(words: list[str], out: Path) -> subprocess.Popen:
    command = [sys.executable, "-m", "asc_keras", "run", *words, "--out", str(out), "--quiet"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)


def finish(words: list[str], out: Path) -> None:
    if start(words, out).wait():
        sys.exit(f"the run in {out.name} failed")


def wait_for(process: subprocess.Popen, folder: Path, pattern: str) -> None:
    """Wait until the process has written a file that matches."""
    since = time.time()
    while not any(path.stat().st_mtime > since for path in folder.glob(pattern)):
        if process.poll() is not None:
            sys.exit("the command ended before it could be stopped; give it more epochs")
        time.sleep(0.05)


def press_ctrl_c(process: subprocess.Popen) -> None:
    os.killpg(process.pid, signal.SIGINT)  # A terminal sends it to the workers too.


def is_alive(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def follow_memory(process: subprocess.Popen) -> tuple[int, int]:
    """Wait for the process, and return the most bytes that one process held, and that it and its workers held."""
    largest, together = 0, 0
    parent = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes = [member.memory_info().rss for member in (parent, *parent.children())]
            largest, together = max(largest, *sizes), max(together, sum(sizes))
        time.sleep(0.2)
    return largest, together


def have_same_weights(one: Path, other: Path) -> bool:
    """Compare the checkpoints' arrays, which follow a summary with times in it, and the exported files' answers."""
    for first, second in zip(Run(one).runs(), Run(other).runs(), strict=True):
        with np.load(first.checkpoint) as ours, np.load(second.checkpoint) as theirs:
            if not all(np.array_equal(ours[name], theirs[name]) for name in ours.files[1:]):
                return False
        if first.predictions.read_bytes() != second.predictions.read_bytes():
            return False
    return True


def check(claim: str, holds: bool) -> None:
    if not holds:
        sys.exit(f"it is not so that {claim}")
    print(claim, flush=True)


if __name__ == "__main__":
    main()

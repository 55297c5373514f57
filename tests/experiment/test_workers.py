"""Two real worker processes on loopback."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import asc_keras

LOGGING_PLUGIN = """
import os, time
from asc_keras.pipeline import AUGMENTATIONS

@AUGMENTATIONS.register("log_clips")
def log_clips(batch):
    with open("clips.log", "a") as file:
        print([batch.epoch, batch.clips.tolist()], file=file)
    while os.path.exists("../pause") and batch.epoch > 2:
        time.sleep(0.05)
"""


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def start(quick_yaml, tones, tmp_path):
    """Starts both workers, each in a folder of its own, as if they had no common disk."""
    (tmp_path / "plugin.py").write_text(LOGGING_PLUGIN)
    started = []

    def both(out):
        cluster = {"worker": [free_address(), free_address()]}
        command = [sys.executable, "-m", "asc_keras", "run", quick_yaml, "--data", tones, "--out", out]
        command += ["--plugin", tmp_path / "plugin.py", "--set", "augmentations.log_clips=true"]
        for index in range(2):
            (home := tmp_path / f"host{index}").mkdir(exist_ok=True)
            (home / "clips.log").write_text("")
            environment = os.environ | {
                "TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            }
            with (home / "errors.log").open("w") as errors:
                started.append(
                    subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
                )
        return started[-2:]

    yield both
    for worker in started:
        worker.kill()
        worker.wait()


def test_each_example_is_seen_once_only_the_chief_writes_and_a_killed_workers_run_resumes(start, tmp_path):
    def errors():
        return [path.read_text()[-1500:] for path in tmp_path.glob("host*/errors.log")]

    assert [worker.wait(180) for worker in start("unbroken")] == [0, 0], errors()
    shares = [json.loads(line) for path in tmp_path.glob("host*/clips.log") for line in path.read_text().splitlines()]
    for number in range(6):
        assert sorted(clip for epoch, clips in shares if epoch == number for clip in clips) == list(range(36))
    assert sorted(path.name for path in (tmp_path / "host1").iterdir()) == ["clips.log", "errors.log"]

    (tmp_path / "pause").touch()
    chief, other = start("broken")
    deadline = time.monotonic() + 180
    while not (tmp_path / "host0/broken/history.csv").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    other.kill()
    (tmp_path / "pause").unlink()
    assert chief.wait(180) == 1, errors()
    assert "start all of them again" in (tmp_path / "host0/errors.log").read_text()
    assert [worker.wait(180) for worker in start("broken")] == [0, 0], errors()
    assert "resuming after epoch" in (tmp_path / "host0/errors.log").read_text()
    unbroken, resumed = (
        asc_keras.load_model(tmp_path / "host0" / name).get_weights() for name in ("unbroken", "broken")
    )
    assert all(map(np.array_equal, unbroken, resumed))

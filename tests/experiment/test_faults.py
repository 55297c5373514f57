import errno
import json
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import in_new_process, write_wav

import asc_keras
from asc_keras import InputError
from asc_keras.runs import Run
from asc_keras.training.checkpoint import Checkpoint


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_ends_with_the_file_of_an_unbroken_one(quick_run, quick_yaml, tones, tmp_path, how, status):
    run = Run(tmp_path / "run")
    command = [sys.executable, "-m", "asc_keras", "run", quick_yaml, "--data", tones, "--out", run.path]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while not run.checkpoint.exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(how)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == status
    (run.path / ".unfinished-1.npz").touch()
    asc_keras.run(quick_yaml, data=tones, out=run)
    assert run.tflite_model.read_bytes() == quick_run.tflite_model.read_bytes()
    assert not list(run.path.glob(".unfinished*"))


def test_a_full_disk_is_one_line_and_costs_one_epoch(cli, quick_run, quick_yaml, tones, tmp_path, monkeypatch):
    to_bytes = Checkpoint.to_bytes

    def filling(checkpoint):
        if len(checkpoint.history) == 3:
            raise OSError(errno.ENOSPC, "full")
        return to_bytes(checkpoint)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "to_bytes", filling)
        status, _, err = cli("run", quick_yaml, "--data", tones, "--out", tmp_path)
    assert status == 2
    assert err.splitlines()[-1].endswith(
        "checkpoint.npz: No space left on device; make room, and give the same command"
    )
    assert "resuming after epoch 2" in cli("run", quick_yaml, "--data", tones, "--out", tmp_path)[2]
    assert Run(tmp_path).tflite_model.read_bytes() == quick_run.tflite_model.read_bytes()


def test_two_runs_cannot_share_a_folder(quick_yaml, tones, tmp_path):
    with Run(tmp_path).locked(), pytest.raises(InputError, match="in use by another run"):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path)


@pytest.mark.usefixtures("empty_cache")
def test_processes_share_a_cache_and_shards_cover_the_data(cli, quick_yaml, tones):
    command = [sys.executable, "-m", "asc_keras", "features", quick_yaml, "--data", tones, "--json", "--shard"]
    processes = [subprocess.Popen([*command, shard], stdout=subprocess.PIPE) for shard in ("1/2", "2/2", "1/2")]
    assert [json.loads(process.communicate()[0])["clips"] for process in processes] == [22, 23, 22]
    assert json.loads(cli("features", quick_yaml, "--data", tones, "--json")[1])["extracted"] == 0


def test_the_store_foresees_its_size_shows_it_and_clears_only_itself(cli, tones, empty_cache, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
        assert "need about 1 MB" in cli("features", "trident_a", "--data", tones)[2]
    size = json.loads(cli("features", "trident_a", "--data", tones, "--json")[1])["bytes"]
    assert size == 45 * (44 * 256 * 2 + 32 + 5)  # The values, a header and a footer.
    assert json.loads(cli("cache", "--json")[1])[0]["bytes"] == pytest.approx(size, abs=1000)
    (empty_cache / "mine.txt").touch()
    cli("cache", "--clear")
    assert [path.name for path in empty_cache.rglob("*") if path.is_file()] == ["mine.txt"]


def test_input_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path):
    (tmp_path / "rows.csv").write_text("filename,label\n" + "a.wav,x\n" * 2_000_001)
    for name in ("huge.csv", "huge.yaml"):
        with (tmp_path / name).open("w") as file:
            file.truncate(10**10)
    path = write_wav(tmp_path / "long.wav", np.zeros(10), 8000)
    with path.open("r+b") as file:
        file.seek(40)
        file.write((10**9).to_bytes(4, "little"))
        file.truncate(44 + 10**9)
    code = f"""
import resource, psutil
from asc_keras import InputError, audio, datasets, load_experiment
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 700_000_000] * 2)
for read, name in [
    (datasets.load, "rows.csv"), (datasets.load, "huge.csv"), (load_experiment, "huge.yaml"),
    (lambda path: audio.load(path, 8000), "long.wav"),
]:
    try:
        read(rf"{tmp_path}/{{name}}")
    except InputError as error:
        print(str(error).partition(" over ")[2].partition(";")[0])
"""
    assert in_new_process(code).splitlines() == [
        "2,000,000 rows",
        "200,000,000 characters",
        "100,000 characters",
        "12 hours long",
    ]


@pytest.mark.parametrize(
    "damage", [lambda content: content[:5000], lambda content: content[:9000] + bytes(9000) + content[18000:]]
)
def test_a_damaged_keras_file_is_named(quick_run, tmp_path, damage):
    (tmp_path / "bad.keras").write_bytes(damage(quick_run.keras_model.read_bytes()))
    with pytest.raises(InputError, match=r"bad\.keras: is damaged"):
        asc_keras.load_model(tmp_path / "bad.keras")

import importlib
import subprocess
import sys

import psutil
import pytest

from asc_keras import AscKerasWarning, Experiment, Run
from asc_keras.config import load_plugin, parts, plugins
from asc_keras.experiment.repeats import Repeats, jobs, threads
from asc_keras.experiment.repeats.checking import Needs
from asc_keras.experiment.repeats.plans import PlannedRun
from asc_keras.experiment.repeats.sharing import Sharing, share
from asc_keras.experiment.repeats.side_by_side import SideBySide
from asc_keras.training import LOSSES

GB = 10**9

# What a worker does in place of training, which would load TensorFlow.
PRETENDING = """
import os, sys, time
import psutil
from asc_keras import CheckFailed, InputError
from asc_keras.common.cpu import usable_cores

def work(one, report):
    tried_before = one.run.path.exists()
    one.run.path.mkdir(exist_ok=True)
    if one.name == "killed" and not tried_before:
        psutil.Process().kill()
    if one.name == "diverges":
        raise CheckFailed("the loss is not finite")
    if one.name == "unknown":
        raise InputError("mine is no known model")
    if one.name == "endless":
        print(os.getpid())
        time.sleep(20)
        os.write(2, b"still alive")
    word = sys.modules["asc_keras_plugin_words"].WORD
    print(word, usable_cores(), os.environ["TF_NUM_INTRAOP_THREADS"])
"""
# A script with no main guard.
SCRIPT = """
import pretending
from asc_keras import Experiment, Run
from asc_keras.experiment.repeats.plans import PlannedRun
from asc_keras.experiment.repeats.sharing import Sharing
from asc_keras.experiment.repeats.side_by_side import SideBySide
SideBySide([PlannedRun("endless", "", Experiment(), None, Run("a"))], pretending.work, Sharing(1, 1, 1)).train()
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    (tmp_path / "pretending.py").write_text(PRETENDING)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_loaded", {})
    yield importlib.import_module("pretending").work
    del sys.modules["pretending"]


def planned_runs(folder, *names):
    return [PlannedRun(name, name, Experiment(), None, Run(folder / name)) for name in names]


def workers():
    return [child for child in psutil.Process().children() if "serve()" in " ".join(child.cmdline())]


@pytest.mark.parametrize(
    ("runs", "asked", "cores", "total", "free", "expected"),
    [
        (5, None, 2, 32, 32, Sharing(2, 1, 3)),
        (5, 2, 2, 32, 32, Sharing(2, 1, 2)),
        (5, None, 16, 32, 32, Sharing(5, 3, 9)),
        (50, None, 16, 12, 12, Sharing(4, 4, 4)),
        (5, None, 2, 32, 1, Sharing(1, 1, 1)),  # Little free memory does not change the threads, and so the weights.
        (5, None, 2, 4, 4, None),
        (5, 1, 2, 32, 32, None),
    ],
)
def test_cores_are_shared_within_memory(runs, asked, cores, total, free, expected):
    assert (
        share(runs, asked, cores=cores, bytes_per_run=2 * GB, total_bytes=total * GB, free_bytes=free * GB) == expected
    )


def test_the_last_run_is_not_left_to_train_alone():
    assert [Sharing(2, 1, 3).allowed(unfinished) for unfinished in (5, 4, 3, 2)] == [2, 2, 3, 2]


def test_a_killed_worker_or_a_failed_run_costs_no_other_run(work, tmp_path, caplog):
    plugin = tmp_path / "words.py"
    plugin.write_text("WORD = 'loaded'")
    load_plugin(plugin)
    plugin.write_text("WORD = 'edited since'")
    planned = planned_runs(tmp_path, "killed", "diverges", "unknown", "plain")
    side_by_side = SideBySide(planned, work, Sharing(1, 1, 1))
    side_by_side.train()
    assert "killed: its process was killed" in caplog.text
    assert "killed: loaded 1 1" in caplog.text and "plain: loaded 1 1" in caplog.text
    assert side_by_side.failures == {"diverges": "diverges: the loss is not finite"}
    assert side_by_side.handed_back == [planned[2]]
    assert not workers()


def test_ctrl_c_leaves_no_worker(work, tmp_path, monkeypatch):
    def interrupt(self):
        assert len(workers()) == 2
        raise KeyboardInterrupt

    monkeypatch.setattr(SideBySide, "_take_message", interrupt)
    with pytest.raises(KeyboardInterrupt):
        SideBySide(planned_runs(tmp_path, "a", "b"), work, Sharing(2, 1, 2)).train()
    assert not workers()


@pytest.mark.usefixtures("work")
def test_a_worker_ends_with_its_killed_parent(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as parent:
        assert any(line.startswith("endless: ") for line in parent.stderr)
        parent.kill()
        assert parent.stderr.read() == ""  # The worker shares this pipe, so it has ended.


def test_a_change_of_threads_is_recorded_and_told(write_run, quick_run, tmp_path, monkeypatch, caplog):
    planned = planned_runs(tmp_path, "first", "second")
    run = write_run(planned[0].run, quick_run.settings)
    run.update_record(threads=[3])
    repeats = Repeats(lambda settings, run, **_: write_run(run, quick_run.settings))
    monkeypatch.setattr(jobs, "own_threads", lambda: 5)
    monkeypatch.setattr(threads, "own_threads", lambda: 5)
    threads.warn_of_other_threads(planned, 3)
    assert not caplog.text

    run.keras_model.rename(run.checkpoint)
    threads.record_threads(run)
    assert run.record.threads == [3, 5]
    assert "was begun with 3 threads and goes on with 5" in caplog.text

    run.checkpoint.rename(run.keras_model)
    jobs.train_all(planned, repeats, None, Run(tmp_path))
    assert "first trained with 3 and 5 threads, and the remaining runs get 5" in caplog.text


def test_callbacks_keep_the_runs_in_the_callers_process():
    with pytest.warns(AscKerasWarning, match="`jobs` is 2, but the runs take turns, since `callbacks`"):
        assert jobs._sharing(2, [Needs(1, None)], Repeats(print, jobs=2, callbacks=[object()])) is None


def test_a_plugins_parts_can_go_to_a_worker_and_a_programs_cannot(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", {})
    monkeypatch.setattr(LOSSES, "_parts", dict(LOSSES._parts))
    LOSSES.register("of_program")(lambda targets, probabilities: 0)
    (tmp_path / "mine.py").write_text(
        "from asc_keras.training import LOSSES\nLOSSES.register('of_plugin')(lambda a, b: 0)"
    )
    load_plugin(tmp_path / "mine.py")
    for name, expected in {"focal": [], "of_plugin": [], "of_program": ["of_program"]}.items():
        assert parts.parts_of_program(Experiment(training={"loss": {"name": name}})) == expected

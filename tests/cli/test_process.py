"""What the command does with its streams, tried with stand-in commands that need no model."""

import io
import json
import logging
import os
import subprocess
import sys
import warnings

import pytest

from asc_keras.cli import main
from asc_keras.cli.arguments import expand_patterns
from asc_keras.cli.command import Command, Result
from asc_keras.cli.commands import COMMANDS
from asc_keras.common.messages import logger, warn

PROGRAM = """
import io, itertools, os, sys
from asc_keras.cli import main
from asc_keras.cli.command import Command, Result
from asc_keras.cli.commands import COMMANDS
from asc_keras.common.messages import logger

def work(arguments):
{work}

COMMANDS["list"] = Command("list", "a stand-in", (), work)
{setup}
raise SystemExit(main())
"""


def program(work, setup=""):
    indented = "\n".join(f"    {line}" for line in work)
    return [sys.executable, "-c", PROGRAM.format(work=indented, setup=setup), "list"]


@pytest.fixture
def noisy(monkeypatch):
    def work(arguments):
        logger.debug("detail")
        logger.info("progress")
        logger.warning("look here")
        warn("doubtful")
        warnings.warn("two\n  lines", stacklevel=1)
        logging.getLogger("tensorflow.stand_in").warning("retracing")
        os.write(2, b"native\n")
        print("a plugin's print")
        return Result({"file": "駅.wav"}, ["駅.wav"])

    monkeypatch.setitem(COMMANDS, "list", Command("list", "a stand-in", (), work))


WARNINGS = ["look here", "warning: doubtful", "warning: two lines"]


@pytest.mark.usefixtures("noisy")
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ["progress", *WARNINGS]),
        (["--quiet"], WARNINGS),
        (["--verbose"], ["detail", "progress", *WARNINGS, "retracing", "native"]),
    ],
)
def test_how_much_reaches_stderr(cli, flags, expected):
    assert cli("list", *flags)[2].splitlines() == expected


@pytest.mark.usefixtures("noisy")
def test_main_leaves_the_process_as_it_was(capfd, monkeypatch):
    def state():
        streams = (sys.stdout, sys.stderr, os.fstat(2).st_ino)
        logs = (logger.level, list(logging.root.handlers), warnings.showwarning, list(warnings.filters))
        return streams, logs, dict(os.environ)

    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    before = state()
    assert main(["list", "--quiet", "--json"]) == 0
    assert state() == before


@pytest.mark.usefixtures("noisy")
@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp932", "utf-8"])
def test_any_output_encoding_gets_text_and_valid_json(monkeypatch, encoding):
    def printed(*flags):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
        assert main(["list", *flags]) == 0
        return sys.stdout.buffer.getvalue().decode(encoding)

    assert json.loads(printed("--json")) == {"file": "駅.wav"}
    assert printed().split()[-1] == ("駅.wav" if encoding in ("cp932", "utf-8") else "\\u99c5.wav")


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_work_goes_on_and_keeps_its_status_when_nobody_reads(tmp_path, flags):
    work = [
        "sys.stdin.read()",
        "for number in range(1000): logger.info('progress')",
        "open('finished', 'w').close()",
        "return Result(None, map(str, itertools.count()), status=1)",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*program(work), *flags], cwd=tmp_path, **pipes) as process:
        process.stdout.close()
        process.stdin.close()
        assert process.wait(60) == 1
    assert (tmp_path / "finished").exists()


def test_messages_reach_a_stderr_that_fails_once_its_descriptor_is_moved():
    setup = """
class Console(io.FileIO):  # As on Windows, where writing to a console's stream needs the console's handle.
    def write(self, data):
        if not os.path.sameopenfile(2, console):
            raise OSError(6, "The handle is invalid")
        return super().write(data)
console = os.dup(2)
sys.stderr = io.TextIOWrapper(io.BufferedWriter(Console(2, "w", closefd=False)), line_buffering=True)
"""
    work = ["os.write(2, b'native')", "logger.info('progress')", "return Result(None, ['done'])"]
    done = subprocess.run(program(work, setup), capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "progress\n")


def test_patterns_are_expanded_but_names_are_not_patterns(tmp_path):
    folder = tmp_path / "take [1]"
    folder.mkdir()
    for name in ("b.m4a", "a.m4a", "c.wav"):
        (folder / name).touch()
    given = [f"{folder}/*.m4a", f"{folder}/c.wav", f"{folder}/*.ogg"]
    assert expand_patterns(given) == [str(folder / "a.m4a"), str(folder / "b.m4a"), *given[1:]]

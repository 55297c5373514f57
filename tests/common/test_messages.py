import io
import logging
import sys
import threading
import warnings

import pytest

from asc_keras.common import progress
from asc_keras.common.messages import AscKerasWarning, logger, warn, without_repeats
from asc_keras.common.progress import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


class BrokenPipe(io.StringIO):
    def write(self, text):
        raise BrokenPipeError


def closed():
    stream = io.StringIO()
    stream.close()
    return stream


@pytest.fixture
def use_stderr(monkeypatch):
    """Gives a function that makes a stream the stderr of an application that has not set up logging."""

    def use(stream):
        monkeypatch.setattr(logging.root, "handlers", [])
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
        return stream

    return use


def job():
    logger.info("starting")
    return [
        (outer, inner)
        for outer in progress_bar("outer", range(2), delay=0)
        for inner in progress_bar("inner", range(2), delay=0, leave=False)
    ]


def test_progress_off_a_terminal_is_whole_lines(use_stderr):
    stderr = use_stderr(io.StringIO())
    job()
    lines = stderr.getvalue().split("\n")
    assert (lines[0], lines[-1]) == ("starting", "")
    assert lines[-2].startswith("outer: 100% 2/2")
    assert all(line.startswith(("outer: ", "inner: ")) for line in lines[1:-1])
    assert not {"\r", "\x1b", "\\"} & set(stderr.getvalue())


def test_a_terminal_gets_a_bar_and_no_thread_is_left(use_stderr):
    terminal, threads_before = use_stderr(Terminal()), set(threading.enumerate())
    job()
    assert "\router: 100%|" in terminal.getvalue()
    assert set(threading.enumerate()) <= threads_before


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_the_logger_silences_messages_progress_and_warnings(use_stderr, caplog, stream):
    stderr = use_stderr(stream())
    with caplog.at_level(logging.ERROR, "asc_keras"), warnings.catch_warnings(action="error"):
        job()
        logger.warning("look")
        warn("doubtful")
    assert stderr.getvalue() == ""


@pytest.mark.parametrize("stream", [closed, BrokenPipe, lambda: None])
def test_a_job_goes_on_without_stderr(use_stderr, capsys, stream):
    use_stderr(stream())
    assert len(job()) == 4
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", [None, "asc_keras"])
def test_an_applications_handler_gets_each_line_once(use_stderr, monkeypatch, name):
    stderr, log = use_stderr(io.StringIO()), io.StringIO()
    target = logging.getLogger(name)
    monkeypatch.setattr(target, "handlers", [*target.handlers, logging.StreamHandler(log)])
    logger.info("label \x1b[2J is 100% new\n")
    assert (log.getvalue(), stderr.getvalue()) == ("label \\x1b[2J is 100% new\\n\n", "")


def test_a_warning_is_logged_once_within_a_block_and_progress_every_time(caplog):
    with without_repeats():
        for _ in range(2):
            with without_repeats():
                logger.warning("look")
                logger.info("epoch")
    logger.warning("look")
    assert caplog.messages == ["look", "epoch", "epoch", "look"]


def test_a_warning_points_at_the_callers_line():
    library = {"__name__": "asc_keras.part", "warn": warn}
    exec("def check(): warn('doubtful')", library)
    with pytest.warns(AscKerasWarning, match="doubtful") as caught:
        library["check"]()
    assert caught[0].filename == __file__

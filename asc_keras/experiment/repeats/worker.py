"""What runs inside a worker process. It reads requests from stdin, and answers on what was its stdout."""

import io
import logging
import os
import pickle
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from asc_keras.common.cpu import limit_cores
from asc_keras.common.errors import CheckFailed, InputError, set_naming_flags
from asc_keras.common.garbage import collect_garbage_rarely
from asc_keras.common.messages import logger
from asc_keras.common.parallel import exit_with_parent
from asc_keras.config.plugins import loaded_plugins, run_plugin
from asc_keras.experiment.repeats import messages

_Send = Callable[[messages.Message], None]


def serve() -> None:
    """Make the runs that the parent sends, until it stops this process or ends."""
    collect_garbage_rarely()
    send = _take_stdout()
    with suppress(EOFError):
        setup: messages.Setup = pickle.load(sys.stdin.buffer)
        exit_with_parent(setup.parent_id)
        limit_cores(setup.threads)
        set_naming_flags(setup.names_flags)
        _forward_all_text(send)
        while True:
            task: messages.Task = pickle.load(sys.stdin.buffer)
            send(_attempt(task, setup, send))


def _attempt(task: messages.Task, setup: messages.Setup, send: _Send) -> messages.Message:
    try:
        for path, source in setup.plugins.items():
            if path not in loaded_plugins():
                run_plugin(path, source)
        task.work(task.planned, send)
    except CheckFailed as error:
        return messages.Failed("check", str(error))
    except (InputError, OSError) as error:
        return messages.Failed("input", str(error))
    except (Exception, SystemExit):
        return messages.Failed("bug", traceback.format_exc())
    return messages.Finished()


def _take_stdout() -> _Send:
    """Keep the pipe to the parent for messages alone, and return the function that sends one."""
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with open(os.devnull, "wb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), sys.stdout.fileno())
    lock = threading.Lock()

    def send(message: messages.Message) -> None:
        with lock, suppress(OSError):  # The parent has gone, and this process is about to follow.
            pipe.write(pickle.dumps(message))
            pipe.flush()

    return send


def _forward_all_text(send: _Send) -> None:
    """Send the parent whatever is logged, printed or issued as a warning."""

    def send_warning(message: Warning | str, *details: Any, **named_details: Any) -> None:
        send(messages.Log(messages.WARNINGS, logging.WARNING, str(message)))

    warnings.showwarning = send_warning
    logging.root.addHandler(_SendingHandler(send))
    logger.setLevel(logging.DEBUG)
    sys.stdout = sys.stderr = _SendingStream(send)


class _SendingHandler(logging.Handler):
    def __init__(self, send: _Send) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(messages.Log(record.name, record.levelno, record.getMessage()))


class _SendingStream(io.TextIOBase):
    """Stands in for stdout and stderr, to which a plugin may print."""

    def __init__(self, send: _Send) -> None:
        self._send = send
        self._unfinished_line = ""

    def write(self, text: str) -> int:
        *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
        for line in filter(str.strip, lines):
            self._send(messages.Log(messages.PRINTED, logging.INFO, line))
        return len(text)

"""A worker process, as its parent sees it.

It is a fresh interpreter, since TensorFlow cannot be forked and takes its number of threads when it starts.
It never imports the caller's script, which therefore needs no `__main__` guard. A pool would not do: when one of
a pool's workers is killed, the pool ends the others too.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from asc_keras.common.errors import is_naming_flags
from asc_keras.config.plugins import loaded_plugins
from asc_keras.experiment.repeats import messages

# Ctrl-C is left to the parent, from before the slow imports.
_PROGRAM = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from asc_keras.experiment.repeats.worker import serve; serve()"
)
_THREAD_VARIABLES = (
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class WorkerProcess:
    """Starts a process that makes the runs it is sent, one after another.

    Args:
        threads: How many threads it computes with.
        inbox: Gets each of its messages, paired with this object. The last is always `Died`.
    """

    def __init__(self, threads: int, inbox: "SimpleQueue[tuple[WorkerProcess, messages.Message]]") -> None:
        self._inbox = inbox
        # With -P, a file of the user's called `random.py` in the working folder hides no module.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_environment(threads),
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._reader = threading.Thread(target=self._read_messages, daemon=True)
        self._reader.start()
        self.send(messages.Setup(os.getpid(), threads, is_naming_flags(), loaded_plugins()))

    def send(self, request: messages.Setup | messages.Task) -> None:
        """Send the worker a request. If it is dead, the inbox will say so."""
        with suppress(OSError):
            pickle.dump(request, self._requests)
            self._requests.flush()

    def stop(self) -> None:
        """Kill the process, and wait until it has gone. A run's files are whole at every moment."""
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()

    def _read_messages(self) -> None:
        with self._replies, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._inbox.put((self, pickle.load(self._replies)))
        self._inbox.put((self, messages.Died()))


def _environment(threads: int) -> dict[str, str]:
    return {
        **os.environ,
        **dict.fromkeys(_THREAD_VARIABLES, str(threads)),
        "PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path),
        "KERAS_BACKEND": "tensorflow",
        "CUDA_VISIBLE_DEVICES": "-1",  # Only runs on the CPU are shared out.
    }

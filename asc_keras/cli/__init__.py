"""The `asc-keras` command: arguments in, text out."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from asc_keras.cli.arguments import parser
from asc_keras.common.errors import AscKerasError, InputError, naming_flags

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 if it is done, 1 if a check failed and 2 for bad input."""
    arguments = parser().parse_args(argv)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if argv is None:  # The process is ours. Walking TensorFlow's objects, on import and on exit, would take seconds.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    from asc_keras.cli import commands, output  # Only now, so that --help is quick.

    try:
        with naming_flags():
            return commands.dispatch(arguments)
    except AscKerasError as error:
        output.complain(error)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        output.complain(f"{where}{error.strerror or error}; check the path, its permissions and the free space")
        return 2
    except KeyboardInterrupt:
        output.complain("interrupted; the same command goes on from here")
        return _INTERRUPTED

"""A user's own parts. They come from a file that the user names, never from a YAML or a model."""

import importlib.util
import linecache
import sys
from pathlib import Path

from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike


def load_plugin(path: PathLike) -> None:
    """Run a Python file, so that the parts that it registers can be chosen by name.

    Args:
        path: A `.py` file that uses `MODELS.register` or another registry.
    """
    path = Path(path)
    spec = importlib.util.spec_from_file_location(f"asc_keras_plugin_{path.stem}", path)
    if not path.is_file() or spec is None:
        raise InputError(f"{path}: is not a Python file; check the path given as {argument('path', '--plugin')}")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    linecache.checkcache()  # Otherwise a file that was edited and loaded again would show its old source.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))

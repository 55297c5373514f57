"""A user's own parts. They come from a file that the user names, never from a YAML or a model."""

import importlib.machinery
import importlib.util
import io
import linecache
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike

_MODULE_PREFIX = "asc_keras_plugin_"

_loaded: dict[Path, bytes] = {}


def load_plugin(path: PathLike) -> None:
    """Run a Python file, so that the parts that it registers can be chosen by name.

    Args:
        path: A `.py` file that uses `MODELS.register` or another registry.
    """
    path = Path(path)
    if not path.is_file() or path.suffix not in importlib.machinery.SOURCE_SUFFIXES:
        raise InputError(f"{path}: is not a Python file; check the path given as {argument('path', '--plugin')}")
    run_plugin(path.absolute(), path.read_bytes())


def run_plugin(path: Path, source: bytes) -> None:
    """Run a plugin's source. A worker process is given its parent's, since the file may have been edited since."""
    spec = importlib.util.spec_from_file_location(_MODULE_PREFIX + path.stem, path)
    assert spec is not None
    code = compile(source, path, "exec")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    # A part's source is read through this cache, which never refreshes an entry that has no time.
    lines = io.StringIO(importlib.util.decode_source(source).removesuffix("\n") + "\n").readlines()
    linecache.cache[str(path)] = (len(source), None, lines, str(path))
    exec(code, vars(module))
    _loaded.pop(path, None)
    _loaded[path] = source


def loaded_plugins() -> dict[Path, bytes]:
    """Return the source of each plugin that this process has loaded, in the order of their last loading."""
    return dict(_loaded)


def is_from_plugin(part: Callable[..., Any]) -> bool:
    """Return whether a function or class was defined in a plugin's file."""
    return getattr(part, "__module__", "").startswith(_MODULE_PREFIX)

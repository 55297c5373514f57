"""The arguments that several commands share, and how their values are read."""

import glob
import os
from collections.abc import Callable, Iterable
from typing import Any

from asc_keras.cli.command import Argument
from asc_keras.common.errors import InputError, error_context

EXPERIMENT_HELP = "a bundled experiment's name, or a YAML file"
DEFAULT_EXPERIMENT_HELP = f"{EXPERIMENT_HELP} (default: pretrained, or without --data, demo)"
MODEL_HELP = "a run folder, a .keras file or a .tflite file"
DATA_HELP = "a TAU folder, a folder with a subfolder for each class, or a list file"
PRECISIONS = ["float16", "int8", "float32"]

EXPERIMENT = Argument("experiment", nargs="?", help=DEFAULT_EXPERIMENT_HELP)
MODEL = Argument("model", help=MODEL_HELP)
DATA = Argument("--data", metavar="PATH", help=DATA_HELP)
SET = Argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting: training.epochs=62")
SECONDS = Argument("--seconds", type=float, metavar="S", help="the input's length (default: the run's, or 10)")


def parse_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    """Return the settings that `--set` gave as `KEY=VALUE`, by their dotted keys. The values are YAML."""
    from asc_keras.config import yaml_text

    return _parse_pairs("--set", "KEY=VALUE", pairs, yaml_text.parse)


def parse_sweep(pairs: Iterable[str]) -> dict[str, list[Any]]:
    """Return the values that `--sweep` gave as `KEY=A,B,...`, by their dotted keys. Each is YAML, as for `--set`."""
    return _parse_pairs("--sweep", "KEY=A,B,...", pairs, _parse_values)


def _parse_pairs(flag: str, form: str, pairs: Iterable[str], parse: Callable[[str], Any]) -> dict[str, Any]:
    parsed = {}
    for pair in pairs:
        key, equals_sign, text = pair.partition("=")
        key = key.strip()
        with error_context(f"{flag} {pair}"):
            if not key or not equals_sign:
                raise InputError(f"write {form}")
            if key in parsed:
                raise InputError(f"{key} is given twice; keep one")
            parsed[key] = parse(text.strip())
    return parsed


def _parse_values(text: str) -> list[Any]:
    """Split at the commas that are not inside a value's brackets or quotes."""
    from asc_keras.config import yaml_text

    values = []
    pieces = text.split(",")
    while pieces:
        value_text = pieces.pop(0).lstrip()
        if not value_text:
            raise InputError("a value is empty; remove its comma, or write null")
        while pieces and _is_unclosed(value_text):
            value_text += "," + pieces.pop(0)
        values.append(yaml_text.parse(value_text.rstrip()))
    return values


def _is_unclosed(text: str) -> bool:
    from asc_keras.config import yaml_text

    if not text.startswith(("[", "{", '"', "'")):
        return False
    try:
        yaml_text.parse(text)
    except InputError:
        return True
    return False


def expand_patterns(paths: Iterable[str]) -> list[str]:
    """Return the paths with `*` and `?` expanded, which the shells of Windows leave to the program.

    A name that exists is never a pattern. A pattern that matches nothing stays, so that the error names it.
    """
    expanded = []
    for path in paths:
        if os.path.lexists(path):
            expanded.append(path)
            continue
        pattern = path.replace("[", "[[]")  # Brackets are common in the names of recordings.
        matches = sorted(glob.glob(pattern))  # noqa: PTH207, since Path.glob takes no absolute pattern.
        expanded.extend(matches or [path])
    return expanded

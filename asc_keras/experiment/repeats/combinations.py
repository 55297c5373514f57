"""From a sweep's values to the settings and the folder name of each combination."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from asc_keras.common.errors import InputError, argument
from asc_keras.common.settings import as_json_value
from asc_keras.config import Experiment, load_experiment, yaml_text
from asc_keras.config.loading import Overrides
from asc_keras.experiment.repeats.plans import check_count
from asc_keras.runs.digests import digest

Sweep = Mapping[str, Iterable[Any]]
"""The values to try, by dotted key, such as `{"training.learning_rate": [0.01, 0.1]}`."""

Values = dict[str, Any]
"""One combination: a value for each of the sweep's keys."""

_MOST_CHARACTERS_IN_NAME = 80  # Windows allows 260 in a whole path.
_DIGITS_IN_NAME = 6
_SWITCHED_SECTIONS = ("augmentations", "training.callbacks")


def combinations_of(sweep: Sweep, overrides: Overrides) -> list[Values]:
    """Return every combination of the sweep's values. The last key changes fastest."""
    values_by_key = {key: _plain_values(key, values) for key, values in sweep.items()}
    for key in values_by_key:
        if key in overrides:
            raise InputError(f"{key} is in {argument('sweep')} and is also set to one value; leave one of them out")
    check_count(math.prod(map(len, values_by_key.values())))
    return [dict(zip(values_by_key, values, strict=True)) for values in itertools.product(*values_by_key.values())]


def settings_with(base: Experiment, values: Values, overrides: Overrides) -> Experiment:
    """Return the experiment with one combination's values.

    Naming another part drops its options. So a part is named first, and the options in `overrides` are set again.
    """
    sections = tuple(f"{key.removesuffix('.name')}." for key in values)
    changes = {key: value for key, value in overrides.items() if key.startswith(sections)} | values
    settings = base
    for key in sorted(changes, key=lambda key: key.removesuffix(".name").count(".")):
        if changes[key] is False and key.rpartition(".")[0] in _SWITCHED_SECTIONS:
            settings = load_experiment(settings, {key: True})  # `true,false` works whether or not the base has it.
        settings = load_experiment(settings, {key: changes[key]})
    return settings


def folder_name(values: Values) -> str:
    """Return a name such as `training.epochs=30+model=compact_cnn`, which is safe on every system.

    Where the name does not spell the values exactly, it ends in a digest of them. So no two combinations share one.
    """
    words = {_word(key): _word(value) for key, value in values.items()}
    name = "+".join(f"{key}={word}" for key, word in words.items())
    is_exact = list(words) == list(values) and all(map(_spells, words.values(), values.values()))
    if is_exact and len(name) <= _MOST_CHARACTERS_IN_NAME:
        return name
    return f"{name[:_MOST_CHARACTERS_IN_NAME]}-{digest(json.dumps(values, sort_keys=True))[:_DIGITS_IN_NAME]}"


def _plain_values(key: str, values: Iterable[Any]) -> list[Any]:
    """Return the values as JSON would give them back: NumPy's numbers as Python's, and paths as text."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{argument('sweep')} has no list for {key}; give one, such as [0.01, 0.1]")
    listed = list(values)
    if not listed:
        raise InputError(f"{argument('sweep')} has no values for {key}; give some, or leave the key out")
    return json.loads(json.dumps(listed, default=as_json_value))


def _word(value: Any) -> str:
    """Return the letters and digits of a value, in lower case, since some file systems ignore case."""
    text = value if isinstance(value, str) else json.dumps(value)
    return re.sub(r"[^a-z0-9._-]+", "_", text.lower()).strip("._")


def _spells(word: str, value: Any) -> bool:
    try:
        return json.dumps(yaml_text.parse(word)) == json.dumps(value)
    except (InputError, TypeError):  # YAML reads some words as dates, which JSON does not have.
        return False

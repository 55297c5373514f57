"""Which settings two experiments differ in, and which differences can change a result."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from asc_keras.config.schema import Experiment

# These say where things are, or what is done with the trained model. They may change while a run goes on.
INCIDENTAL = (
    "description",
    "data",
    "budget",
    "features.weights",
    "model.weights_file",
    "split.train_list",
    "training.tensorboard",
    "training.device",
    "training.compiled",
)
# A run fills these in from its training clips, unless they are given.
FILLED_IN = ("clip_seconds", "training.epochs", "features.band_means", "features.band_deviations")
_NOT_WORTH_SHOWING = ("description", "features.band_means", "features.band_deviations")


def by_dotted_key(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings as one dictionary with keys such as `training.epochs`."""
    flat = {}
    for name, value in values.items():
        if not isinstance(value, dict) or name == "budget":
            flat[prefix + name] = value
            continue
        flat |= by_dotted_key(value, f"{prefix}{name}.")
        if name in ("augmentations", "callbacks"):  # Their order matters, and one may have no options.
            flat[prefix + name] = list(value)
    return flat


def essential_settings(experiment: Experiment) -> dict[str, Any]:
    """Return the settings that can change the trained model, by dotted key."""
    flat = by_dotted_key(experiment.model_dump(mode="json"))
    return {key: value for key, value in flat.items() if key not in INCIDENTAL}


def differences(one: Experiment, other: Experiment) -> dict[str, tuple[Any, Any]]:
    """Return both values of each essential setting in which two experiments differ."""
    first, second = essential_settings(one), essential_settings(other)
    return {key: (first.get(key), second.get(key)) for key in first | second if first.get(key) != second.get(key)}


def differing_settings(systems: Sequence[Sequence[Experiment]]) -> list[dict[str, Any]]:
    """Return each system's values of the settings in which the systems differ, by dotted key.

    A system is the settings of its runs. Where those differ among themselves, as in `seed`, the value is a list.
    """
    merged = [_merged(runs) for runs in systems]
    keys = dict.fromkeys(key for values in merged for key in values if key not in _NOT_WORTH_SHOWING)
    differing = [key for key in keys if any(values.get(key) != merged[0].get(key) for values in merged)]
    return [{key: values[key] for key in differing if key in values} for values in merged]


def _merged(runs: Sequence[Experiment]) -> dict[str, Any]:
    distinct: dict[str, list[Any]] = {}
    for settings in runs:
        for key, value in by_dotted_key(settings.model_dump(mode="json")).items():
            values = distinct.setdefault(key, [])
            if value not in values:
                values.append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in distinct.items()}


def copy_settings(source: Experiment, target: Experiment, keys: Iterable[str]) -> Experiment:
    """Return `target` with the values that `source` has for these dotted keys, where `target` has the key."""
    source_values = by_dotted_key(source.model_dump(mode="json"))
    values = target.model_dump(mode="json")
    for dotted_key in keys:
        *section_names, key = dotted_key.split(".")
        section = values
        for name in section_names:
            section = section[name]
        if key in section:
            section[key] = source_values.get(dotted_key)
    return Experiment.model_validate(values)

"""From a name or a YAML file, through `extends` and overrides, to a checked experiment."""

import os
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from asc_keras.common.errors import InputError, error_context, suggest
from asc_keras.common.files import PathLike, read_text, write_text
from asc_keras.common.settings import Settings, validate_settings
from asc_keras.datasets.sources import SYNTHETIC
from asc_keras.experiment import yaml_text
from asc_keras.experiment.schema import Choice, Experiment

Values = dict[str, Any]

_PATHS = (
    "data",
    "split.train_list",
    "features.weights",
    "augmentations.impulse_responses.folder",
    "model.weights_file",
    "training.start_from",
    "distillation.teachers",
)


def bundled() -> dict[str, Path]:
    """The files of the experiments that come with the package, by name."""
    folder = Path(str(resources.files("asc_keras.bundled_experiments")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_experiment(source: PathLike, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """A bundled experiment or a YAML file. `overrides` has dotted keys, such as `training.epochs`."""
    experiment = _load(_locate(source, Path()), [])
    for key, value in (overrides or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        experiment = _changed(experiment, value, Path())
    return experiment


def copy_experiment(source: PathLike, target: PathLike) -> None:
    """Write an experiment, with all that it extends, to a new file."""
    if Path(target).exists():
        raise InputError(f"{target}: exists already; choose another name")
    write_text(Path(target), yaml_text.dump(load_experiment(source).model_dump(mode="json")))


def _locate(source: PathLike, folder: Path) -> Path:
    if str(source) in bundled():
        return bundled()[str(source)]
    path = folder / Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"{source}: is neither a file nor a bundled experiment; {suggest(str(source), bundled())}")
    return path


def _load(path: Path, descendants: list[Path]) -> Experiment:
    if path.resolve() in descendants:
        raise InputError(f"{path}: extends itself; remove one `extends`")
    text = read_text(path, yaml_text.MAX_CHARACTERS)
    with error_context(path):
        values = yaml_text.parse(text)
        if not isinstance(values, dict):
            raise InputError("holds no `key: value` lines; start from `asc-keras init`")
        base = Experiment()
        if (parent := values.pop("extends", None)) is not None:
            base = _load(_locate(str(parent), path.parent), [*descendants, path.resolve()])
        return _changed(base, values, path.parent)


def _changed(base: Experiment, changes: Values, folder: Path) -> Experiment:
    values = _merged(base, changes)
    if "augmentations" in changes:
        values["augmentations"] = _merged_augmentations(base.augmentations, changes["augmentations"])
    for *sections, key in (each.split(".") for each in _PATHS):
        section: Any = values
        for name in sections:
            section = section.get(name) if isinstance(section, dict) else None
        if isinstance(section, dict) and key in section:
            is_one_of_many = key == "teachers" and _is_path(section[key])
            section[key] = _absolute([section[key]] if is_one_of_many else section[key], folder)
    return validate_settings(Experiment, values, also_valid=["extends"])


def _absolute(value: Any, folder: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_absolute(each, folder) for each in value]
    return str((folder / os.path.expanduser(str(value))).resolve()) if _is_path(value) else value  # noqa: PTH111


def _is_path(value: object) -> bool:
    """A folder may be called 2020, which YAML reads as a number."""
    return (
        (isinstance(value, str | os.PathLike) or type(value) is int) and value != SYNTHETIC and "\0" not in str(value)
    )


def _merged(base: Settings, changes: Values) -> Values:
    values = base.model_dump(mode="json")
    for key, change in changes.items():
        before = getattr(base, key) if key in type(base).model_fields else None
        if isinstance(before, Choice) and isinstance(change, str):
            change = {"name": change}
        if isinstance(before, Choice) and isinstance(change, dict):
            # Another part has other options, so it inherits none.
            is_same_part = change.get("name", before.name) == before.name
            change = {**values[key], **change} if is_same_part else change
        elif isinstance(before, Settings) and isinstance(change, dict):
            change = _merged(before, change)
        values[key] = change
    return values


def _merged_augmentations(base: Values, changes: Any) -> Any:
    """A name alone, or with `true`, takes the defaults; `false` drops an inherited augmentation."""
    if not isinstance(changes, dict):
        return changes
    merged = dict(base)
    for name, options in changes.items():
        if options is False:
            if merged.pop(name, None) is None:
                raise InputError(f"augmentations.{name} is not in use, so it cannot be dropped; {suggest(name, base)}")
        elif options is None or options is True:
            merged.setdefault(name, {})
        else:
            merged[name] = {**merged.get(name, {}), **options} if isinstance(options, dict) else options
    return merged

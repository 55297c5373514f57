"""From a name or a YAML file, through `extends` and overrides, to a checked experiment."""

import os
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from asc_keras.common.errors import InputError, argument, error_context, suggest
from asc_keras.common.files import PathLike, read_text, write_text
from asc_keras.common.settings import Settings, validate_settings
from asc_keras.config import yaml_text
from asc_keras.config.schema import Choice, Experiment, OptionsByName
from asc_keras.datasets import SYNTHETIC

Overrides = Mapping[str, Any]
"""Settings by dotted key, such as `{"training.epochs": 62}`."""

# These are relative to the YAML file that sets them.
_KEYS_OF_PATHS = (
    "data",
    "unlabelled",
    "split.train_list",
    "features.weights",
    "augmentations.impulse_responses.folder",
    "model.weights_file",
    "training.start_from",
    "distillation.teachers",
)


def bundled() -> dict[str, Path]:
    """Return the YAML file of each experiment that comes with the package, by name."""
    folder = Path(str(resources.files("asc_keras.bundled_experiments")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_experiment(source: PathLike | Experiment, overrides: Overrides | None = None) -> Experiment:
    """Read an experiment, with all that it extends.

    Args:
        source: A bundled experiment's name, a YAML file, or an `Experiment` to change.
        overrides: Settings to change, by dotted key.

    Returns:
        The checked settings, with absolute paths. The options of models and other parts are checked by `run`.

    Example:
        >>> load_experiment("trident_a", {"training.epochs": 62}).training.epochs
        62
    """
    if isinstance(source, Experiment):
        experiment = with_changes(source, {})
    else:
        experiment = Experiment()
        for path, values in reversed(_extends_chain(source)):
            with error_context(path):
                experiment = with_changes(experiment, values, relative_to=path.parent)
    for key, value in (overrides or {}).items():
        _refuse_object(key, value)
        for part in reversed(key.split(".")):
            value = {part: value}
        experiment = with_changes(experiment, value)
    return experiment


def copy_experiment(source: PathLike, target: PathLike) -> None:
    """Write an experiment, with all that it extends, to a new YAML file.

    Args:
        source: A bundled experiment's name, or a YAML file.
        target: The file to write. It must not exist yet.
    """
    if Path(target).exists():
        raise InputError(f"{target}: exists already; choose another name")
    write_text(Path(target), yaml_text.dump(load_experiment(source).model_dump(mode="json")))


def bundled_ancestor(source: PathLike | Experiment) -> str | None:
    """Return the name of the bundled experiment that `source` is, or is nearest to through `extends`."""
    if isinstance(source, Experiment):
        return None
    names = {path: name for name, path in bundled().items()}
    return next((names[path] for path, _ in _extends_chain(source) if path in names), None)


def with_changes(base: Experiment, changes: Mapping[str, Any], *, relative_to: Path = Path()) -> Experiment:
    """Return the experiment with nested changes, as a YAML file holds them, merged into it."""
    values = _merge(base, changes)
    for dotted_key in _KEYS_OF_PATHS:
        *section_names, key = dotted_key.split(".")
        section: Any = values
        for name in section_names:
            section = section.get(name) if isinstance(section, dict) else None
        if isinstance(section, dict) and key in section:
            if key == "teachers" and _is_path(section[key]):  # A single teacher needs no list around it.
                section[key] = [section[key]]
            section[key] = _make_absolute(section[key], relative_to)
    return validate_settings(Experiment, values, also_valid=["extends"])


def _refuse_object(key: str, value: object) -> None:
    """Say what to give in place of what Keras' `fit` would take. A run must be able to write its settings down."""
    if key == "data" and (isinstance(value, list | tuple) or hasattr(value, "shape")):
        raise InputError(
            f"data takes no {type(value).__name__}; give the path of class folders or of a CSV list, "
            "and save any arrays with numpy.save, one file for each recording"
        )
    if callable(value):
        raise InputError(
            f"{key} takes no {type(value).__name__} object; register a function under a name, "
            'as @asc_keras.models.MODELS.register("NAME") does for a model, and give that name'
        )


def _extends_chain(source: PathLike) -> list[tuple[Path, dict[str, Any]]]:
    """Return the file and the values of the experiment, then those of the one that it extends, and so on."""
    chain: list[tuple[Path, dict[str, Any]]] = []
    path = _locate(source, Path())
    while True:
        if any(path.samefile(earlier) for earlier, _ in chain):
            raise InputError(f"{path}: extends itself; remove one `extends`")
        text = read_text(path, yaml_text.MAX_CHARACTERS)
        with error_context(path):
            values = yaml_text.parse(text)
            if not isinstance(values, dict):
                raise InputError("holds no `key: value` lines; start from `asc-keras init`")
            parent = values.pop("extends", None)
            chain.append((path, values))
            if parent is None:
                return chain
            path = _locate(str(parent), path.parent)


def _locate(source: PathLike, folder: Path) -> Path:
    if str(source) in bundled():
        return bundled()[str(source)]
    path = folder / Path(source).expanduser()
    if (path / "experiment.yaml").is_file():
        raise InputError(f"{path}: is a run folder, not an experiment; give {path / 'experiment.yaml'}")
    if path.is_dir() or path.suffix.lower() in (".csv", ".tsv"):
        raise InputError(f"{path}: is not an experiment; to train on its recordings, pass {argument('data')} {path}")
    if not path.is_file():
        raise InputError(f"{source}: is neither a file nor a bundled experiment; {suggest(str(source), bundled())}")
    return path


def _make_absolute(value: Any, folder: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_make_absolute(item, folder) for item in value]
    if not _is_path(value):
        return value  # The schema accepts or refuses it.
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return str((folder / os.path.expanduser(text)).resolve())  # noqa: PTH111


def _is_path(value: object) -> bool:
    if type(value) is int:  # A folder may be called 2020, which YAML reads as a number.
        return True
    return isinstance(value, str | os.PathLike) and value != SYNTHETIC and "\0" not in str(value)


def _merge(base: Settings, changes: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    values = base.model_dump(mode="json")
    for key, change in changes.items():
        before = getattr(base, key) if key in type(base).model_fields else None
        if isinstance(before, Choice):
            values[key] = _merge_choice(before, change)
        elif isinstance(before, Settings) and isinstance(change, dict):
            values[key] = _merge(before, change, f"{prefix}{key}.")
        elif isinstance(before, dict) and isinstance(change, dict):
            values[key] = _merge_options_by_name(before, change, prefix + key)
        else:
            values[key] = change
    return values


def _merge_choice(base: Choice, change: Any) -> Any:
    """The same part keeps its other options. Another part has other options, so it inherits none."""
    if isinstance(change, str):
        change = {"name": change}
    if isinstance(change, dict) and change.get("name", base.name) == base.name:
        return base.model_dump(mode="json") | change
    return change


def _merge_options_by_name(base: OptionsByName, changes: Mapping[str, Any], key: str) -> dict[str, Any]:
    """A name alone, or with `true`, takes the defaults. `false` drops an inherited augmentation or callback."""
    merged: dict[str, Any] = dict(base)
    for name, options in changes.items():
        if options is False:
            if name not in merged:
                raise InputError(f"{key}.{name} is not in use, so it cannot be dropped; {suggest(name, base)}")
            del merged[name]
        elif options is None or options is True:
            merged.setdefault(name, {})
        elif isinstance(options, dict):
            merged[name] = merged.get(name, {}) | options
        else:
            merged[name] = options
    return merged

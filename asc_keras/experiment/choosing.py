"""Which experiment a command means: the one named, the one that its folder holds, or the default."""

import os
from dataclasses import dataclass
from pathlib import Path

from asc_keras.common.errors import abbreviate, argument
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.config import Experiment, bundled, load_experiment
from asc_keras.config.differences import FILLED_IN, INCIDENTAL, by_dotted_key, copy_settings, differences
from asc_keras.config.loading import Overrides, bundled_ancestor
from asc_keras.experiment.default import DEFAULT_RECIPE, default_recipe, with_background
from asc_keras.runs import Run
from asc_keras.runs.digests import settings_digest
from asc_keras.runs.resuming import check_same_settings
from asc_keras.runs.summary import inner_runs

# A run of format 1 does not name its recipe, but has its description. These have changed since.
_RECIPES_BY_FORMER_DESCRIPTION = {
    (
        "Our best recipe for a few hundred recordings of your own; what `run --data` uses unless told otherwise"
    ): "small_data",
}
_SET_FOR_EACH_REPEAT = ("seed", "split.fold")


@dataclass(frozen=True)
class ChosenExperiment:
    """The settings to use, the bundled experiment that they descend from, and the folder of their run."""

    settings: Experiment
    recipe_name: str | None
    folder: Run


def choose_experiment(
    experiment: PathLike | Experiment | None,
    overrides: Overrides,
    *,
    out: PathLike | None = None,
    will_train: bool = False,
) -> ChosenExperiment:
    """Return what to run. With `will_train`, a folder that holds a run of the same recipe keeps that run's settings."""
    source = _unnamed_experiment(overrides, out, will_train=will_train) if experiment is None else experiment
    name = "experiment" if isinstance(source, Experiment) else Path(source).stem
    folder = Run(Path("runs", name) if out is None else out)
    settings, recipe_name = load_experiment(source, overrides), bundled_ancestor(source)

    earlier = _earlier_run(folder) if will_train else None
    if earlier and recipe_name and recipe_name == _recipe_of(earlier):
        recipe = load_experiment(recipe_name)
        is_users_file = source != recipe_name
        # Otherwise every difference is an edit to the user's file, and is refused later like any other.
        if not is_users_file or earlier.record.recipe_digest != settings_digest(recipe):
            stated = {*_keys_of(overrides), *_changed_keys(recipe, settings)}
            settings = _continued(earlier, settings, stated, is_repeat=earlier.path != folder.path)
            return ChosenExperiment(settings, recipe_name, folder)
    if source == recipe_name:  # A user's file is taken as it is written.
        settings = with_background(settings, overrides)
    return ChosenExperiment(settings, recipe_name, folder)


def _unnamed_experiment(overrides: Overrides, out: PathLike | None, *, will_train: bool) -> str | Experiment:
    """Return the experiment of the folder's run, or of the run to start from, or else the default."""
    if out is not None and (earlier := _earlier_run(Run(out))):
        own_settings = earlier.settings
        if earlier.path != Path(out):  # What one fold took from its training clips is not for the others.
            left_open = load_experiment(Experiment(), {"training.epochs": None})
            own_settings = copy_settings(left_open, own_settings, _filled_in_by(earlier))
        return _recipe_of(earlier) or own_settings
    if "data" not in overrides:
        return "demo"
    start_from = overrides.get("training.start_from")
    starting_run = _earlier_run(Run(start_from)) if isinstance(start_from, str | os.PathLike) else None
    if starting_run and (recipe_name := _recipe_of(starting_run)):
        return recipe_name
    if out is None and _earlier_run(Run(Path("runs", DEFAULT_RECIPE))):
        return DEFAULT_RECIPE
    return default_recipe(overrides, will_train=will_train)


def _earlier_run(folder: Run) -> Run | None:
    if folder.holds_work:
        return folder
    return next(iter(inner_runs(folder)), None)


def _recipe_of(run: Run) -> str | None:
    if run.record.recipe is not None or run.record.format > 1:
        return run.record.recipe if run.record.recipe in bundled() else None
    recipes = {load_experiment(name).description: name for name in bundled()} | _RECIPES_BY_FORMER_DESCRIPTION
    return recipes.get(run.settings.description)


def _keys_of(overrides: Overrides) -> list[str]:
    """Return the dotted keys that overrides set. `model: compact_cnn` sets `model.name`."""
    keys = [key for key in by_dotted_key(overrides) if key not in ("augmentations", "training.callbacks")]
    return [*keys, *(f"{key}.name" for key in keys)]


def _changed_keys(recipe: Experiment, settings: Experiment) -> list[str]:
    before, after = (by_dotted_key(experiment.model_dump(mode="json")) for experiment in (recipe, settings))
    return [key for key in before | after if before.get(key) != after.get(key)]


def _continued(earlier: Run, asked: Experiment, stated: set[str], *, is_repeat: bool) -> Experiment:
    """Return the earlier run's settings, unless the user stated one that differs."""
    free = _SET_FOR_EACH_REPEAT if is_repeat else ()
    changes = differences(earlier.settings, asked)
    check_same_settings(earlier, {key: changes[key] for key in changes if key in stated}, ignored=free)

    kept = [f"{key} = {old}" for key, (old, new) in changes.items() if key not in free and not _is_left_open(key, new)]
    if kept:
        remedy = f"for others, choose another {argument('out')}"
        logger.warning(f"{earlier.path}: goes on with its own settings, such as {abbreviate(kept, 3)}; {remedy}")
    taken_from_asked = [*free, *stated.intersection(INCIDENTAL), *(_filled_in_by(earlier) if is_repeat else ())]
    return copy_settings(asked, earlier.settings, taken_from_asked)


def _is_left_open(key: str, value: object) -> bool:
    """Whether the experiment leaves the key to the run, or to the default of a part, which the run writes down."""
    is_option_of_part = key.startswith(("features.", "model.")) or key.count(".") > 1
    return value is None and (key in (*FILLED_IN, "unlabelled_class") or is_option_of_part)


def _filled_in_by(run: Run) -> list[str]:
    """Return the keys that a run filled in for itself. Format 1 does not say which, but was always given its epochs."""
    if run.record.filled_in is not None:
        return run.record.filled_in
    return [key for key in FILLED_IN if key != "training.epochs"]

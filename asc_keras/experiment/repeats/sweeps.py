"""`--sweep`: a run, or its folds and seeds, for each combination of some settings' values."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, ValidationError

from asc_keras.common.errors import CheckFailed, InputError, argument, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.config import Experiment, load_experiment
from asc_keras.config.differences import differences
from asc_keras.config.loading import Overrides
from asc_keras.experiment.choosing import ChosenExperiment, choose_experiment
from asc_keras.experiment.default import with_background
from asc_keras.experiment.repeats.combinations import Sweep, Values, combinations_of, folder_name, settings_with
from asc_keras.experiment.repeats.folds_and_seeds import sum_up
from asc_keras.experiment.repeats.jobs import check_and_share, train_all
from asc_keras.experiment.repeats.plans import PlannedRun, Repeats, check_count, plan_runs
from asc_keras.experiment.repeats.sweep_summary import write_sweep_summary
from asc_keras.runs import Run, stored_files
from asc_keras.runs.resuming import SWEEP_FILE, check_same_settings, holds_another_run
from asc_keras.runs.summary import check_folder_for_sweep, inner_runs, read_sweep_summary

_FORMAT = 1


class _Record(BaseModel):
    """The content of `sweep.json`, by which a sweep is resumed and extended.

    Attributes:
        recipe: The bundled experiment that the settings descend from.
        combinations: Each one's values, by the name of its folder.
        settings: The experiment before any of those values is set.
        background_by_data: Whether each swept data set decides its own `unlabelled_class`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: int = _FORMAT
    keys: list[str]
    recipe: str | None
    combinations: dict[str, Values]
    settings: Experiment
    background_by_data: bool = False


@dataclass(frozen=True)
class _Base(ChosenExperiment):
    """The experiment that a sweep's values change. `background_by_data` is as in `_Record`."""

    background_by_data: bool

    def settings_with(self, values: Values, overrides: Overrides) -> Experiment:
        """Return the settings of one combination."""
        settings = settings_with(self.settings, values, overrides)
        return with_background(settings, {**overrides, **values}) if self.background_by_data else settings


def run_sweep(
    experiment: PathLike | Experiment | None, overrides: Overrides, out: PathLike | None, sweep: Sweep, repeats: Repeats
) -> Run:
    """Make, resume or extend a sweep, and write its summary.

    Args:
        experiment, overrides, out, sweep: As for `run`.
        repeats: The folds and seeds of each combination, and how many runs may train at once.

    Returns:
        The sweep's folder.

    Raises:
        CheckFailed: If a combination fails a check in training. The others are finished and summed up first.
    """
    asked = combinations_of(sweep, overrides)
    if repeats.all_folds and "split.fold" in sweep:
        raise InputError(f"split.fold is in {argument('sweep')}, but every fold is asked for; leave one of them out")
    base = _choose_base(experiment, overrides, out, asked[0])
    folder = base.folder
    check_folder_for_sweep(folder)
    combinations = _with_earlier_combinations(base, asked, overrides)

    planned: list[PlannedRun] = []
    for name, values in combinations.items():
        planned += plan_runs(base.settings_with(values, overrides), base.recipe_name, folder, repeats, name)
        check_count(len(planned))
    sharing = check_and_share(planned, repeats)

    keys = list(next(iter(combinations.values())))
    record = _Record(
        keys=keys,
        recipe=base.recipe_name,
        combinations=combinations,
        settings=base.settings,
        background_by_data=base.background_by_data,
    )
    stored_files.write_json(folder.path / SWEEP_FILE, record.model_dump(mode="json"))
    failures = train_all(planned, repeats, sharing, folder)

    finished = {name: values for name, values in combinations.items() if name not in failures}
    if repeats.has_summary:
        for name in finished:
            sum_up(Run(folder.path / name), [one for one in planned if one.combination == name])
    if finished:
        write_sweep_summary(folder, finished, failures)
    if failures:
        others = [f"the other combinations are finished, and {folder.report} compares them"] if finished else []
        raise CheckFailed("\n".join([*failures.values(), *others]))
    return folder


def check_is_same_sweep(
    experiment: PathLike | Experiment | None, overrides: Overrides, folder: Run, sweep: Sweep
) -> None:
    """Refuse an experiment, keys or values that the folder's finished sweep did not try. `sweep` may be empty."""
    summary = read_sweep_summary(folder)
    if summary is None:
        remedy = f"leave out {argument('sweep')}, or sweep into another {argument('out')} first"
        raise InputError(f"{folder.path}: holds no sweep; {remedy}")
    tried = [result["values"] for result in summary["combinations"].values()]
    asked = combinations_of(sweep, overrides) if sweep else tried
    base = _choose_base(experiment, overrides, folder, asked[0])
    for name in _with_earlier_combinations(base, asked, overrides):
        if name not in summary["combinations"] and name not in summary["failed"]:
            remedy = f"finish the sweep without {argument('final')} first"
            raise InputError(f"{folder.path}: holds a sweep that has no scores for {name}; {remedy}")


def _choose_base(
    experiment: PathLike | Experiment | None, overrides: Overrides, out: PathLike | None, first: Values
) -> _Base:
    """Return the experiment that the values change: the one named, that of the folder's sweep, or the default."""
    if out is not None:
        check_folder_for_sweep(Run(out))  # Before a run in it could be taken for one to resume.
        earlier = _earlier_sweep(Run(out))
        if earlier is not None and experiment is None:
            return _Base(
                load_experiment(earlier.settings, overrides), earlier.recipe, Run(out), earlier.background_by_data
            )
    # The default experiment depends on the data, which may itself be swept.
    about_data: Values = {key: first[key] for key in ("data", "training.start_from") if key in first}
    chosen = choose_experiment(experiment, {**overrides, **about_data}, out=out, will_train=True)
    source = experiment or chosen.recipe_name or chosen.settings
    by_data = "data" in first and source == chosen.recipe_name and "unlabelled_class" not in overrides
    for_all = {} if by_data else {"unlabelled_class": chosen.settings.unlabelled_class}
    return _Base(load_experiment(source, {**for_all, **overrides}), chosen.recipe_name, chosen.folder, by_data)


def _with_earlier_combinations(base: _Base, asked: Sequence[Values], overrides: Overrides) -> dict[str, Values]:
    """Return the combinations by folder name: earlier ones that are finished or asked for again, then new ones."""
    earlier = _earlier_sweep(base.folder)
    earlier_combinations = earlier.combinations if earlier else {}
    keys = list(asked[0])
    if earlier is not None:
        if set(earlier.keys) != set(keys):
            raise holds_another_run(base.folder, f"a sweep of {' and '.join(earlier.keys)}")
        check_same_settings(base.folder, differences(earlier.settings, base.settings), ignored=keys)
        keys = earlier.keys

    # Values such as 1 and 1.0 are spelt differently, so a combination is known by the settings that it gives.
    def identity(values: Values) -> str:
        with error_context(folder_name(values)):
            return base.settings_with(values, overrides).model_dump_json()

    new: dict[str, Values] = {}
    for values in asked:
        settings_text = identity(values)
        if settings_text in new:
            twice = f"{_as_text(new[settings_text])} and {_as_text(values)}"
            raise InputError(f"{argument('sweep')} gives the same settings twice, as {twice}; leave one out")
        new[settings_text] = {key: values[key] for key in keys}

    combinations = {}
    for name, values in earlier_combinations.items():
        is_asked_again = new.pop(identity(values), None) is not None
        runs = _runs_with_work(base.folder, name)
        is_finished = bool(runs) and all(run.report.exists() for run in runs)
        if is_asked_again or is_finished:
            combinations[name] = values
        else:
            logger.info(f"{name} is unfinished and not asked for again, so the sweep leaves it out")
    return combinations | {folder_name(values): values for values in new.values()}


def _earlier_sweep(folder: Run) -> _Record | None:
    """Return the record of the folder's sweep, if any of its runs holds work."""
    path = folder.path / SWEEP_FILE
    values = stored_files.read_versioned_json(path, _FORMAT, stored_files.RESTORE)
    if not path.exists():
        return None
    try:
        record = _Record.model_validate(values)
    except ValidationError:
        raise stored_files.damaged(path, stored_files.RESTORE) from None
    if any(name != folder_name(values) for name, values in record.combinations.items()):
        raise stored_files.damaged(path, stored_files.RESTORE)
    return record if any(_runs_with_work(folder, name) for name in record.combinations) else None


def _runs_with_work(folder: Run, combination: str) -> list[Run]:
    run = Run(folder.path / combination)
    return [run] if run.holds_work else inner_runs(run)


def _as_text(values: Values) -> str:
    return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items())

"""`final` on a finished run's folder: the same experiment on all the data, in the subfolder `final`."""

import os
from collections.abc import Sequence

from asc_keras.common.errors import InputError, abbreviate, argument
from asc_keras.common.files import PathLike
from asc_keras.common.hashes import content_hashes
from asc_keras.common.messages import logger
from asc_keras.common.parallel import results_or_raise
from asc_keras.config import Experiment, bundled, load_experiment
from asc_keras.config.differences import INCIDENTAL, by_dotted_key, copy_settings, differences
from asc_keras.config.loading import Overrides
from asc_keras.experiment.choosing import ChosenExperiment, choose_experiment
from asc_keras.experiment.data import front_end_of, list_clips
from asc_keras.experiment.repeats.combinations import Sweep
from asc_keras.experiment.repeats.sweeps import check_is_same_sweep
from asc_keras.runs import Run
from asc_keras.runs.digests import clip_keys
from asc_keras.runs.final_model import note_scored_run
from asc_keras.runs.resuming import check_folder, check_same_settings, holds_another_run
from asc_keras.runs.summary import chosen_run, inner_runs, read_sweep_summary


def final_of_scored_run(
    experiment: PathLike | Experiment | None,
    overrides: Overrides,
    out: PathLike | None,
    *,
    sweep: Sweep | None = None,
    all_folds: bool = False,
    seeds: int = 1,
) -> ChosenExperiment | None:
    """Return what to run, if `final` is asked for in a folder that holds a scored run, or its folds or seeds.

    In the folder of a sweep, that run is the combination which the validation clips chose.
    The settings are that run's own, so that its scores are an estimate for the new model.

    Args:
        experiment, overrides, out: As for `choose_experiment`. Without `out`, the experiment may be the run's folder.
        sweep, all_folds, seeds: The repeats that the command names. They may be left out, but must not differ.

    Returns:
        The settings and the subfolder `final`, or None if this is no such case.

    Raises:
        InputError: If the scored run is unfinished, or other settings, repeats or clips are given than it had.
    """
    if overrides.get("split.final") is not True:
        return None
    if out is None and isinstance(experiment, str | os.PathLike) and _is_run_folder(experiment):
        experiment, out = None, experiment
    named = choose_experiment(experiment, overrides).folder if out is None else Run(out)
    folder = chosen_run(named)
    runs = [folder] if folder.holds_work else inner_runs(folder)
    if not runs or runs[0].settings.split.final:
        return None
    if not all(run.report.exists() and run.keras_model.exists() for run in runs) or folder.scores is None:
        raise InputError(
            f"{folder.path}: holds a run with no scores yet; finish it without {argument('final')} first, "
            f"or choose another {argument('out')}"
        )

    stated = {key: value for key, value in overrides.items() if key != "split.final"}
    summary_of_sweep = read_sweep_summary(named)
    if sweep or summary_of_sweep:
        check_is_same_sweep(experiment, stated, named, sweep or {})
        experiment = None  # It lacks the swept values, which the chosen combination's own settings have.
    _check_same_repeats(named, runs, all_folds=all_folds, seeds=seeds)
    settings = _on_all_the_data(runs[0], _asked_settings(experiment, stated, folder, runs))
    _check_same_clips(folder, runs[0], settings)
    if summary_of_sweep and summary_of_sweep["nested"]:
        folder = named  # Test clips helped to choose the combination, so only the sweep's own score is a fair estimate.
    check_folder(folder.final)
    if not folder.final.holds_work:
        note_scored_run(folder)
    logger.info(f"{folder.path} stays as it is; the model that learns from all the data goes to {folder.final.path}")
    return ChosenExperiment(settings, runs[0].record.recipe, folder.final)


def _is_run_folder(path: PathLike) -> bool:
    is_name_of_experiment = path in bundled()
    return not is_name_of_experiment and Run(path).report.exists()


def _check_same_repeats(folder: Run, runs: Sequence[Run], *, all_folds: bool, seeds: int) -> None:
    scored_seeds = len({run.settings.seed for run in runs})
    remedy = f"leave that out, or first make those runs without {argument('final')}"
    if seeds not in (1, scored_seeds):
        raise InputError(f"{folder.path}: was not run with {argument('seeds')} {seeds}; {remedy}")
    if all_folds and len({run.settings.split.fold for run in runs}) == 1:
        raise InputError(f"{folder.path}: was not run with {argument('fold')} all; {remedy}")


def _asked_settings(
    experiment: PathLike | Experiment | None, stated: Overrides, folder: Run, runs: Sequence[Run]
) -> Experiment:
    """Return the settings that the command names, after checking that they do not contradict the scored runs'."""
    scored = runs[0]
    if experiment is None:
        asked = load_experiment(scored.settings, stated)
    else:
        asked = choose_experiment(experiment, stated, out=folder, will_train=True).settings
    changes = differences(scored.settings, asked)
    # An experiment may leave a setting open, which the run has written out.
    contradictions = {key: values for key, values in changes.items() if values[1] is not None or key in stated}
    varied = []
    if asked.seed in [run.settings.seed for run in runs]:
        varied.append("seed")
    if asked.split.fold in [run.settings.split.fold for run in runs]:
        varied.append("split.fold")
    check_same_settings(folder, contradictions, ignored=varied)
    return asked


def _on_all_the_data(scored: Run, asked: Experiment) -> Experiment:
    """Return the scored run's settings without a test side. What it took from its training clips is taken anew."""
    asked_values = by_dotted_key(asked.model_dump(mode="json"))
    moved = [key for key in INCIDENTAL if asked_values.get(key) is not None]
    settings = copy_settings(asked, scored.settings, moved)
    left_open = load_experiment(Experiment(), {"training.epochs": None})
    settings = copy_settings(left_open, settings, scored.record.filled_in or [])
    return load_experiment(settings, {"split.final": True, "split.fold": None})


def _check_same_clips(folder: Run, scored: Run, settings: Experiment) -> None:
    """Refuse data that the scores say nothing about. More clips of the same classes are welcome."""
    listed = list_clips(settings, front_end_of(settings))
    if settings.split.device is not None:
        listed = listed[listed.device == settings.split.device]
    listed = listed.assign(audio_hash=results_or_raise(content_hashes(listed.filename.tolist())))
    earlier = scored.clips()

    is_listed = (clip_keys(earlier) + "\n" + earlier.label).isin(clip_keys(listed) + "\n" + listed.label)
    if not is_listed.all():
        names = abbreviate(earlier.filename[~is_listed], 2)
        raise holds_another_run(folder, f"clips that {settings.data} lacks or labels otherwise ({names})")
    new_classes = sorted(set(listed.label) - set(earlier.label))
    if new_classes:
        raise holds_another_run(folder, f"no class {abbreviate(new_classes)}")

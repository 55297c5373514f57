"""`run`, which takes an experiment through its stages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from asc_keras.artifacts.reporting import write_reports_with_sound
from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike
from asc_keras.common.messages import without_repeats
from asc_keras.config import Experiment
from asc_keras.config.loading import Overrides
from asc_keras.experiment import data as clip_data
from asc_keras.experiment.choosing import choose_experiment
from asc_keras.experiment.final import final_of_scored_run
from asc_keras.experiment.repeats import Repeats, run_repeats, run_sweep
from asc_keras.experiment.repeats.threads import record_threads
from asc_keras.runs import Run
from asc_keras.runs.summary import check_holds_no_repeats

if TYPE_CHECKING:
    from keras.callbacks import Callback


def run(
    experiment: PathLike | Experiment | None = None,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    fold: int | Literal["all"] | None = None,
    seeds: int = 1,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    jobs: int | None = None,
    final: bool = False,
    with_sound: bool = False,
    overrides: Overrides | None = None,
    callbacks: Sequence["Callback"] = (),
) -> Run:
    """Take an experiment from recordings to a scored `.tflite` file. Called again, it resumes.

    Runs in several threads take turns. Progress goes to the logger `asc_keras`.

    Args:
        experiment: A bundled experiment's name, a YAML file, or an `Experiment`. By default, the one whose run
            `out` holds; or else `pretrained` (`small_data` where that cannot be used); or without data, `demo`.
        data: Class folders, a list file, or anything else that `datasets.load` reads.
        out: The run folder; by default `runs/<experiment>`.
        fold: The fold to test on. `"all"` makes a run `fold-K` for each fold, under one summary.
        seeds: Above 1, makes a run `seed-S` for each of this many seeds, under one summary.
        sweep: Values to try, by dotted key, such as `{"training.learning_rate": [0.01, 0.1]}`. Each combination gets
            a folder, under one summary. Called again with other values, it adds them.
        jobs: The most folds, seeds or combinations that train at once, each in a process of its own. By default,
            one for each core, within memory. With 1 they take turns, and get the weights of single runs.
        final: Train on every labelled clip, and write no scores. In a finished run's folder, add that model
            in `final/`, and return it.
        with_sound: Also write `report-with-sound.html`, which holds the sound of the mistakes.
        overrides: Settings by dotted key, such as `{"training.epochs": 62}`.
        callbacks: Keras callbacks, such as `keras.callbacks.EarlyStopping`. With any, runs take turns.

    Returns:
        The run. Its `scores` are those of its `tflite_model` on the test clips. Of several runs, they are
        the content of `summary.json`.

    Raises:
        InputError: If a setting or a file cannot be used.
        CheckFailed: If the model is over its budget, diverges, or differs from its export.

    Example:
        >>> again = run("runs/a/experiment.yaml", data="recordings/", out="runs/a")
        >>> again.scores["accuracy"], again.tflite_model.exists()
        (1.0, True)
    """
    for name, count in (("seeds", seeds), ("jobs", jobs)):
        if count is not None and count < 1:
            raise InputError(f"{argument(name)} is {count}; use 1 or more")
    given = clip_data.with_arguments(overrides, data, None if fold == "all" else fold, final)
    repeats = Repeats(_run_one, all_folds=fold == "all", seeds=seeds, jobs=jobs, callbacks=callbacks)
    with without_repeats(), clip_data.listing_once():
        added = final_of_scored_run(experiment, given, out, sweep=sweep, all_folds=repeats.all_folds, seeds=seeds)
        if sweep and not added:
            finished = run_sweep(experiment, given, out, sweep, repeats)
        else:
            chosen = added or choose_experiment(experiment, given, out=out, will_train=True)
            finished = chosen.folder
            if repeats.has_summary and not added:
                run_repeats(chosen, repeats)
            else:
                check_holds_no_repeats(finished)
                _run_one(chosen.settings, finished, recipe_name=chosen.recipe_name, callbacks=callbacks)
        if with_sound:
            write_reports_with_sound(finished)
    return finished


def _run_one(settings: Experiment, run: Run, *, recipe_name: str | None, callbacks: Sequence["Callback"]) -> None:
    table, front_end = clip_data.load_data(settings)
    table = clip_data.clips_in_use(settings, table, front_end)

    # Only now is TensorFlow loaded, so that a mistake in the data is reported at once.
    from asc_keras.experiment import finish, prepare, train
    from asc_keras.training import keeping_random_state

    with keeping_random_state():
        job = prepare.prepare(settings, table, front_end, run)
        if not job.hardware.is_chief:
            train.train_if_needed(job, callbacks)
            return
        with run.locked():
            prepare.begin(job, settings, recipe_name)
            if job.hardware.device == "CPU":
                record_threads(run)
            train.train_if_needed(job, callbacks)
            finish.export_and_score(job)

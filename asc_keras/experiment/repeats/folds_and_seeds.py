"""`--fold all` and `--seeds`: a run for each fold and each seed, under one summary."""

from collections.abc import Sequence

from asc_keras.artifacts.reporting import write_report
from asc_keras.artifacts.scoring import pooled_extras
from asc_keras.common.errors import CheckFailed
from asc_keras.experiment.choosing import ChosenExperiment
from asc_keras.experiment.repeats.jobs import check_and_share, train_all
from asc_keras.experiment.repeats.plans import PlannedRun, Repeats, plan_runs
from asc_keras.runs import Run
from asc_keras.runs.summary import write_summary


def run_repeats(chosen: ChosenExperiment, repeats: Repeats) -> None:
    """Make or resume a run for each fold and seed, and write their summary.

    Args:
        chosen: The experiment, and the folder under which each run gets its own.
        repeats: The folds and seeds, and how many runs may train at once.
    """
    planned = plan_runs(chosen.settings, chosen.recipe_name, chosen.folder, repeats)
    sharing = check_and_share(planned, repeats)
    failures = train_all(planned, repeats, sharing, chosen.folder)
    if failures:
        raise CheckFailed("\n".join(failures.values()))
    sum_up(chosen.folder, planned)


def sum_up(folder: Run, planned: Sequence[PlannedRun]) -> None:
    """Write the summary, the pooled predictions and the report of finished folds or seeds."""
    names = [one.run.path.relative_to(folder.path).as_posix() for one in planned]
    write_summary(folder, names, pooled_extras([one.run for one in planned]))
    write_report(folder)

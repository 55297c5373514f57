"""`compare`: runs side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd

from asc_keras.challenge.published_results import PublishedResult, results_published_on
from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike, atomic_write, picture_path
from asc_keras.common.messages import logger
from asc_keras.config import load_experiment
from asc_keras.overlap import KnownClips, overlaps
from asc_keras.runs import Run


class System(TypedDict):
    """A row of the comparison. The spread is a standard deviation over folds and seeds."""

    name: str
    runs: int | None
    log_loss: float | None
    accuracy: float
    accuracy_spread: float | None
    bytes: int | None
    macs: int | None
    file_bytes: int | None
    published: bool
    pretrained: list[str]


def compare(runs: Sequence[PathLike], *, plot: PathLike | None = None) -> list[System]:
    """Put finished runs side by side.

    Args:
        runs: Run folders, or the folders of several folds or seeds.
        plot: A `.png`, `.svg` or `.pdf` file in which to draw accuracy against bytes and MACs.

    Returns:
        A row for each folder. Where all were tested on TAU 2020 Mobile's official list, the published rows follow.

    Example:
        >>> [(row["name"], row["accuracy"]) for row in compare(["runs/a"])]
        [('runs/a', 1.0)]
    """
    if not runs:
        raise InputError(f"{argument('runs', 'RUN')} is empty; give at least one run folder")
    folders = [Run(path) for path in runs]
    systems = [_row_of_run(folder) for folder in folders]
    first_test, *other_tests = map(_test_clips, folders)
    if all(_are_same_clips(first_test, test) for test in other_tests):
        systems += map(_row_of_publication, results_published_on(first_test.filename))
    else:
        logger.warning("these runs were tested on different clips, so their scores are not comparable")
    if plot:
        from asc_keras.evaluation.plots import accuracy_against_cost

        with atomic_write(picture_path(plot)) as temporary:
            accuracy_against_cost([dict(system) for system in systems]).savefig(temporary, dpi=120)
    return systems


def run_and_compare(experiments: Sequence[PathLike], *, out: PathLike | None = None, **options: Any) -> list[System]:
    """Run several experiments and compare them.

    Args:
        experiments: Bundled names or YAML files.
        out: The folder under which each gets a run folder of its own name; by default `runs`.
        options: The other arguments of `run`.

    Returns:
        The rows of `compare`.
    """
    from asc_keras.experiment.stages import run

    experiments_by_folder = {Path(out or "runs", Path(experiment).stem): experiment for experiment in experiments}
    if len(experiments_by_folder) < len(experiments):
        raise InputError("two of the experiments have the same name, and so the same folder; rename one")
    if options.get("final"):
        raise InputError(f"{argument('final')} leaves no scores to compare; leave it out")
    for experiment in experiments:  # A mistake in the last should not wait for the others to train.
        load_experiment(experiment, options.get("overrides"))
    return compare([run(experiment, out=folder, **options) for folder, experiment in experiments_by_folder.items()])


def _test_clips(folder: Run) -> pd.DataFrame:
    return pd.concat([run.clips("test") for run in folder.runs()])


def _are_same_clips(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Return whether each clip of either table is in the other too. Sharing a group is not enough."""
    first = KnownClips(one.assign(group=""))
    second = KnownClips(other.assign(group=""))
    return _times_of(first) == _times_of(second) and _are_all_among(first, second) and _are_all_among(second, first)


def _times_of(clips: KnownClips) -> set[tuple[float, float]]:
    """Return the starts and ends of the stretches, since `overlaps` ties all the stretches of one file."""
    times = clips.table[["start", "end"]].fillna(-1)
    return set(times.itertuples(index=False, name=None))


def _are_all_among(clips: KnownClips, others: KnownClips) -> bool:
    found = overlaps(clips, others, across_published_folds=True)["clip"]
    return found.nunique() == len(clips)


def _row_of_run(folder: Run) -> System:
    folder.check_finished()
    scores = folder.scores
    if scores is None:
        raise InputError(f"{folder.path}: holds no scores; give a run that has test clips")
    runs = folder.runs()
    spread = scores.get("standard_deviation")
    record = runs[0].record
    return System(
        name=str(folder.path),
        runs=len(runs),
        log_loss=scores["log_loss"],
        accuracy=scores["accuracy"],
        accuracy_spread=spread["accuracy"] if spread else None,
        bytes=record.bytes,
        macs=record.macs,
        file_bytes=record.file_bytes,
        published=False,
        pretrained=record.pretrained,
    )


def _row_of_publication(result: PublishedResult) -> System:
    return System(
        name=f"{result.name} (published)",
        runs=None,
        log_loss=result.log_loss,
        accuracy=result.accuracy,
        accuracy_spread=None,
        bytes=result.bytes,
        macs=None,
        file_bytes=None,
        published=True,
        pretrained=[],
    )

"""The test answers of several runs in one table, and their pooled scores."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from asc_keras.evaluation import Scores, score
from asc_keras.overlap import KnownClips, overlaps
from asc_keras.overlap.graph import connected_groups
from asc_keras.runs.run import Run


def seed_numbers(runs: Sequence[Run]) -> list[int]:
    """Return each run's number, from 0, among the runs of its fold. Those with one number test each clip once.

    The seeds themselves would not do, since the folds of a sweep over `seed` may each choose another.
    """
    counts: Counter[int | None] = Counter()
    numbers = []
    for run in runs:
        fold = run.settings.split.fold
        numbers.append(counts[fold])
        counts[fold] += 1
    return numbers


def read_test_clips(runs: Sequence[Run]) -> pd.DataFrame:
    """Return the test clips of runs. A clip has a row for each run that was tested on it.

    There are two more columns: `run`, which is the run's position in `runs`, and `seed`, from `seed_numbers`.
    """
    seeds = seed_numbers(runs)
    tables = [run.clips("test").assign(run=number, seed=seeds[number]) for number, run in enumerate(runs)]
    return pd.concat(tables, ignore_index=True)


def read_answers(runs: Sequence[Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `read_test_clips` of finished runs, and the rows of their `predictions.csv` in the same order."""
    clips = read_test_clips(runs)
    predictions = [run.read_predictions(clips[clips.run == number]) for number, run in enumerate(runs)]
    return clips, pd.concat(predictions, ignore_index=True)


def shared_groups(clips: pd.DataFrame) -> np.ndarray:
    """Return a group number for each row of `read_test_clips`.

    Each run numbers its own groups. These numbers hold across runs: all the answers for a clip share one, and so do
    clips that any of the runs found to be the same recording.
    """
    links = [overlaps(KnownClips(clips), across_published_folds=True)[["clip", "other"]].to_numpy()]
    if "leakage_group" in clips:  # A run of format 1 did not match clips by their sound.
        rows = clips.assign(row=np.arange(len(clips))).dropna(subset="leakage_group")
        first_rows = rows.groupby(["run", "leakage_group"]).row.transform("first")
        links.append(np.column_stack([rows.row, first_rows]))
    return connected_groups(len(clips), np.concatenate(links))


def pooled_scores(predictions: pd.DataFrame, groups: np.ndarray, seeds: int) -> Scores:
    """Return the scores of all the answers together, where each clip has one answer from each of `seeds` models.

    A clip's answers share a group, so more seeds do not pass for more recordings in the intervals. `clips` counts
    each clip once, and `confusion` counts every answer.
    """
    columns = _probability_columns(predictions)
    labels = [column[2:-1] for column in columns]
    scores = score(predictions.label, predictions[columns].fillna(0), labels, predictions.device, groups)
    parts = [*scores["classes"].values(), *scores["devices"].values(), *scores["device_groups"].values()]
    for part in [scores, *parts]:
        part["clips"] //= seeds
    return scores


def _probability_columns(predictions: pd.DataFrame) -> list[str]:
    return [column for column in predictions.columns if column.startswith("p(")]

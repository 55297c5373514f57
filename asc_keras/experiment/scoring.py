"""Scoring a finished model on labelled clips."""

from pathlib import Path

import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.evaluation import Scores, score
from asc_keras.evaluation.outputs import read_output
from asc_keras.experiment.data import Clips
from asc_keras.experiment.opening import load_classifier, run_of


def evaluate(
    model: PathLike, data: PathLike | None = None, *, fold: int | None = None, include_training: bool = False
) -> Scores:
    """Score a model on the data's test clips, or on all of them where it has no split.

    For a model in its run folder, the clips that it was trained on are left out, with their copies and groups.

    Args:
        model: The path of a run folder, or of a `.keras` or `.tflite` file that this library wrote.
        data: By default the run's own.
        include_training: Leave nothing out, and without `fold`, score every side of the data's split.
    """
    classifier = load_classifier(model)
    if data is None:
        if (run := run_of(model)) is None:
            raise InputError(f"{model}: is outside a run folder; pass --data with the clips to score")
        data = run.split
    front_end = classifier.card.front_end
    table = datasets.load(data, suffix=front_end.precomputed_suffix)
    with error_context(data):
        if fold is not None or not include_training:
            table = _test_clips(table, fold)
        if table.empty:
            raise InputError("has no test clips; give data that the model has not seen")
        if unknown := sorted(set(table.label) - set(classifier.labels)):
            raise InputError(
                f"the model has no class {abbreviate(unknown)}; it knows {abbreviate(classifier.labels, 12)}"
            )
    clips = Clips.extract(table, front_end)
    if not include_training:
        clips = _unseen(clips, model, data)
    if absent := sorted(set(classifier.labels) - set(clips.table.label)):
        logger.info(f"there are no clips of {abbreviate(absent)}, so the scores are over the other classes")
    return clips.of_at_least(classifier.card.seconds).score(classifier)[0]


def score_output(output: PathLike, reference: PathLike) -> Scores:
    """Score any system's output file against a list, or against the test clips of a data set."""
    table = _test_clips(datasets.load(reference))
    if table.empty:
        raise InputError(f"{reference}: has no test clips; give the list that the output is for")
    answers = read_output(Path(output), table)
    with error_context(output):
        groups = datasets.leakage_groups(table)
        return score(table.label, answers.probabilities, answers.labels, table.device, groups, stated=answers.stated)


def _test_clips(clips: pd.DataFrame, fold: int | None = None) -> pd.DataFrame:
    """The data's test side, or all of it where it has no split."""
    clips = datasets.given_split(clips, fold)
    return clips[clips.split.isin(["test", ""])]


def _unseen(clips: Clips, model: PathLike, data: PathLike) -> Clips:
    if (folder := run_of(model)) is None:
        logger.info(
            f"{model} is outside its run folder, so its training clips are not known; --data RUN/split.csv skips them"
        )
        return clips
    seen = folder.has_seen(clips.table)
    if seen.all():
        raise InputError(f"{data}: {model} was trained on all of these clips; give others, or --include-training")
    if seen.any():
        logger.info(f"leaving out {seen.sum():,} clips that the model was trained on, or whose group it was")
    return clips.where(~seen)

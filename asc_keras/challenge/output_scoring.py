"""`score`: any system's output file against a labelled list."""

from pathlib import Path

from asc_keras import datasets
from asc_keras.common.errors import error_context
from asc_keras.common.files import PathLike
from asc_keras.evaluation import Scores, read_output, score
from asc_keras.overlap import KnownClips, leakage_groups


def score_output(output: PathLike, reference: PathLike) -> Scores:
    """Score a file of predictions. No recording is read.

    Args:
        output: A challenge output file, a run's `predictions.csv`, or a `.npy` array in the list's order.
        reference: The labelled list, or a data set whose test clips the output is for.

    Returns:
        The same dictionary as `evaluate`.

    Example:
        >>> score_output("runs/a/predictions.csv", "runs/a/split.csv")["accuracy"]
        1.0
    """
    listed = datasets.load(reference)
    with error_context(reference):
        clips = datasets.choose_test_clips(listed)
    answers = read_output(Path(output), clips)
    groups = leakage_groups(KnownClips(clips), across_published_folds=True)
    with error_context(output):
        return score(clips.label, answers.probabilities, answers.labels, clips.device, groups, stated=answers.stated)

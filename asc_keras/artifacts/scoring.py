"""A classifier's answers on a set of clips, and their scores."""

import numpy as np

from asc_keras.common.parallel import map_on_all_cores, results_or_raise
from asc_keras.evaluation import Scores, score
from asc_keras.overlap import KnownClips, leakage_groups
from asc_keras.runtime import Classifier
from asc_keras.store import ClipSet


def predict_clips(classifier: Classifier, clips: ClipSet) -> np.ndarray:
    """Return the probabilities `(clips, classes)`, from the stored features unless the model takes a waveform."""

    def from_samples(row: int) -> np.ndarray:
        return classifier.probabilities_of_samples(clips.samples(row))

    if classifier.card.input == "waveform":
        answers = map_on_all_cores("scoring", from_samples, range(len(clips)))
    else:
        answers = map_on_all_cores("scoring", classifier.probabilities, clips.features)
    return np.array(results_or_raise(answers))


def score_predictions(clips: ClipSet, probabilities: np.ndarray, labels: tuple[str, ...]) -> Scores:
    """Return the scores of `predict_clips`' answers. The intervals count each leakage group as one recording."""
    table = clips.table
    groups = table.leakage_group if "leakage_group" in table else leakage_groups(KnownClips(table))
    return score(table.label, probabilities, labels, table.device, groups)


def score_clips(classifier: Classifier, clips: ClipSet) -> Scores:
    """Return the classifier's scores on labelled clips."""
    return score_predictions(clips, predict_clips(classifier, clips), classifier.labels)

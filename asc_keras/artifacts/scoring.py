"""A classifier's answers on a set of clips, and their scores."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from asc_keras import datasets
from asc_keras.common.files import PathLike
from asc_keras.common.parallel import map_on_all_cores, results_or_raise
from asc_keras.datasets.table import TIME_COLUMNS, has_stretches
from asc_keras.evaluation import Scores, score, score_windows
from asc_keras.overlap import groups_of
from asc_keras.runs import Run
from asc_keras.runs.answers import seed_numbers, shared_groups
from asc_keras.runtime import Classifier
from asc_keras.store import ClipSet
from asc_keras.streaming import NotStreamable

_MOST_CLIPS_STREAMED = 500


class Answers(NamedTuple):
    """What a classifier says about some clips.

    Attributes:
        probabilities: Float `(clips, classes)`, as `predict` gives them.
        votes: Int `(clips, classes)`, the number of a clip's windows in which each class is the likeliest.
    """

    probabilities: np.ndarray
    votes: np.ndarray


def answer_clips(classifier: Classifier, clips: ClipSet) -> Answers:
    """Run the classifier on each window of each clip, from the stored features unless it takes a waveform."""
    card, network = classifier.card, classifier.network

    def answer(windows: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        results = [network.forward(window) for window in windows]
        likeliest = [network.mean_of([result]).probabilities.argmax() for result in results]
        return network.mean_of(results).probabilities, np.bincount(likeliest, minlength=len(card.labels))

    if card.input == "waveform":
        outcomes = map_on_all_cores("scoring", lambda row: answer(card.inputs(clips.samples(row))), range(len(clips)))
    else:
        outcomes = map_on_all_cores("scoring", lambda frames: answer(card.inputs_of_frames(frames)), clips.features)
    answers = results_or_raise(outcomes)
    return Answers(np.array([mean for mean, _ in answers]), np.array([votes for _, votes in answers]))


def predict_clips(classifier: Classifier, clips: ClipSet) -> np.ndarray:
    """Return the probabilities `(clips, classes)`."""
    return answer_clips(classifier, clips).probabilities


def score_clips(classifier: Classifier, clips: ClipSet) -> Scores:
    """Return the classifier's scores on whole labelled clips."""
    return _score_whole_clips(clips, predict_clips(classifier, clips), classifier.labels)


def score_answers(classifier: Classifier, clips: ClipSet, answers: Answers) -> dict[str, Any]:
    """Return the scores of whole clips, with those of single `windows` and of the `streamed` form of the model."""
    clips = clips.with_table(clips.table.assign(leakage_group=groups_of(clips.table)))
    return {
        **_score_whole_clips(clips, answers.probabilities, classifier.labels),
        "windows": score_windows(window_counts(classifier, clips, answers), classifier.card.seconds),
        "streamed": _compare_streamed(classifier, clips, answers.probabilities),
    }


def window_counts(classifier: Classifier, clips: ClipSet, answers: Answers) -> pd.DataFrame:
    """Return the table that a run saves as `windows.csv`: each clip's number of `windows`, and of those `right`."""
    table = clips.table
    true_classes = pd.Index(classifier.labels).get_indexer(pd.Index(table.label))
    time_columns = TIME_COLUMNS if has_stretches(table) else []
    return table[["filename", *time_columns, "label"]].assign(
        group=groups_of(clips.table),
        windows=answers.votes.sum(axis=1),
        right=answers.votes[np.arange(len(table)), true_classes],
    )


def review_scores(data: PathLike | None, clips: ClipSet, fold: int | None) -> dict[str, Any]:
    """Return under `review` how many of these test clips a review relabelled or dropped, or nothing if none."""
    effect = datasets.review_effect(data, clips.table, fold=fold)
    return {} if effect is None else {"review": asdict(effect)}


def pooled_extras(runs: Sequence[Run]) -> dict[str, Any]:
    """Return `windows`, `streamed`, `review` and `pretrained` over folds or seeds, where the runs have them."""
    scores = [run.scores or {} for run in runs]
    seeds = seed_numbers(runs)
    extras: dict[str, Any] = {}

    if all("windows" in own and run.window_counts.exists() for run, own in zip(runs, scores, strict=True)):
        tested = [run.clips("test").assign(run=number) for number, run in enumerate(runs)]
        counts = pd.concat([run.read_window_counts(clips) for run, clips in zip(runs, tested, strict=True)])
        counts["group"] = shared_groups(pd.concat(tested, ignore_index=True))
        # Each fold may have taken a slightly different length from its training clips.
        windows = score_windows(counts, float(np.median([own["windows"]["seconds"] for own in scores])))
        extras["windows"] = {**windows, "count": windows["count"] // len(set(seeds))}

    streamed = [own.get("streamed", {}) for own in scores]
    if all("accuracy" in own for own in streamed):
        table = pd.DataFrame(streamed)
        means = {key: float(np.average(table[key], weights=table.clips)) for key in table.columns.drop("clips")}
        extras["streamed"] = {"clips": int(table.clips.sum()) // len(set(seeds)), **means}

    reviews = [own["review"] for own, seed in zip(scores, seeds, strict=True) if seed == seeds[0] and "review" in own]
    if reviews:
        extras["review"] = {
            "changed": sum(review["changed"] for review in reviews),
            "dropped": sum(review["dropped"] for review in reviews),
            "dropped_without_side": reviews[0]["dropped_without_side"],  # Every fold counts all of these.
        }

    pretrained = {name for own in scores for name in own.get("pretrained", [])}
    if pretrained:
        extras["pretrained"] = sorted(pretrained)
    return extras


def _compare_streamed(classifier: Classifier, clips: ClipSet, windowed: np.ndarray) -> dict[str, Any]:
    """Score both forms of the model on the same clips, spread over a large set, or say why it has only one form."""
    try:
        streamed_classifier = classifier.streamed()
    except NotStreamable as error:
        return {"reason": str(error)}
    is_sampled = np.zeros(len(clips), bool)
    is_sampled[np.linspace(0, len(clips) - 1, min(len(clips), _MOST_CLIPS_STREAMED)).round().astype(int)] = True
    sample = clips.where(is_sampled)
    streamed = predict_clips(streamed_classifier, sample)
    scores = _score_whole_clips(sample, streamed, classifier.labels)
    return {
        "clips": len(sample),
        "accuracy": scores["accuracy"],
        "windowed_accuracy": _score_whole_clips(sample, windowed[is_sampled], classifier.labels)["accuracy"],
        "log_loss": scores["log_loss"],
        "mean_difference": float(np.abs(streamed - windowed[is_sampled]).mean()),
    }


def _score_whole_clips(clips: ClipSet, probabilities: np.ndarray, labels: Sequence[str]) -> Scores:
    return score(clips.table.label, probabilities, labels, clips.table.device, groups_of(clips.table))

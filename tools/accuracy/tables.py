"""The rows of each table. Every figure comes from a run's exported file."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.signal
import scipy.special
from study import Study

from asc_keras import Classifier, ClipSet, Run, audio, evaluation, overlap

SEARCH_FOLDS = (1, 2)  # The recipes were chosen with these as the test folds.
RESPONSES_PER_CLIP = 3

Rows = Iterator[list[str]]
# Takes a clip's number and samples, and returns the versions of it to score.
Alteration = Callable[[int, np.ndarray], list[np.ndarray]]


def accuracy(study: Study, tasks: list[str]) -> Rows:
    """Yield the accuracy, and the confidence and log loss with and without calibration."""
    yield ["", "By fold", "All", "Unsearched folds", "Confidence", "Log loss", "Uncalibrated", "Largest file"]
    for task in tasks:
        runs = study.runs(task)
        answers = pd.concat([_stored_answers(run) for run in runs.values()])
        unsearched = answers[~answers.fold.astype(int).isin(SEARCH_FOLDS)]
        uncalibrated = pd.concat([_uncalibrated_answers(run) for run in runs.values()])
        yield [
            task,
            ", ".join(f"{100 * run.scores['accuracy']:.1f}" for run in runs.values()),
            _with_interval(answers),
            _with_interval(unsearched) if len(unsearched) else "",
            f"{_confidence(answers):.1%}",
            f"{_scores(answers)['log_loss']:.3f}",
            f"{_confidence(uncalibrated):.1%}, {_scores(uncalibrated)['log_loss']:.3f}",
            f"{max(run.record.file_bytes for run in runs.values()):,} B",
        ]


def unfamiliar(study: Study, tasks: list[str]) -> Rows:
    """Yield how many clips of ESC-50's other 40 classes a model of ESC-10 rejects, fold by fold."""
    yield ["Fold", "Rejected with 90% kept", "By confidence instead", "At the file's threshold: kept", "Rejected"]
    listed = pd.read_csv(study.data / "esc50/meta/esc50.csv")
    listed["filename"] = [str(study.data.absolute() / "esc50/audio" / name) for name in listed.filename]
    shares = {}
    for fold, run in study.runs("esc10").items():
        classifier, rows = Classifier(run), listed[listed.fold == fold]
        # Known clips come from the same 16 kHz copy as the others, so that the encoding cannot tell them apart.
        clips = ClipSet(rows[["filename"]], classifier.card.front_end, classifier.card.seconds)
        predictions = [classifier.predict_frames(frames) for frames in clips.features]
        familiarity = np.array([prediction.familiarity for prediction in predictions])
        confidence = np.array([prediction.confidence for prediction in predictions])
        is_known, is_kept = rows.esc10.to_numpy(), familiarity >= classifier.card.familiarity_threshold
        shares[str(fold)] = [
            *(np.mean(values[~is_known] < np.quantile(values[is_known], 0.1)) for values in (familiarity, confidence)),
            is_kept[is_known].mean(),
            1 - is_kept[~is_known].mean(),
        ]
    shares["Mean"] = np.mean(list(shares.values()), axis=0).tolist()
    for name, values in shares.items():
        yield [name, *(f"{value:.1%}" for value in values)]


def robustness(study: Study, tasks: list[str]) -> Rows:
    """Yield the accuracy on test clips that are altered as sound, in ways that training never saw."""
    yield ["", "As recorded", "Through other microphones", "30 dB quieter"]
    for task in tasks:
        runs = list(study.runs(task).values())
        rate = Classifier(runs[0]).card.front_end.sample_rate_hz
        responses = [audio.load(path, rate) for path in audio.find(study.data / "micirp")[1::2]]
        tables = [pd.concat([_stored_answers(run) for run in runs])]
        for alter in (partial(_through_microphones, responses), _quieter):
            tables.append(pd.concat([_altered_answers(run, alter) for run in runs]))
        yield [task, *(f"{_scores(answers)['accuracy']:.1%}" for answers in tables)]


def _through_microphones(responses: list[np.ndarray], number: int, samples: np.ndarray) -> list[np.ndarray]:
    versions = []
    for turn in range(RESPONSES_PER_CLIP):
        response = responses[(number + turn * len(responses) // RESPONSES_PER_CLIP) % len(responses)]
        heard = scipy.signal.fftconvolve(samples, response)[: len(samples)]
        versions.append(heard * np.linalg.norm(samples) / np.linalg.norm(heard))  # The responses' gains are arbitrary.
    return versions


def _quieter(number: int, samples: np.ndarray) -> list[np.ndarray]:
    return [samples * 10 ** (-30 / 20)]


def _altered_answers(run: Run, alter: Alteration) -> pd.DataFrame:
    classifier = Classifier(run)
    rate = classifier.card.front_end.sample_rate_hz
    rows = []
    for number, clip in enumerate(run.clips("test").to_dict("records")):
        for samples in alter(number, audio.load(clip["filename"], rate)):
            rows.append(clip | classifier.predict(samples, rate).probabilities)
    return pd.DataFrame(rows)


def _stored_answers(run: Run) -> pd.DataFrame:
    """Return the test clips with a column of probabilities for each class."""
    clips = run.clips("test").reset_index(drop=True)
    logits = evaluation.read_logits(run.predictions, clips)
    clips[list(logits)] = scipy.special.softmax(logits.to_numpy(), axis=1)
    if not clips.fold.any():  # ESC-10's file names begin with their fold.
        clips["fold"] = [Path(name).name.partition("-")[0] for name in clips.filename]
    return clips


def _uncalibrated_answers(run: Run) -> pd.DataFrame:
    """Return what `_stored_answers` does, as the plain mean of windows whose temperature is undone."""
    history, network = run.read_history(), Classifier(run).network
    temperature = history.temperature.max() if "temperature" in history else 1.0

    def answer(frames: np.ndarray) -> np.ndarray:
        windows = network.card.inputs_of_frames(frames)
        raised = np.array([network.mean_outputs([window]).probabilities for window in windows]) ** temperature
        return np.mean(raised / raised.sum(axis=1, keepdims=True), axis=0)

    answers = _stored_answers(run)
    clips = ClipSet(answers[["filename"]], network.card.front_end, network.card.seconds)
    answers[list(network.card.labels)] = [answer(frames) for frames in clips.features]
    return answers


def _scores(answers: pd.DataFrame) -> evaluation.Scores:
    labels = sorted(set(answers.label))
    groups = overlap.leakage_groups(overlap.KnownClips(answers.reset_index(drop=True)))
    return evaluation.score(answers.label, answers[labels].to_numpy(), labels, groups=groups)


def _confidence(answers: pd.DataFrame) -> float:
    return float(answers[sorted(set(answers.label))].max(axis=1).mean())


def _with_interval(answers: pd.DataFrame) -> str:
    scores = _scores(answers)
    lowest, highest = scores["interval"]
    return f"{scores['accuracy']:.1%} ({100 * lowest:.1f} to {100 * highest:.1f})"

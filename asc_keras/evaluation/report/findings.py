"""What a run's figures mean, in plain sentences. The report opens with them, and a run ends with some."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from asc_keras.common.errors import abbreviate
from asc_keras.common.text import counted, printable
from asc_keras.datasets import ReviewEffect
from asc_keras.evaluation.report.outcome import Outcome

ENOUGH_GROUPS = 10
_CONFUSIONS_NAMED = 2


class Grade(IntEnum):
    """A word for an accuracy. Its value is the least percentage of the way from guessing to perfect."""

    WEAK = 0
    FAIR = 45
    GOOD = 70
    VERY_GOOD = 90

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


class Confusion(NamedTuple):
    """How many times a clip of one class was given another's label."""

    label: str
    predicted: str
    times: int


def findings(outcome: Outcome) -> list[str]:
    """Return the paragraphs that a report opens with."""
    scores = outcome.scores
    if scores is None:
        return [*verdict(outcome), *_too_few_groups(outcome)]
    judgement, *evidence = verdict(outcome)
    paragraphs = [
        [judgement],
        [*evidence, *caveats(scores)],
        [*_mistakes(scores), *_hardest_classes(scores)],
        [share_learnt_from(outcome), *_too_few_groups(outcome)],
    ]
    return [" ".join(sentences) for sentences in paragraphs]


def verdict(outcome: Outcome) -> list[str]:
    """Return sentences on how good the model is, and how sure that is."""
    scores, data = outcome.scores, outcome.data
    if scores is None:
        return _without_scores(outcome)
    clips = counted(data.test, "test clip")
    if outcome.models > 1:
        clips += f", over {outcome.models} models that were trained alike,"
    accuracy = f"Its accuracy on {clips} is {percent(scores['accuracy'])}"
    if len(scores["classes"]) == 1:
        only_class = quoted(next(iter(scores["classes"])))
        return [f"The test cannot tell whether the model is good, since it has only {only_class}.", f"{accuracy}."]

    if abs(scores["accuracy"] - scores["plain_accuracy"]) > 1e-9:
        accuracy += " with every class counted alike"
    sureness = f"On new recordings of the same kind, expect {span(scores['interval'])} (the 95% interval)"
    if data.test_groups < data.test:
        sureness += f"; the test clips come from {_counted_groups(data.test_groups)}"
    guessing = f"where guessing would give {_whole_percent(_chance(scores))}"
    sentences = [_judgement(scores), f"{accuracy}, {guessing}.", f"{sureness}."]
    untested = [label for label in scores["labels"] if label not in scores["classes"]]
    if untested:
        sentences.append(f"The score leaves out {listed(untested)}, for want of test clips.")
    return sentences


def caveats(scores: Mapping[str, Any]) -> list[str]:
    """Return sentences on how a device would fare, and on what flatters the scores."""
    sentences = []
    if "windows" in scores:
        windows = scores["windows"]
        hearing = f"A device hears one window of {windows['seconds']:g} s at a time"
        if windows["count"] > scores["clips"]:
            accuracy = f"{percent(windows['accuracy'])} ({span(windows['interval'])})"
            sentences.append(f"{hearing}, and on such single windows the accuracy is {accuracy}.")
        else:
            sentences.append(f"{hearing}. Each test clip gave one, so those score {percent(windows['accuracy'])} too.")
    return sentences + _review_caveat(scores)


def streamed_score(scores: Mapping[str, Any]) -> list[str]:
    """Return a sentence on the accuracy of the model's streamed form, if it has one."""
    streamed = scores.get("streamed", {})
    if "accuracy" not in streamed:
        return []
    both = f"{percent(streamed['accuracy'])}, against {percent(streamed['windowed_accuracy'])} from separate windows"
    sample = f", on {streamed['clips']:,} of the clips" if streamed["clips"] < scores["clips"] else ""
    return [f"Streamed, as on a microcontroller, the accuracy is {both}{sample}."]


def share_learnt_from(outcome: Outcome) -> str:
    """Return a sentence on how much of the data the model learnt from, and what became of the rest."""
    data = outcome.data
    share = f"{data.training:,} of the {data.clips:,} clips ({_whole_percent(data.training / data.clips)})"
    if data.folds > 1:
        return f"On average a model learnt from {share}, and each was tested on clips that it had not heard."
    rest = {
        "kept for the test": data.test,
        "kept for validation": data.validation,
        "left out": data.clips - data.training - data.test - data.validation,
    }
    fates = [f"{count:,} {'was' if count == 1 else 'were'} {fate}" for fate, count in rest.items() if count]
    subject = "Each model" if outcome.models > 1 else "It"
    if not fates:
        return f"{subject} learnt from all {data.clips:,} clips."
    return f"{subject} learnt from {share}; {_joined(fates)}."


def grade(accuracy: float, scores: Mapping[str, Any]) -> Grade:
    """Return the word for an accuracy on the test of `scores`, which has clips of at least two classes."""
    chance = _chance(scores)
    progress = round(100 * (accuracy - chance) / (1 - chance), 6)
    return max((level for level in Grade if progress >= level), default=Grade.WEAK)


def confusions(scores: Mapping[str, Any]) -> list[Confusion]:
    """Return each mistake that was made, the commonest first."""
    labels = scores["labels"]
    found = [
        Confusion(label, predicted, times)
        for label, row in zip(labels, scores["confusion"], strict=True)
        for predicted, times in zip(labels, row, strict=True)
        if times and label != predicted
    ]
    return sorted(found, key=lambda confusion: -confusion.times)


def classes_with_few_groups(outcome: Outcome) -> list[str]:
    """Return the classes that have too few recordings or places, the poorest first."""
    counts = outcome.data.groups_by_class
    return sorted((label for label, count in counts.items() if count < ENOUGH_GROUPS), key=counts.__getitem__)


def percent(share: float) -> str:
    """Return a share with one decimal. Only a perfect score is shown as 100.0%."""
    return f"{share if share == 1 else min(share, 0.999):.1%}"


def span(interval: Sequence[float]) -> str:
    """Return an interval of shares as text, such as "84% to 97%"."""
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def quoted(label: str) -> str:
    """Return a label as it stands in a sentence."""
    return f'"{printable(label)}"'


def listed(labels: Sequence[str]) -> str:
    """Return a few labels as they stand in a sentence, and the number of any others."""
    names = [quoted(label) for label in labels]
    return _joined(names) if len(names) <= 4 else abbreviate(names, 3)


def _chance(scores: Mapping[str, Any]) -> float:
    """Return the accuracy of always giving the same label."""
    return 1 / len(scores["classes"])


def _judgement(scores: Mapping[str, Any]) -> str:
    low, high = scores["interval"]
    likely, at_worst, at_best = (grade(accuracy, scores) for accuracy in (scores["accuracy"], low, high))
    if high < _chance(scores):
        return "The model is worse than guessing."
    if low <= _chance(scores):
        if at_best >= Grade.GOOD:
            return "The test is too small to tell whether the model is any good."
        return "The model is not clearly better than guessing."
    grades = list(Grade)
    if grades.index(likely) - grades.index(at_worst) > 1:
        return f"The model looks {likely.words}, but the test is too small to be sure."
    return f"The model is {likely.words}."


def _review_caveat(scores: Mapping[str, Any]) -> list[str]:
    return [ReviewEffect(**scores["review"]).sentence()] if "review" in scores else []


def _without_scores(outcome: Outcome) -> list[str]:
    sentences = ["No clips were held out, so there are no scores for this model.", share_learnt_from(outcome)]
    estimate = outcome.estimate
    if estimate is not None:
        accuracy = percent(estimate["accuracy"])
        if "interval" in estimate:
            accuracy += f" ({span(estimate['interval'])})"
        sentences.append(
            f"The accuracy of {accuracy} belongs to the run in the folder above it, which was trained alike but held "
            "clips out. For this model, that is an estimate and not a measurement."
        )
        sentences += _review_caveat(estimate)
    return sentences


def _mistakes(scores: Mapping[str, Any]) -> list[str]:
    found = confusions(scores)
    if not found:
        return ["It made no mistakes on the test clips."]
    commonest = found[0]
    if commonest.times == 1 and len(found) == 1:
        return [f"Its one mistake was to take {quoted(commonest.label)} for {quoted(commonest.predicted)}."]
    if commonest.times == 1:
        return [f"It made {len(found):,} mistakes, and none of them twice."]
    repeated = [confusion for confusion in found[:_CONFUSIONS_NAMED] if confusion.times > 1]
    pairs = [f"{quoted(label)} for {quoted(predicted)} ({times:,} times)" for label, predicted, times in repeated]
    return [f"Most often it took {_joined(pairs)}."]


def _hardest_classes(scores: Mapping[str, Any]) -> list[str]:
    accuracies = {label: own["accuracy"] for label, own in scores["classes"].items()}
    lowest = min(accuracies.values())
    hardest = [label for label, accuracy in accuracies.items() if accuracy == lowest]
    if len(hardest) == len(accuracies):
        return []
    return [f"It did worst on {listed(hardest)}, with {_whole_percent(lowest)} right."]


def _too_few_groups(outcome: Outcome) -> list[str]:
    counts = outcome.data.groups_by_class
    labels = classes_with_few_groups(outcome)
    if not labels:
        return []
    fewest, most = counts[labels[0]], counts[labels[-1]]
    amount = _counted_groups(most) if fewest == most else f"{fewest} to {_counted_groups(most)}"
    if len(labels) == 1:
        subject = f"{listed(labels)} has"
    elif len(labels) == len(counts):
        subject = "Each class has"
    else:
        subject = f"{listed(labels)} each have"
    return [f"{subject} only {amount}, too few to show how much a class varies."]


def _whole_percent(share: float) -> str:
    """Return a share without decimals, unless that would round it to none or all."""
    return percent(share) if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def _counted_groups(count: int) -> str:
    return "1 recording or place" if count == 1 else f"{count:,} separate recordings or places"


def _joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"

"""What to try next, going by a run's figures."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from asc_keras.evaluation.report.findings import Grade, classes_with_few_groups, confusions, grade, listed, quoted
from asc_keras.evaluation.report.outcome import Outcome

_MOST_SUGGESTIONS = 4
_WIDE_INTERVAL = 0.1
_LOST_IN_SINGLE_WINDOWS = 0.05
_OFTEN_CONFUSED = 0.25  # A share of one class's clips.


class Suggestion(NamedTuple):
    """Something to try, and the words of the command line that do it, if there are any."""

    text: str
    command: str = ""


def suggestions(outcome: Outcome) -> list[Suggestion]:
    """Return a few things to try, the most promising first."""
    if outcome.scores is None:
        text = "Score it on new labelled recordings, from other places than it learnt from:"
        return [Suggestion(text, "asc-keras evaluate THIS_FOLDER --data NEW_RECORDINGS")]
    return list(islice(_all_suggestions(outcome, outcome.scores), _MOST_SUGGESTIONS))


def _all_suggestions(outcome: Outcome, scores: Mapping[str, Any]) -> Iterator[Suggestion]:
    scarce = classes_with_few_groups(outcome)
    if scarce:
        names = "every class" if len(scarce) == len(outcome.data.groups_by_class) else listed(scarce)
        yield Suggestion(f"Record {names} in more places, or on more days.")

    mistakes = confusions(scores)
    if mistakes:
        text = "Listen to the mistakes below. If some labels are wrong, look for others like them:"
        yield Suggestion(text, "asc-keras review --data RECORDINGS")
        label, predicted, times = mistakes[0]
        answers = sum(scores["confusion"][scores["labels"].index(label)])
        is_often = times > 2 * outcome.seeds and times >= _OFTEN_CONFUSED * answers
        if is_often and len(scores["labels"]) > 2:
            pair = f"{quoted(label)} from {quoted(predicted)}"
            yield Suggestion(f"If you cannot tell {pair} by ear either, make them one class. If you can, record more.")

    if "windows" in scores and scores["accuracy"] - scores["windows"]["accuracy"] >= _LOST_IN_SINGLE_WINDOWS:
        yield Suggestion("On a device, average the answers of several windows before acting on them.")

    low, high = scores["interval"]
    if high - low > _WIDE_INTERVAL and outcome.data.folds == 1:
        text = (
            "For a surer score, test on every clip in turn, unless the data fixes its test clips. "
            "Repeat the run's command with"
        )
        yield Suggestion(text, "--fold all --out NEW_FOLDER")

    if len(scores["classes"]) > 1 and grade(low, scores) >= Grade.FAIR:
        text = "When you are content, add a model that learns from all the clips:"
        yield Suggestion(text, "asc-keras run --final --out THIS_FOLDER")
    elif not scarce:
        yield Suggestion("Add recordings from more places, above all of the classes that did worst.")

"""`predict`: labels for recordings. A timeline is printed as it is made, so that its length costs no memory."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import asc_keras
from asc_keras.cli.arguments import MODEL, expand_patterns
from asc_keras.cli.command import BAD_INPUT, Argument, Result, command
from asc_keras.cli.output import print_error
from asc_keras.common.errors import InputError
from asc_keras.common.text import aligned, printable, width

if TYPE_CHECKING:
    from asc_keras.runtime import Classifier, Prediction
    from asc_keras.runtime.timeline_plot import TimelinePlot

_Answer = tuple[Path, "Prediction"]
_Outcome = tuple[Path, "Prediction | InputError"]

_LONGEST_REASON = "(unfamiliar)"


@command(
    "predict",
    "label recordings",
    MODEL,
    Argument("audio", nargs="+", help="files, folders to search, or patterns such as *.m4a"),
    Argument("--window", type=float, metavar="SECONDS", help="give a timeline, in windows this long"),
    Argument("--hop", type=float, metavar="SECONDS", help="from window to window (default: a window)"),
    Argument("--plot", metavar="FILE", help="also draw the timeline, as .png, .svg or .pdf"),
    Argument("--min-confidence", type=float, default=0.0, metavar="P", help="below this, say not sure"),
    Argument("--known-only", action="store_true", help="give no label to a sound unlike the training clips"),
)
def predict(arguments: Namespace) -> Result:
    model = asc_keras.artifacts.SavedModel.open(arguments.model)
    classifier = model.classifier(min_confidence=arguments.min_confidence, known_only=arguments.known_only)
    files = classifier.recordings_in(expand_patterns(arguments.audio))
    is_timeline = arguments.window is not None or arguments.hop is not None or arguments.plot is not None
    outcomes = _timelines(classifier, files, arguments) if is_timeline else classifier.predict_all(files)

    def good_answers() -> Iterator[_Answer]:
        for path, outcome in outcomes:
            if isinstance(outcome, InputError):
                print_error(outcome)
                result.status = BAD_INPUT
            else:
                yield path, outcome

    lines = _table_lines(good_answers(), files, classifier, is_timeline)
    result = Result(_json_rows(good_answers()), lines, must_finish=arguments.plot is not None)
    return result


def _timelines(classifier: "Classifier", files: list[Path], arguments: Namespace) -> Iterator[_Outcome]:
    # These are made outside the generator, so that bad arguments are refused before anything is printed.
    timelines = [(path, classifier.timeline(path, arguments.window, arguments.hop)) for path in files]
    plot = _new_plot(arguments.plot, files, classifier.labels) if arguments.plot else None

    def windows() -> Iterator[_Outcome]:
        for path, timeline in timelines:
            try:
                for window in timeline:
                    if plot:
                        plot.add(window)
                    yield path, window
                if plot:
                    plot.save()
            except InputError as error:
                yield path, error

    return windows()


def _new_plot(path: str, files: list[Path], labels: tuple[str, ...]) -> "TimelinePlot":
    from asc_keras.runtime.timeline_plot import TimelinePlot

    if len(files) > 1:
        raise InputError(f"--plot shows one recording, not {len(files)}; give one file")
    return TimelinePlot(Path(path), labels, printable(files[0].name))


def _json_rows(answers: Iterable[_Answer]) -> Iterator[dict[str, Any]]:
    for path, prediction in answers:
        times = {} if prediction.start is None else {"start": prediction.start, "end": prediction.end}
        yield {
            "file": str(path),
            **times,
            "label": prediction.label,
            "reason": prediction.reason,
            "familiarity": prediction.familiarity,
            "probabilities": prediction.probabilities,
        }


def _table_lines(
    answers: Iterable[_Answer], files: list[Path], classifier: "Classifier", is_timeline: bool
) -> Iterator[str]:
    """Yield a table whose widths are fixed beforehand, since its rows are not known yet."""
    file_width = max(width(str(name)) for name in (*files, "file"))
    label_width = max(width(label) for label in (*classifier.labels, _LONGEST_REASON))
    has_familiarity = classifier.card.familiarity_threshold is not None

    def line(file: str, start: str, end: str, label: str, probability: str, familiarity: str) -> str:
        text = aligned(file, file_width)
        if is_timeline:
            text += f"{start:>10}{end:>10}"
        text += f"  {aligned(label, label_width)}  {probability:>11}"
        if has_familiarity:
            text += f"  {familiarity:>11}"
        return text

    for number, (path, prediction) in enumerate(answers):
        if number == 0:
            yield line("file", "start", "end", "label", "probability", "familiarity")
        yield line(
            file=str(path),
            start=_decimal(prediction.start, 2),
            end=_decimal(prediction.end, 2),
            label=f"({prediction.reason})" if prediction.label is None else prediction.label,
            probability=_decimal(prediction.confidence, 3),
            familiarity=_decimal(prediction.familiarity, 3),
        )


def _decimal(value: float | None, places: int) -> str:
    return "" if value is None else f"{value:.{places}f}"

"""`predict`: labels for recordings. A timeline is printed as it is made, so that its length costs no memory."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import asc_keras
from asc_keras.cli import prediction_tables as tables
from asc_keras.cli.arguments import MODEL, expand_patterns
from asc_keras.cli.command import BAD_INPUT, INTERRUPTED, Argument, Result, command
from asc_keras.cli.output import print_error
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.messages import logger
from asc_keras.common.text import printable

if TYPE_CHECKING:
    import numpy as np

    from asc_keras.runtime import Classifier, Prediction
    from asc_keras.runtime.timeline_plot import TimelinePlot

_STDIN = "-"
_LABEL_TRACKS = ("audacity", "raven")


@command(
    "predict",
    "label recordings",
    MODEL,
    Argument("audio", nargs="+", help="files, folders to search, patterns such as *.m4a, or - for samples on stdin"),
    Argument("--window", type=float, metavar="SECONDS", help="give a timeline, in windows this long"),
    Argument("--hop", type=float, metavar="SECONDS", help="from window to window (default: a window)"),
    Argument("--exact", action="store_true", help="compute each window by itself, without sharing work"),
    Argument("--segments", action="store_true", help="give stretches of one label (default hop: a fifth of a window)"),
    Argument("--smoothing", type=float, metavar="SECONDS", help="how long a new label must hold (default: a window)"),
    Argument("--format", choices=("csv", *_LABEL_TRACKS), help="print a file; the last two hold segments"),
    Argument("--plot", metavar="FILE", help="also draw the timeline, as .png, .svg or .pdf"),
    Argument("--min-confidence", type=float, default=0.0, metavar="P", help="below this, say not sure"),
    Argument("--known-only", action="store_true", help="give no label to a sound unlike the training clips"),
    Argument("--sample-rate", type=int, metavar="HZ", help="of the raw 16-bit little-endian samples on stdin"),
    Argument("--channels", type=int, metavar="N", help="of those samples (default: 1)"),
)
def predict(arguments: Namespace) -> Result:
    _check_combination(arguments)
    model = asc_keras.artifacts.SavedModel.open(arguments.model)
    classifier = model.classifier(
        min_confidence=arguments.min_confidence, known_only=arguments.known_only, share_work=not arguments.exact
    )
    return _Job(classifier, arguments).result


def _check_combination(arguments: Namespace) -> None:
    if arguments.json and arguments.format:
        raise InputError("--json and --format both say what to print; keep one")
    if _STDIN not in arguments.audio:
        if arguments.sample_rate is not None or arguments.channels is not None:
            raise InputError("--sample-rate and --channels describe stdin; give - as the audio, or leave them out")
    elif len(arguments.audio) > 1:
        raise InputError("- stands for stdin, which is read alone; leave out the other audio")
    elif arguments.sample_rate is None:
        raise InputError("--sample-rate is missing; raw samples on stdin do not state their rate")
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("nothing is piped into stdin; pipe raw 16-bit samples in, or give a file")


class _Job:
    """One call of the command. Bad arguments are refused here, and the work is done while `result` is printed."""

    def __init__(self, classifier: "Classifier", arguments: Namespace) -> None:
        self._classifier = classifier
        self._arguments = arguments
        self._is_live = arguments.audio == [_STDIN]
        self._files = [Path(_STDIN)] if self._is_live else classifier.recordings_in(expand_patterns(arguments.audio))
        if arguments.format in _LABEL_TRACKS and len(self._files) > 1:
            raise InputError(
                f"--format {arguments.format} holds one recording, not {len(self._files)}; give one file, or use csv"
            )

        self._smoother = None
        if arguments.segments or arguments.smoothing is not None or arguments.format in _LABEL_TRACKS:
            self._smoother = classifier.smoother(arguments.window, arguments.hop, arguments.smoothing)
        timeline_options = (arguments.window, arguments.hop, arguments.plot, self._smoother)
        self._is_timeline = self._is_live or any(option is not None for option in timeline_options)

        self.result = Result(None, [], must_finish=arguments.plot is not None, is_file=arguments.format is not None)
        answers = self._timeline_answers() if self._is_timeline else self._whole_answers()
        self.result.data = (tables.json_row(path, answer) for path, answer in answers)
        self.result.lines = self._lines(answers)

    def _lines(self, answers: Iterator[tuple[Path, Any]]) -> Iterator[str]:
        card = self._classifier.card
        if self._arguments.format in _LABEL_TRACKS:
            from asc_keras.runtime.segments import tracks

            segments = (segment for _, segment in answers)
            if self._arguments.format == "audacity":
                return tracks.audacity_lines(segments)
            return tracks.raven_lines(segments, card.front_end.band_hz or (0, card.front_end.sample_rate_hz / 2))
        columns = tables.columns_for(card, has_times=self._is_timeline, of_segments=self._smoother is not None)
        if self._arguments.format == "csv":
            return tables.csv_lines(answers, columns, card.labels)
        return tables.aligned_lines(answers, columns, card.labels, self._files)

    def _whole_answers(self) -> Iterator[tables.Answer]:
        for path, outcome in self._classifier.predict_all(self._files):
            if isinstance(outcome, InputError):
                self._fail(outcome)
            else:
                yield path, outcome

    def _timeline_answers(self) -> Iterator[tables.Answer]:
        # These are made outside the generator, so that bad arguments are refused before anything is printed.
        timelines = [(path, self._timeline(path)) for path in self._files]
        plot = self._new_plot() if self._arguments.plot else None

        def answers() -> Iterator[tables.Answer]:
            for path, timeline in timelines:
                windows = timeline if plot is None else _plotting(timeline, plot)
                try:
                    for answer in windows if self._smoother is None else self._smoother.segments(windows):
                        yield path, answer
                except InputError as error:
                    self._fail(f"stdin: {error}" if self._is_live else error)

        return answers()

    def _timeline(self, path: Path) -> Iterator["Prediction"]:
        window = self._arguments.window
        hop = self._arguments.hop if self._smoother is None else self._smoother.hop
        if not self._is_live:
            return self._classifier.timeline(path, window, hop)
        channels = 1 if self._arguments.channels is None else self._arguments.channels
        chunks = self._until_interrupted(asc_keras.audio.raw_chunks(sys.stdin.buffer, channels))  # type: ignore[arg-type]
        with error_context("stdin"):
            timeline = self._classifier.stream(chunks, self._arguments.sample_rate, window, hop)
        if self._smoother is not None:
            logger.info(f"listening; a segment is printed about {self._smoother.delay:.3g} s after it has ended")
        return timeline

    def _until_interrupted(self, chunks: Iterable["np.ndarray"]) -> Iterator["np.ndarray"]:
        """Ctrl-C is how a microphone is stopped. It ends the sound, so the last segment and the plot still come."""
        try:
            yield from chunks
        except KeyboardInterrupt:
            self.result.status = INTERRUPTED

    def _new_plot(self) -> "TimelinePlot":
        from asc_keras.runtime.timeline_plot import TimelinePlot

        if len(self._files) > 1:
            raise InputError(f"--plot shows one recording, not {len(self._files)}; give one file")
        return TimelinePlot(Path(self._arguments.plot), self._classifier.labels, printable(self._files[0].name))

    def _fail(self, problem: object) -> None:
        if self.result.status != INTERRUPTED:
            print_error(problem)
            self.result.status = BAD_INPUT


def _plotting(timeline: Iterable["Prediction"], plot: "TimelinePlot") -> Iterator["Prediction"]:
    for window in timeline:
        plot.add(window)
        yield window
    plot.save()

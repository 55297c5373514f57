"""`predict`: labels for recordings. A timeline is printed as it is made, so that its length costs no memory."""

import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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

    from asc_keras.runtime import Classifier, Prediction, Smoother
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
    Argument("--smoothing", type=float, metavar="SECONDS", help="how long a new label must hold to take over"),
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
    return _Job(classifier, arguments).result()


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


def _recordings(classifier: "Classifier", arguments: Namespace) -> list[Path]:
    if arguments.audio == [_STDIN]:
        return [Path(_STDIN)]
    files = classifier.recordings_in(expand_patterns(arguments.audio))
    if arguments.format == "audacity" and len(files) > 1:
        raise InputError(f"--format audacity holds one recording, not {len(files)}; give one file, or use raven or csv")
    return files


def _smoother(classifier: "Classifier", arguments: Namespace) -> "Smoother | None":
    """Return the smoother if any argument asks for segments."""
    if arguments.segments or arguments.smoothing is not None or arguments.format in _LABEL_TRACKS:
        return classifier.smoother(arguments.window, arguments.hop, arguments.smoothing)
    return None


class _Job:
    """One call of the command. Bad arguments are refused at once, and the work is done while the result is printed."""

    def __init__(self, classifier: "Classifier", arguments: Namespace) -> None:
        self._classifier = classifier
        self._arguments = arguments
        self._is_live = arguments.audio == [_STDIN]
        self._files = _recordings(classifier, arguments)
        self._smoother = _smoother(classifier, arguments)
        self._result = Result(None, [], must_finish=arguments.plot is not None, is_file=arguments.format is not None)
        self._is_waiting_for_sound = False
        self._seconds_read = 0.0  # Of all the recordings so far.
        self._seconds_before_file = 0.0  # Of those before the one that is being read.

    def result(self) -> Result:
        """Return the rows to print, each of which is computed when it is read."""
        answers = self._timeline_answers() if self._is_timeline else self._whole_answers()
        self._result.data = (tables.json_row(path, answer) for path, answer in answers)
        self._result.lines = self._lines(answers)
        return self._result

    @property
    def _is_timeline(self) -> bool:
        if self._is_live or self._smoother is not None:
            return True
        arguments = self._arguments
        return arguments.window is not None or arguments.hop is not None or arguments.plot is not None

    def _lines(self, answers: Iterator[tuple[Path, Any]]) -> Iterator[str]:
        card = self._classifier.card
        if self._arguments.format in _LABEL_TRACKS:
            from asc_keras.runtime.segments import tracks

            segments = (segment for _, segment in answers)
            if self._arguments.format == "audacity":
                return tracks.audacity_lines(segments)
            band_hz = card.front_end.band_hz or (0, card.front_end.sample_rate_hz / 2)
            if len(self._files) == 1:
                return tracks.raven_lines(segments, band_hz)
            rows = ((path, self._seconds_before_file, segment) for path, segment in answers)
            return tracks.raven_lines_of_files(rows, band_hz)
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
                windows = self._counting_seconds(timeline if plot is None else _plotting(timeline, plot))
                try:
                    for answer in windows if self._smoother is None else self._smoother.segments(windows):
                        yield path, answer
                except InputError as error:
                    self._fail(f"stdin: {error}" if self._is_live else error)

        return self._ended_by_ctrl_c(answers()) if self._is_live else answers()

    def _counting_seconds(self, timeline: Iterable["Prediction"]) -> Iterator["Prediction"]:
        self._seconds_before_file = self._seconds_read
        for window in timeline:
            self._seconds_read = self._seconds_before_file + (window.end or 0.0)
            yield window

    def _timeline(self, path: Path) -> Iterator["Prediction"]:
        window = self._arguments.window
        hop = self._arguments.hop if self._smoother is None else self._smoother.hop
        of_segments = self._smoother is not None
        if not self._is_live:
            return self._classifier.timeline(path, window, hop, split_at_silence=of_segments)
        sample_rate = self._arguments.sample_rate
        channels = 1 if self._arguments.channels is None else self._arguments.channels
        chunks = self._until_interrupted(asc_keras.audio.raw_chunks(sys.stdin.buffer, channels))  # type: ignore[arg-type]
        with error_context("stdin"):
            timeline = self._classifier.stream(chunks, sample_rate, window, hop, split_at_silence=of_segments)
        if self._smoother is not None:
            logger.info(f"listening; a segment is printed about {self._smoother.delay:.3g} s after it has ended")
        return timeline

    def _ended_by_ctrl_c(self, answers: Iterator[tables.Answer]) -> Iterator[tables.Answer]:
        """Ctrl-C is how a microphone is stopped. It ends the sound, so the last segment and the plot still come."""
        with _handling_ctrl_c(self._end_the_sound):
            yield from answers

    def _end_the_sound(self) -> None:
        """Let any computation finish, but break off a wait for stdin. A second Ctrl-C stops the command at once."""
        is_second = self._result.status == INTERRUPTED
        self._result.status = INTERRUPTED
        if self._is_waiting_for_sound or is_second:
            raise KeyboardInterrupt

    def _until_interrupted(self, chunks: Iterator["np.ndarray"]) -> Iterator["np.ndarray"]:
        while (chunk := self._next_chunk(chunks)) is not None:
            yield chunk

    def _next_chunk(self, chunks: Iterator["np.ndarray"]) -> "np.ndarray | None":
        """Wait for the next chunk. Return None at the end of the sound, and after Ctrl-C."""
        try:
            self._is_waiting_for_sound = True
            return None if self._result.status == INTERRUPTED else next(chunks, None)
        except KeyboardInterrupt:
            return None
        finally:
            self._is_waiting_for_sound = False

    def _new_plot(self) -> "TimelinePlot":
        from asc_keras.runtime.timeline_plot import TimelinePlot

        if len(self._files) > 1:
            raise InputError(f"--plot shows one recording, not {len(self._files)}; give one file")
        return TimelinePlot(Path(self._arguments.plot), self._classifier.labels, printable(self._files[0].name))

    def _fail(self, problem: object) -> None:
        if self._result.status != INTERRUPTED:
            print_error(problem)
            self._result.status = BAD_INPUT


@contextmanager
def _handling_ctrl_c(handler: Callable[[], None]) -> Iterator[None]:
    """Call `handler` on Ctrl-C, in place of raising `KeyboardInterrupt` wherever the program happens to be."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # Ctrl-C does not reach this code, or it is ignored, as in a shell's background job.
        return
    signal.signal(signal.SIGINT, lambda number, frame: handler())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _plotting(timeline: Iterable["Prediction"], plot: "TimelinePlot") -> Iterator["Prediction"]:
    for window in timeline:
        plot.add(window)
        yield window
    plot.save()

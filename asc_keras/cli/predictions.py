"""`asc-keras predict`. A timeline is printed as it is made, so that its length costs no memory."""

import json
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import asc_keras
from asc_keras.cli import output
from asc_keras.common.errors import InputError
from asc_keras.common.text import aligned, printable, width
from asc_keras.runtime import Classifier, Prediction

Row = tuple[Path, Prediction]

_NOT_SURE = "(not sure)"


def predict(arguments: Namespace) -> int:
    is_keras = Path(arguments.model).suffix == ".keras"
    model = asc_keras.SavedModel.open(arguments.model).classifier().network if is_keras else arguments.model
    classifier = Classifier(model, min_confidence=arguments.min_confidence)
    files = classifier.recordings_in(arguments.audio)
    is_timeline = any(each is not None for each in (arguments.window, arguments.hop, arguments.plot))
    results = _timelines(classifier, files, arguments) if is_timeline else classifier.predict_all(files)
    failures = 0

    def good_rows() -> Iterator[Row]:
        nonlocal failures
        for path, result in results:
            if isinstance(result, InputError):
                failures += 1
                output.complain(result)
            else:
                yield path, result

    if arguments.json:
        _print_json(good_rows())
    else:
        _print_table(good_rows(), files, classifier.labels)
    return 2 if failures else 0


def _timelines(
    classifier: Classifier, files: list[Path], arguments: Namespace
) -> Iterator[tuple[Path, Prediction | InputError]]:
    # Made here and not in the generator, so that bad arguments are refused before anything is printed.
    timelines = [(path, classifier.timeline(path, arguments.window, arguments.hop)) for path in files]
    plot = None
    if arguments.plot:
        from asc_keras.runtime.timeline_plot import TimelinePlot

        if len(files) > 1:
            raise InputError(f"--plot shows one recording, not {len(files)}; give one file")
        plot = TimelinePlot(Path(arguments.plot), classifier.labels, printable(files[0].name))

    def windows() -> Iterator[tuple[Path, Prediction | InputError]]:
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


def _print_json(rows: Iterable[Row]) -> None:
    print("[", end="")
    for number, (path, each) in enumerate(rows):
        span = {} if each.start is None else {"start": each.start, "end": each.end}
        row = {"file": str(path), **span, "label": each.label, "probabilities": each.probabilities}
        print(",\n" if number else "\n", json.dumps(row), end="")
    print("\n]")


def _print_table(rows: Iterable[Row], files: list[Path], labels: tuple[str, ...]) -> None:
    file_width = max(width(str(each)) for each in (*files, "file"))
    label_width = max(width(each) for each in (*labels, _NOT_SURE))

    def line(file: str, span: tuple[str, ...], label: str, probability: str) -> str:
        times = "".join(f"{each:>10}" for each in span)
        return f"{aligned(file, file_width)}{times}  {aligned(label, label_width)}  {probability:>11}"

    for number, (path, each) in enumerate(rows):
        span = () if each.start is None else (f"{each.start:.2f}", f"{each.end:.2f}")
        if not number:
            print(line("file", span and ("start", "end"), "label", "probability"))
        print(line(str(path), span, _NOT_SURE if each.label is None else each.label, f"{each.confidence:.3f}"))

"""Segments as the label files of Audacity and Raven, which `datasets.load` also reads."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from asc_keras.common.tables import csv_line
from asc_keras.runtime.segments.smoothing import Segment

_RAVEN_HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Annotation", "Confidence"),
)
_RAVEN_FILE_HEADER = ("Begin File", "Begin Path", "File Offset (s)")


def audacity_lines(segments: Iterable[Segment]) -> Iterator[str]:
    """Yield the lines of an Audacity label track, without their line breaks.

    Example:
        >>> [line.split() for line in audacity_lines([Segment(0, 2.5, "rain", 0.9)])]
        [['0.000000', '2.500000', 'rain']]
    """
    for segment in segments:
        yield f"{segment.start:.6f}\t{segment.end:.6f}\t{_in_one_cell(segment.label)}"


def raven_lines(segments: Iterable[Segment], band_hz: tuple[float, float]) -> Iterator[str]:
    """Yield the lines of a Raven selection table, without their line breaks.

    Args:
        segments: The selections.
        band_hz: Their lowest and highest frequency, such as the front end's `band_hz`.
    """
    yield csv_line(_RAVEN_HEADER, "\t")
    for number, segment in enumerate(segments, start=1):
        yield csv_line(_raven_cells(number, segment, band_hz), "\t")


def raven_lines_of_files(rows: Iterable[tuple[Path, float, Segment]], band_hz: tuple[float, float]) -> Iterator[str]:
    """Yield the lines of one selection table for several recordings, whose times run on as Raven counts them.

    Args:
        rows: Each selection's recording, the seconds of all the recordings before that one, and the selection.
        band_hz: As in `raven_lines`.
    """
    yield csv_line((*_RAVEN_HEADER, *_RAVEN_FILE_HEADER), "\t")
    for number, (path, seconds_before, segment) in enumerate(rows, start=1):
        place = _in_one_cell(path.name), _in_one_cell(str(path.absolute())), f"{segment.start:.6f}"
        yield csv_line((*_raven_cells(number, segment, band_hz, seconds_before), *place), "\t")


def _raven_cells(
    number: int, segment: Segment, band_hz: tuple[float, float], seconds_before: float = 0.0
) -> tuple[str | float, ...]:
    times = f"{seconds_before + segment.start:.6f}", f"{seconds_before + segment.end:.6f}"
    return number, "Spectrogram 1", 1, *times, *band_hz, _in_one_cell(segment.label), round(segment.confidence, 4)


def _in_one_cell(label: str) -> str:
    """Neither program has a way to quote a tab or a line break."""
    return " ".join(label.replace("\t", " ").splitlines())

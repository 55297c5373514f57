"""Giving each moment of a long recording at most one label."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter

import numpy as np
import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.messages import logger
from asc_keras.datasets.table import REVIEW_COLUMNS, counted, has_decision
from asc_keras.overlap import clip_names

Span = tuple[float, float]

# Shorter leftovers are the edges of labels that were drawn by hand.
_SHORTEST_REMAINDER_SECONDS = 0.1
_SHORTEST_GAP_SECONDS = 0.5


def with_one_label_each(clips: pd.DataFrame, unlabelled_class: str | None = None) -> pd.DataFrame:
    """Return the clips that have a length and one label, and name what is left out.

    Args:
        clips: A table of clips. A stretch without a label was marked but not named, and a whole file without one
            has an empty label track. The time of a dropped stretch is not used for any class.
        unlabelled_class: The class of the time that no row covers. Without it, that time is not used.
    """
    all_stretches = clips[clips.start.notna()]
    clips = clips[~has_decision(clips, "dropped")]
    is_point = clips.start == clips.end
    is_blank = (clips.label == "") & ~is_point
    _log_left_out(clips[is_point], "point label", "without a length")
    _log_left_out(clips[is_blank & clips.start.notna()], "selection", "without a label")
    labelled = _without_overlaps(clips[~is_point & ~is_blank].drop_duplicates(["filename", "start", "end", "label"]))

    with_empty_track = clips[clips.start.isna() & is_blank & ~clips.filename.duplicated(keep=False)]
    if unlabelled_class is None:
        _log_left_out(with_empty_track, "recording", "whose label track is empty")
    else:
        unlabelled = pd.concat([_gaps(all_stretches), with_empty_track])
        no_marks = {column: "" for column in REVIEW_COLUMNS if column in clips}
        labelled = pd.concat([labelled, unlabelled.assign(label=unlabelled_class, **no_marks)])
        labelled = labelled.sort_values(["filename", "start"], kind="stable")
    if labelled.empty:
        raise InputError("has no stretch with one label and a length; label some regions that do not overlap")
    return labelled.reset_index(drop=True)


def length_if_shorter(filename: str, seconds: float) -> float | None:
    """Return a recording's length if it is at most `seconds`. A file that cannot be read is left to extraction."""
    try:
        stated_seconds = audio.describe(filename).seconds
        if not stated_seconds or stated_seconds > seconds:
            return None
        length = _recording_seconds(filename)
    except InputError:
        return None
    return length if length <= seconds else None


def _recording_seconds(filename: str) -> float:
    """Return a recording's length. It is decoded only if its header gives none, or may give an estimate."""
    encoding = audio.describe(filename)
    if encoding.seconds and not encoding.codec.lower().startswith(("mp", "aac")):
        return encoding.seconds
    blocks = audio.stream(filename, encoding.sample_rate, max_hours=math.inf)
    return sum(len(block) for block in blocks) / encoding.sample_rate


def _log_left_out(clips: pd.DataFrame, noun: str, reason: str) -> None:
    if len(clips):
        logger.warning(f"left out {counted(clips, noun)} {reason}: {abbreviate(clip_names(clips))}")


def _without_overlaps(clips: pd.DataFrame) -> pd.DataFrame:
    """Cut the time that has two labels out of the stretches. Stretches of one label may overlap."""
    marks: dict[str, list[tuple[float, float, str]]] = {}
    stretches = clips.dropna(subset="start")
    for filename, start, end, label in stretches[["filename", "start", "end", "label"]].itertuples(index=False):
        marks.setdefault(filename, []).append((start, end, label))
    contested = {filename: _contested_spans(of_file) for filename, of_file in marks.items()}
    if not any(contested.values()):
        return clips

    rows: list[int] = []
    spans: list[Span] = []
    overlapping = []
    for row, (filename, start, end) in enumerate(clips[["filename", "start", "end"]].itertuples(index=False)):
        remainders = [(start, end)] if math.isnan(start) else _subtract((start, end), contested[filename])
        if remainders != [(start, end)]:
            overlapping.append(row)
            remainders = _at_least(_SHORTEST_REMAINDER_SECONDS, remainders)
        rows += [row] * len(remainders)
        spans += remainders
    kept = _with_spans(clips.iloc[rows], spans).drop_duplicates(["filename", "start", "end"])

    cut = clips.iloc[overlapping]
    names = [f"{name} ({label})" for name, label in zip(clip_names(cut), cut.label, strict=True)]
    seconds = sum(end - start for of_file in contested.values() for start, end in of_file)
    logger.warning(
        f"{len(names):,} stretches overlap one of another label; a clip has one label, so the {seconds:,.2f} s "
        f"that they share are left out: {abbreviate(names)}"
    )
    lost_classes = sorted(set(clips.label) - set(kept.label))
    if lost_classes:
        logger.warning(f"nothing is left of {abbreviate(lost_classes)}, which always overlaps another label")
    return kept


def _contested_spans(marks: list[tuple[float, float, str]]) -> list[Span]:
    """Return the spans, in order, in which two or more labels apply. Each mark is a start, an end and a label."""
    changes = [(start, 1, label) for start, _, label in marks] + [(end, -1, label) for _, end, label in marks]
    open_labels: Counter[str] = Counter()
    spans, previous_time = [], 0.0
    for time, change, label in sorted(changes):
        if len(open_labels) > 1 and time > previous_time:
            spans.append((previous_time, time))
        open_labels[label] += change
        if open_labels[label] == 0:
            del open_labels[label]
        previous_time = time
    return _merged(spans)


def _gaps(stretches: pd.DataFrame) -> pd.DataFrame:
    """Return the time that none of these stretches covers, as clips that are otherwise like their file's first."""
    rows, spans, skipped = [], [], []
    for filename, of_file in stretches.reset_index(drop=True).groupby("filename"):
        is_point = of_file.start == of_file.end
        points = sorted(of_file.start[is_point])
        covered = _merged(list(zip(of_file.start[~is_point], of_file.end[~is_point], strict=True)))
        for start, end in _subtract((0.0, _recording_seconds(str(filename))), covered):
            has_point = bisect_left(points, start) < bisect_right(points, end)  # Its sound may last any time.
            if has_point or end - start < _SHORTEST_GAP_SECONDS:
                skipped.append(f"{filename} from {start:g} to {end:g} s")
            else:
                rows.append(of_file.index[0])
                spans.append((start, end))
    if skipped:
        logger.info(
            f"left out {counted(skipped, 'gap')} under {_SHORTEST_GAP_SECONDS} s or with a point label: "
            f"{abbreviate(skipped)}"
        )
    return _with_spans(stretches.iloc[rows], spans)


def _with_spans(clips: pd.DataFrame, spans: list[Span]) -> pd.DataFrame:
    starts, ends = np.array(spans, float).reshape(-1, 2).T
    return clips.assign(start=starts, end=ends)


def _merged(spans: list[Span]) -> list[Span]:
    """Return the same time as spans that are in order and do not touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _subtract(span: Span, holes: list[Span]) -> list[Span]:
    """Return what remains of a span without the holes, which are in order and do not touch."""
    start, end = span
    first = bisect_right(holes, start, key=lambda hole: hole[1])
    last = bisect_left(holes, end, key=lambda hole: hole[0])
    remainders = []
    for hole_start, hole_end in holes[first:last]:
        if start < hole_start:
            remainders.append((start, hole_start))
        start = hole_end
    if start < end:
        remainders.append((start, end))
    return remainders


def _at_least(seconds: float, spans: list[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if end - start >= seconds]

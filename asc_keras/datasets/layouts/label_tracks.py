"""Long recordings, each with an Audacity label track or a Raven selection table."""

import math
from collections import Counter
from pathlib import Path

import pandas as pd

from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import read_text
from asc_keras.common.messages import logger
from asc_keras.datasets.layouts.class_folders import whole_recordings
from asc_keras.datasets.reading import audacity, raven
from asc_keras.datasets.reading.locating import folded
from asc_keras.datasets.reading.source import Source
from asc_keras.datasets.reading.stretches import length_if_shorter
from asc_keras.datasets.reading.text_tables import peek
from asc_keras.datasets.reading.track_names import RecordingFinder
from asc_keras.datasets.table import COLUMNS, clip_table, counted
from asc_keras.overlap import clip_names

_TRACK_SUFFIXES = (".txt", ".tsv", ".csv", ".ann")


def matches(source: Source) -> bool:
    """Return whether the source is a track, or a folder whose recordings are labelled by tracks."""
    if not source.is_folder:
        return _is_track(source.path)
    tracks = [path for path in source.other_files if _is_track(path)]
    if not tracks or not source.recordings:
        return False
    if _are_notes_in_class_folders(tracks, source):
        logger.warning(
            f"the folders are taken as the classes, and not {counted(tracks, 'label track')} among them: "
            f"{abbreviate(map(source.relative, tracks))}; to use tracks, give only the recordings that have one"
        )
        return False
    return True


def read(source: Source) -> pd.DataFrame:
    """Return the stretches of every track.

    Rows without a label tell `load` what else was annotated: points, stretches without text, and whole recordings
    whose track is empty.
    """
    source.require_recordings()
    finder = RecordingFinder(source.recordings)
    tracks = [source.path]
    if source.is_folder:
        tracks = [path for path in source.other_files if _is_track(path) or _is_empty_track(path, finder)]
    stretches = pd.concat([_read_track(path, finder) for path in tracks])

    is_lost = stretches.filename == ""
    lost_names = stretches.wanted[is_lost].unique()
    if is_lost.all():
        raise InputError(
            f"{source.path}: found no recording for {abbreviate(lost_names)}; name each track after its recording, "
            "as walk.txt for walk.wav"
        )
    if is_lost.any():
        logger.warning(f"left out {counted(stretches[is_lost], 'label')} without a recording: {abbreviate(lost_names)}")

    recordings = whole_recordings(source)
    stretches = stretches.loc[~is_lost, ["filename", "start", "end", "label"]]
    clips = recordings.drop(columns=["start", "end", "label"]).merge(stretches, on="filename")[COLUMNS]
    if source.is_folder:
        clips = _with_untracked_recordings(clips, recordings, source)
        source.log_unused(set(tracks))
        folders = sorted(set(recordings.label) - set(clips.label) - {""})
        if len(folders) > 1:
            logger.info(
                f"the labels come from {counted(tracks, 'label track')}, and not from the folders "
                f"{abbreviate(folders)}; to use those as the classes, move the tracks away"
            )
    return clips.sort_values(["filename", "start", "end"], ignore_index=True)


def are_selection_tables(source: Source) -> bool:
    """Return whether all the tracks of a source that `matches` are Raven's."""
    tracks = filter(_is_track, source.other_files) if source.is_folder else [source.path]
    return all(raven.is_table(peek(path)) for path in tracks)


def _are_notes_in_class_folders(tracks: list[Path], source: Source) -> bool:
    """Return whether the recordings lie in class folders of which one has no tracks, and none has many."""
    recordings_by_class = Counter(folded(label) for label in whole_recordings(source).label)
    if len(recordings_by_class) < 2 or "" in recordings_by_class:
        return False
    tracks_by_folder = Counter(folded(step) for path in tracks for step in source.relative(path).split("/")[:-1])
    shares = [tracks_by_folder[label] / count for label, count in recordings_by_class.items()]
    return min(shares) == 0 and max(shares) <= 0.5 and len(tracks) < len(source.recordings) / 2


def _is_track(path: Path) -> bool:
    if path.suffix.lower() not in _TRACK_SUFFIXES:
        return False
    start = peek(path)
    return raven.is_table(start) or ("filename" not in start.lower() and audacity.is_track(start))


def _is_empty_track(path: Path, finder: RecordingFinder) -> bool:
    return path.suffix.lower() == ".txt" and path.stat().st_size == 0 and bool(finder.named_like(path))


def _read_track(path: Path, finder: RecordingFinder) -> pd.DataFrame:
    """Return a track's rows. Where the recording is not found, `filename` is "" and `wanted` names it."""
    text = read_text(path)
    with error_context(path):
        namesakes = finder.named_like(path)
        if raven.is_table(text):
            rows = raven.parse_selections(text, first_stem=namesakes[0].stem if namesakes else None)
        else:
            rows = audacity.parse_track(text)
        if rows.empty:
            rows = clip_table({"start": [math.nan]})
        parts = []
        for stated_name, of_one_file in rows.groupby("filename"):
            found = finder.stated(str(stated_name), path) if stated_name else namesakes
            if not found:
                parts.append(of_one_file.assign(filename="", wanted=stated_name or path.name))
            for recording in map(str, found):
                part = of_one_file.assign(filename=recording, wanted="")
                parts.append(_cut_at_end_of_file(part, recording) if stated_name else part)
    return pd.concat(parts)


def _cut_at_end_of_file(selections: pd.DataFrame, filename: str) -> pd.DataFrame:
    """Shorten the selections that run on into the next of the files that Raven opened together."""
    length = length_if_shorter(filename, selections.end.max())
    if length is None:
        return selections
    runs_on = (selections.start < length) & (selections.end > length)
    if runs_on.any():
        names = abbreviate(clip_names(selections[runs_on]))
        logger.warning(f"cut {counted(selections[runs_on], 'selection')} at the end of the file: {names}")
    return selections.assign(end=selections.end.mask(runs_on, length))


def _with_untracked_recordings(clips: pd.DataFrame, recordings: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Add the recordings that have no track but lie in the folder of a class of the tracks, and name the others."""
    untracked = recordings[~recordings.filename.isin(clips.filename)]
    in_class_folder = untracked.label.isin(set(clips.label) - {""})
    unused = [source.relative(name) for name in untracked.filename[~in_class_folder]]
    if unused:
        logger.warning(f"left out {counted(unused, 'recording')} without labels: {abbreviate(unused)}")
    return pd.concat([clips, untracked[in_class_folder]])

"""Long recordings, each with an Audacity label track or a Raven selection table."""

import math
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.files import read_text
from asc_keras.common.messages import logger
from asc_keras.datasets.layouts.class_folders import whole_recordings
from asc_keras.datasets.reading import audacity, raven
from asc_keras.datasets.reading.locating import folded
from asc_keras.datasets.reading.source import Source
from asc_keras.datasets.reading.text_tables import peek
from asc_keras.datasets.stretches import length_if_shorter
from asc_keras.datasets.table import COLUMNS, clip_names, clip_table, counted

_TRACK_SUFFIXES = (".txt", ".tsv", ".csv", ".ann")
# What follows the recording's name in a track's, as in `walk.Table.1.selections.txt` or `walk_labels.txt`.
_TRACK_ENDING = re.compile(r"(\.[a-z].*|[ _-]+(labels?|label.?track|annotations?|selections?)[ _-]?\d*)?")
_AUDACITYS_OWN_NAME = re.compile(r"(labels?|label track) ?\d*")


def matches(source: Source) -> bool:
    """Return whether the source is a track, or a folder whose recordings are labelled by tracks."""
    if not source.is_folder:
        return _is_track(source.path)
    tracks = [path for path in source.other_files if _is_track(path)]
    if not tracks or not source.recordings:
        return False
    # A few tracks among class folders are somebody's notes, and the folders still give the labels.
    classes = set(whole_recordings(source).label)
    folders_with_tracks = {folded(step) for path in tracks for step in path.relative_to(source.folder).parts[:-1]}
    has_class_without_tracks = any(folded(label) not in folders_with_tracks for label in classes)
    are_few = len(tracks) < len(source.recordings) / 2
    if are_few and has_class_without_tracks and len(classes) > 1 and "" not in classes:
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
    finder = _RecordingFinder(source.recordings)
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
    return clips.sort_values(["filename", "start", "end"], ignore_index=True)


def _is_track(path: Path) -> bool:
    if path.suffix.lower() not in _TRACK_SUFFIXES:
        return False
    start = peek(path)
    return raven.is_table(start) or ("filename" not in start.lower() and audacity.is_track(start))


def _is_empty_track(path: Path, finder: "_RecordingFinder") -> bool:
    return path.suffix.lower() == ".txt" and path.stat().st_size == 0 and bool(finder.named_like(path))


def _read_track(path: Path, finder: "_RecordingFinder") -> pd.DataFrame:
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
            for recording in found or [""]:
                part = of_one_file.assign(filename=str(recording), wanted=stated_name or path.name)
                parts.append(_cut_at_end_of_file(part, str(recording)) if stated_name and recording else part)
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


class _RecordingFinder:
    """Finds the recordings that a track is about. There are several only where one was saved in several formats."""

    def __init__(self, recordings: list[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_folder: dict[Path, list[Path]] = defaultdict(list)
        for path in recordings:
            self._by_stem[folded(path.stem)].append(path)
            self._by_name[folded(path.name)].append(path)
            self._by_folder[path.parent].append(path)

    def named_like(self, track: Path) -> list[Path]:
        """Return the recordings whose name the track's name starts with."""
        name = folded(track.stem)
        for length in range(len(name), 0, -1):
            candidates = self._by_name.get(name[:length]) or self._by_stem.get(name[:length])
            if candidates and _TRACK_ENDING.fullmatch(name[length:]):
                return self._nearest(candidates, track)
        neighbours = self._by_folder.get(track.parent, [])
        if len(neighbours) == 1 and _AUDACITYS_OWN_NAME.fullmatch(name):
            return neighbours
        return []

    def stated(self, name: str, track: Path) -> list[Path]:
        """Return the recording that a selection table names, perhaps by its path on another computer."""
        steps = [folded(step) for step in re.split(r"[\\/]", name)]
        candidates = self._by_name.get(steps[-1]) or self._by_stem.get(steps[-1].rpartition(".")[0], [])
        for depth in range(2, len(steps) + 1):
            folders = steps[-depth:-1]
            alike = [path for path in candidates if [folded(step) for step in path.parts[-depth:-1]] == folders]
            candidates = alike or candidates
        return self._nearest(candidates, track)

    def _nearest(self, candidates: list[Path], track: Path) -> list[Path]:
        """Return the candidates beside the track, or else the nearest, as in `audio/` beside `labels/`."""
        for folder in track.parents:
            beside = [path for path in candidates if path.parent == folder]
            below = beside or [path for path in candidates if path.is_relative_to(folder)]
            if len({path.parent for path in below}) > 1:
                raise InputError(f"could be about {' or '.join(map(str, below[:2]))}; put it beside its recording")
            # A track among other recordings has lost its own, and must not label a namesake from another outing.
            if below or (folder in self._by_folder and folder == track.parent):
                return below
        return []

"""Finding the recording that a label track is about."""

import re
from collections import defaultdict
from pathlib import Path

from asc_keras.common.errors import InputError
from asc_keras.datasets.reading.locating import folded

# What follows the recording's name in a track's, as in `walk.Table.1.selections.txt` or `walk_labels.txt`.
_TRACK_ENDING = re.compile(r"(\.[a-z].*|[ _-]+(labels?|label.?track|annotations?|selections?)[ _-]?\d*)?")
_AUDACITYS_OWN_NAME = re.compile(r"(labels?|label track) ?\d*")

ByFolder = dict[Path, list[Path]]


class RecordingFinder:
    """Looks recordings up by name. An answer has several only where one recording was saved in several formats."""

    def __init__(self, recordings: list[Path]) -> None:
        self._by_folder: ByFolder = defaultdict(list)
        self._by_name: dict[str, ByFolder] = defaultdict(dict)  # With and without the suffix.
        for path in recordings:
            self._by_folder[path.parent].append(path)
            for name in {folded(path.name), folded(path.stem)}:
                self._by_name[name].setdefault(path.parent, []).append(path)

    def named_like(self, track: Path) -> list[Path]:
        """Return the recordings whose name the track's name starts with."""
        name = folded(track.stem)
        for length in range(len(name), 0, -1):
            if name[:length] in self._by_name and _TRACK_ENDING.fullmatch(name[length:]):
                namesakes = self._by_name[name[:length]]
                # A track among other recordings has lost its own, and must not label one of another outing.
                if track.parent in self._by_folder:
                    return namesakes.get(track.parent, [])
                return _nearest(namesakes, track)
        neighbours = self._by_folder.get(track.parent, [])
        if len(neighbours) == 1 and _AUDACITYS_OWN_NAME.fullmatch(name):
            return neighbours
        return []

    def stated(self, stated_path: str, track: Path) -> list[Path]:
        """Return the recordings that a selection table names, perhaps by a path on another computer."""
        *folders, name = [folded(step) for step in re.split(r"[\\/]", stated_path)]
        namesakes = self._by_name.get(name) or self._by_name.get(name.rpartition(".")[0], {})
        for depth in range(1, len(folders) + 1):
            alike = {
                folder: paths
                for folder, paths in namesakes.items()
                if [folded(step) for step in folder.parts[-depth:]] == folders[-depth:]
            }
            namesakes = alike or namesakes
        return _nearest(namesakes, track)


def _nearest(namesakes: ByFolder, track: Path) -> list[Path]:
    """Return the recordings beside the track, or else the nearest, as in `audio/` beside `labels/`."""
    for ancestor in track.parents:
        if ancestor in namesakes:
            return namesakes[ancestor]
        below = [paths for folder, paths in namesakes.items() if folder.is_relative_to(ancestor)]
        if len(below) > 1:
            raise InputError(f"could be about {below[0][0]} or {below[1][0]}; put it beside its recording")
        if below:
            return below[0]
    return []

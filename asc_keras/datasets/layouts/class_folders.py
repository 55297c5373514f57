"""A folder for each class: `<label>/...`, perhaps with a level of sides or folds above or below it."""

import unicodedata

import pandas as pd

from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.datasets.reading.folder_levels import check_tops_are_classes, read_levels
from asc_keras.datasets.reading.source import Source
from asc_keras.datasets.table import clip_table


def matches(source: Source) -> bool:
    """Return whether the source is a folder."""
    return source.is_folder


def read(source: Source) -> pd.DataFrame:
    """Return each recording as a clip of the class whose folder it lies in."""
    source.require_recordings()
    clips = whole_recordings(source)
    with error_context(source.folder):
        loose = [source.relative(name) for name in clips.filename[clips.label == ""]]
        if loose:
            raise InputError(
                f"no class folder holds {abbreviate(loose)}; put each class's recordings in a folder named after it, "
                "give a list file, or add label tracks as Audacity or Raven saves them"
            )
        places = read_levels(set(_folder_steps(source)))
        check_tops_are_classes([place.steps for place in places.values()])
    source.log_unused()
    return clips


def whole_recordings(source: Source) -> pd.DataFrame:
    """Return a row for each recording, with the side, fold and label that its folders give, or ""."""
    folders = _folder_steps(source)
    place_of = read_levels(set(folders))
    places = [place_of[steps] for steps in folders]
    class_folders = [place.steps[0] if place.steps else "" for place in places]
    return clip_table(
        {
            "filename": [str(path) for path in source.recordings],
            "label": [unicodedata.normalize("NFC", name).strip() for name in class_folders],
            "split": [place.side for place in places],
            "fold": [place.fold for place in places],
        }
    )


def _folder_steps(source: Source) -> list[tuple[str, ...]]:
    """Return the folders between the source and each recording."""
    depth = len(source.folder.parts)
    return [path.parts[depth:-1] for path in source.recordings]

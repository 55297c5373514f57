"""Writing the page on which clips are played and labelled, with its pictures and sounds."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import xxhash

from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike, atomic_write, write_text
from asc_keras.common.parallel import map_on_all_cores, results_or_raise
from asc_keras.datasets.editable import EditableList
from asc_keras.evaluation.pages import linked_sounds, render_page, spectrogram_jpeg
from asc_keras.features.windows import Frames
from asc_keras.review.findings import PROBLEM_TITLES, Finding
from asc_keras.store import ClipSet

# It is hidden so that its sounds are never taken for recordings, even if the page lies among those.
_MEDIA_FOLDER = ".review-media"
_MARKER = b'<meta name="generator" content="asc-keras review">'
_OWN_MEDIA = re.compile(r"[0-9a-f]{32}\.(jpg|mp3)")


class Page:
    """The page of one review. Making it checks the arguments, so that no work is done in vain, and writes nothing.

    Args:
        data: What is reviewed. The browser keeps the decisions under its path.
        out: The page's folder.
        top: How many clips are asked for.

    Attributes:
        path: The HTML file.
    """

    def __init__(self, data: PathLike, out: PathLike, top: int) -> None:
        if top < 1:
            raise InputError(f"{argument('top')} is {top}; use 1 or more")
        self._data = Path(data).expanduser().resolve()
        self._folder = Path(out).expanduser()
        nearest = next(path for path in (self._folder, *self._folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest}: is not a folder that can be written to; choose another {argument('out')}")
        self._media = self._folder / _MEDIA_FOLDER
        self.path = self._folder / "review.html"
        if self.path.exists() and not (self.path.is_file() and _MARKER in self.path.read_bytes()):
            raise InputError(f"{self.path}: is not a page of an earlier review; choose another {argument('out')}")

    def write(
        self,
        editable: EditableList,
        clips: ClipSet,
        findings: Sequence[Finding],
        *,
        labels: Sequence[str],
        summary: Sequence[str],
    ) -> None:
        """Write the page, and remove the pictures and sounds that only an earlier one needed.

        Args:
            editable: All the rows of the list that the page saves.
            clips: The clips to show, in order. Their index gives their rows in `editable`.
            findings: One for each of `clips`.
            labels: The classes to choose from.
            summary: The sentences at the top.
        """
        pictures = results_or_raise(map_on_all_cores("drawing", self._write_picture, clips.features))
        sounds = linked_sounds(clips.table, self._folder, self._media)
        names = _short_names([finding.file for finding in findings])
        cards = [
            {
                **{key: value for key, value in asdict(finding).items() if key not in ("file", "label")},
                "row": row,
                "name": name,
                "picture": f"{_MEDIA_FOLDER}/{picture}",
                "sound": None if sound is None else asdict(sound),
            }
            for row, finding, name, picture, sound in zip(
                clips.table.index.tolist(), findings, names, pictures, sounds, strict=True
            )
        ]
        text = editable.as_text()
        review = {
            "id": xxhash.xxh3_64_hexdigest(os.fsencode(self._data)),
            "columns": list(text.columns),
            "rows": text.to_numpy().tolist(),
            "cards": cards,
            "labels": list(labels),
            "problems": list(PROBLEM_TITLES.items()),
        }
        html = render_page(
            __package__,
            "review.html",
            title=f"Review of {self._data.name}",
            scripts=["decisions.js", "review.js"],
            summary=summary,
            review=review,
        )
        write_text(self.path, html)
        self._remove_media_except({*pictures, *(sound.urls[0].rpartition("/")[2] for sound in sounds if sound)})

    def _write_picture(self, frames: Frames) -> str:
        content = spectrogram_jpeg(frames)
        path = self._media / f"{xxhash.xxh3_128_hexdigest(content)}.jpg"
        with atomic_write(path, durable=False) as temporary:
            temporary.write_bytes(content)
        return path.name

    def _remove_media_except(self, names: set[str]) -> None:
        for path in self._media.iterdir():
            if _OWN_MEDIA.fullmatch(path.name) and path.name not in names:
                path.unlink()


def _short_names(filenames: list[str]) -> list[str]:
    """Return the paths without the folders that all of them share."""
    shared = os.path.commonprefix(filenames).rfind(os.sep) + 1  # noqa: RUF071, since they may lie on several drives.
    return [filename[shared:] for filename in filenames]

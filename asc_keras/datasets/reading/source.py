"""The file or folder that was given as data, and what is in it."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.messages import logger
from asc_keras.datasets.table import counted

# The kinds of files that hold features computed elsewhere, and how to train on each.
ARRAY_REMEDIES = {
    ".npy": "train on them with `asc-keras run from_arrays --data PATH --set features.hop_seconds=SECONDS`",
    ".npz": "if they are OpenL3 embeddings, set features.name to openl3_npz",
}

_RUN_RECORD = "run.json"
_RUN_ARRAYS = ("checkpoint.npz", "learnt.npz")
_DOCUMENT_SUFFIXES = (
    ".csv .db .docx .html .ini .jpeg .jpg .json .md .npy .npz .pdf .pk .pkf .png .reapeaks .sfk .tsv .txt .xlsx .xml"
).split()


class Source:
    """A path that was given as data. Its folder is searched on first use, and only once.

    Args:
        path: A file or folder that exists.
        suffix: The suffix of the files of precomputed features that stand in for recordings, if any do.
    """

    def __init__(self, path: Path, suffix: str | None = None) -> None:
        self.path = path.absolute()
        self.suffix = suffix
        self.is_folder = path.is_dir()
        self.folder = self.path if self.is_folder else self.path.parent

    @cached_property
    def recordings(self) -> list[Path]:
        """The recordings under the folder, sorted."""
        if self.suffix is None:
            return audio.recordings_among(self._files)[0]
        arrays = [path for path in self._files if path.suffix.lower() == self.suffix]
        return [path for path in arrays if not (path.name in _RUN_ARRAYS and path.parent in self._runs)]

    @cached_property
    def other_files(self) -> list[Path]:
        """The files that are neither recordings nor part of a run that was saved among them."""
        recordings = set(self.recordings)
        others = [path for path in self._files if path not in recordings]
        return [path for path in others if self._runs.isdisjoint(path.parents)]

    def relative(self, path: Path | str) -> str:
        """Return a path as a message shows it."""
        return Path(path).relative_to(self.folder).as_posix()

    def require_recordings(self) -> None:
        """Refuse a folder without recordings, and say what to do with the files that it has."""
        if self.recordings:
            return
        if self.suffix:
            raise InputError(f"{self.folder}: holds no {self.suffix} files; give the folder of those features")
        suffixes = {path.suffix.lower() for path in self.other_files}
        for suffix, remedy in ARRAY_REMEDIES.items():
            if suffix in suffixes:
                raise InputError(f"{self.folder}: holds {suffix} files and no recordings; {remedy}")
        raise InputError(f"{self.folder}: holds no recordings; give class folders, a list file or a data set's folder")

    def log_unused(self, used: Collection[Path] = ()) -> None:
        """Count and name the files that are not recordings, except those in `used`, and the folders without any."""
        documents, unknown = [], []
        for path in self.other_files:
            if path in used:
                continue
            if path.suffix.lower() in _DOCUMENT_SUFFIXES or path.suffix.lower() in audio.SUFFIXES:
                documents.append(self.relative(path))
            else:
                unknown.append(self.relative(path))
        kind = f"{self.suffix} files" if self.suffix else "recordings"
        if documents:
            logger.info(f"passing over {counted(documents, 'file')} other than {kind}: {abbreviate(documents)}")
        if unknown:
            logger.warning(
                f"passing over {counted(unknown, 'file')} that cannot be read as {kind}: {abbreviate(unknown)}"
            )

        in_use = {path.parent for path in [*self.recordings, *used]} | self._runs
        used_folders = {self.relative(folder).split("/")[0] for folder in in_use}
        folders = [path.name for path in self.folder.iterdir() if path.is_dir() and audio.is_visible(path.name)]
        empty = sorted(set(folders) - used_folders)
        if empty:
            logger.warning(f"passing over {counted(empty, 'folder')} without {kind}: {abbreviate(empty)}")

    @cached_property
    def _files(self) -> list[Path]:
        return audio.all_files(self.folder)

    @cached_property
    def _runs(self) -> set[Path]:
        return {path.parent for path in self._files if path.name == _RUN_RECORD}

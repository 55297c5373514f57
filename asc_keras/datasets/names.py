"""What the names of files and folders say about which clips belong together."""

import os
import re
import unicodedata

import pandas as pd

_ESC = re.compile(r"(?P<fold>[1-5])-(?P<group>\d+)-[A-Z](?:-\d+)?")
_TAU = re.compile(r"[a-z_]+-(?P<group>[a-z]+-\d+)-\d+(?:-\d)?-(?P<device>[a-d]|s\d+)")
_PIECE = re.compile(r"(?<=.)[\s._(-]+(?:part|pt|piece|seg|segment|chunk)[\s._-]*\d+(?:\s*of\s*\d+)?\)?$", re.IGNORECASE)


def with_known_names(clips: pd.DataFrame) -> pd.DataFrame:
    """Fill in the groups that the data does not state, and the folds or devices of ESC's or TAU's names."""
    if (clips.group != "").all():
        return clips
    clips = clips.copy()
    paths = [os.path.splitext(name)[0] for name in clips.filename.tolist()]  # noqa: PTH122  (pathlib is slow)
    for pattern in (_ESC, _TAU):
        if all(matches := [pattern.fullmatch(path.rpartition(os.sep)[2]) for path in paths]):
            for column in pattern.groupindex:
                if (clips[column] == "").all():
                    clips[column] = [match[column] for match in matches if match]
    root = len(os.path.dirname(os.path.commonprefix(paths)))  # noqa: PTH120, RUF071
    found = pd.Series([_recording(path, root, label) for path, label in zip(paths, clips.label.tolist(), strict=True)])
    unstated = (clips.group == "").to_numpy() & found.duplicated(keep=False).to_numpy()
    clips.loc[unstated, "group"] = found[unstated].to_numpy()
    return clips


def _recording(path: str, root: int, label: str) -> str:
    """The subfolder of its class that a file is in, or else its name without suffix and piece number."""
    *folders, name = unicodedata.normalize("NFC", path[root + 1 :]).split(os.sep)  # noqa: PTH206
    if label in folders[:-1]:
        return "/".join(folders[: folders.index(label) + 2])
    return "/".join([*folders, _PIECE.sub("", name)])

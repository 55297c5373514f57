"""What the file names of public data sets say about a clip. Each name is read for itself."""

import os
import re

import numpy as np
import pandas as pd

TAU_CITIES = "amsterdam barcelona helsinki lisbon london lyon madrid milan paris prague stockholm vienna".split()

_URBANSOUND_CLASSES = (
    "air_conditioner car_horn children_playing dog_bark drilling engine_idling gun_shot jackhammer siren street_music"
).split()

# A copy's name may go on after a space or another mark, as in `1-100032-A (2).ogg`.
_END = r"(?![^\W_])"
_URBANSOUND = re.compile(rf"(?P<group>\d+)-(?P<class>\d)-\d+-\d+{_END}")
_PATTERNS = (
    re.compile(rf"[a-z_]+-(?P<group>[a-z]+-\d+)-\d+(?:-\d)?-(?P<device>[a-d]|s\d+){_END}"),  # TAU
    re.compile(rf"[a-z_]+-(?P<group>(?:{'|'.join(TAU_CITIES)})-\d+)-\d+{_END}"),  # TAU, from its only device
    re.compile(rf"(?P<group>[ab]\d{{3}})_\d+_\d+{_END}"),  # TUT
    re.compile(rf"(?P<fold>[1-5])-(?P<group>\d+)-[A-Z]{_END}"),  # ESC
)


def with_known_names(clips: pd.DataFrame) -> pd.DataFrame:
    """Fill in the groups, devices and folds that the data does not state, from names such as ESC's or TAU's."""
    may_have_escs_folds = not any(clips.split.tolist()) and not any(clips.published.tolist())
    if all(clips.group.tolist()) and not may_have_escs_folds:
        return clips
    names = [filename.rpartition(os.sep)[2] for filename in clips.filename.tolist()]
    facts = [_read_name(name, label) for name, label in zip(names, clips.label.tolist(), strict=True)]
    clips = clips.copy()
    for column in ("group", "device"):
        stated = clips[column].tolist()
        clips[column] = [value or fact.get(column, "") for value, fact in zip(stated, facts, strict=True)]
    escs_folds = [fact.get("fold", "") for fact in facts]
    if not any(escs_folds):
        return clips

    is_esc = np.array(escs_folds) != ""
    # A few of ESC's clips among a user's own must not stop folds from being drawn for all.
    if (clips.fold == "").all() and is_esc.mean() >= 0.5:
        clips["fold"] = escs_folds
    if may_have_escs_folds and (clips.fold == escs_folds)[is_esc].all():
        clips.loc[is_esc, "published"] = "ESC"
    return clips


def _read_name(name: str, label: str) -> dict[str, str]:
    """Return the `group`, `device` and `fold` that a file's name gives, as far as it does."""
    for pattern in _PATTERNS:
        if match := pattern.match(name):
            return match.groupdict()
    # Four numbers could also be a date and an hour, so the label must agree with the number of the class.
    match = _URBANSOUND.match(name)
    if match and _URBANSOUND_CLASSES[int(match["class"])] == label.lower().replace(" ", "_"):
        return {"group": match["group"]}
    return {}

"""The one definition of "the same recording"."""

from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from asc_keras.overlap.graph import connected_groups
from asc_keras.overlap.known_clips import KnownClips, array_suffix, clip_names
from asc_keras.overlap.sounds import NO_GROUP, sounds_of, sounds_of_table

_NONE = NO_GROUP
# Their publishers part no place or recording, so a group in two folds comes from two different divisions.
_SETS_WITH_WHOLE_GROUPS = ("TAU", "TUT")


def overlaps(
    clips: KnownClips, others: KnownClips | None = None, *, across_published_folds: bool = False
) -> pd.DataFrame:
    """Return pairs of clips that are the same recording, and why.

    Not every pair is listed, since a group of a thousand clips has half a million. Each clip that is tied to
    one of `others` is in at least one pair. Without `others`, the pairs connect all clips that belong together.

    Args:
        clips: The clips to look for.
        others: The clips to look among. Without them, `clips` are compared with each other.
        across_published_folds: Also tie two rows of one published set that its publisher put in different folds.
            Files of one name, and the clips of one of TAU's or TUT's groups, are tied in any case.

    Returns:
        A table with the columns `clip` and `other`, which are row positions, and `reason`. That is the first
        to hold of "same file", "group", "same content", "same features", "same name" and "sound".
        "same name" ties a file of arrays to the recording of its class that it is named after.
        "sound" also ties two cuts that share nothing but are joined by a third.

    Example:
        >>> table = pd.DataFrame({"filename": ["a.wav", "b.wav", "c.wav"], "group": ["park", "tram", "park"]})
        >>> overlaps(KnownClips(table)).to_dict("records")
        [{'clip': 2, 'other': 0, 'reason': 'group'}]
    """
    both = clips if others is None else KnownClips.concat([clips, others])
    first_other = None if others is None else len(clips)
    return _ties(both.table, sounds_of(both.fingerprints), first_other, across_published_folds=across_published_folds)


def leakage_groups(clips: KnownClips, *, across_published_folds: bool = False) -> np.ndarray:
    """Return an int for each clip, shared by clips that `overlaps` ties directly or through other clips.

    The groups are numbered from 0 in the order of their first clips. The arguments are those of `overlaps`.
    """
    ties = overlaps(clips, across_published_folds=across_published_folds)
    return connected_groups(len(clips), ties[["clip", "other"]])


def leakage_groups_of_table(table: pd.DataFrame, *, match_sound: bool) -> np.ndarray:
    """Return `leakage_groups` of `KnownClips.of(table)`. The next time, a large table's fingerprints are not read."""
    clips = KnownClips.of(table, match_sound=False)
    sounds = sounds_of_table(clips.table) if match_sound else sounds_of(clips.fingerprints)
    return connected_groups(len(clips), _ties(clips.table, sounds)[["clip", "other"]])


def groups_of(clips: pd.DataFrame) -> np.ndarray:
    """Return each clip's leakage group: the one that splitting gave it, or else one that is found without listening."""
    if "leakage_group" in clips:
        return clips.leakage_group.to_numpy()
    return leakage_groups(KnownClips(clips))


def copy_groups(clips: KnownClips) -> np.ndarray:
    """Return an int for each clip, shared by copies and overlapping cuts of one sound.

    Unlike in `leakage_groups`, a group or a file ties nothing. Those may well hold several classes, and one sound
    may not.
    """
    table = clips.table
    is_whole_file = table["start"].isna() & table["end"].isna()
    sounds = table.assign(filename=clip_names(table), group="", audio_hash=table.audio_hash.where(is_whole_file, ""))
    return leakage_groups(KnownClips(sounds, clips.fingerprints), across_published_folds=True)


def is_tied(clips: KnownClips, others: KnownClips) -> np.ndarray:
    """Return a bool for each of `clips`: whether it shares a leakage group with one of `others`.

    Unlike `overlaps`, this also finds a new clip whose group holds a moved copy of one of `others`.
    """
    groups = leakage_groups(KnownClips.concat([clips, others]))
    return np.isin(groups[: len(clips)], groups[len(clips) :])


def is_among(clips: pd.DataFrame, others: pd.DataFrame | KnownClips, *, match_sound: bool) -> np.ndarray:
    """Return `is_tied` for a table of clips, taking fingerprints only where they can decide anything.

    Sound does not tie the folds of a published set, so clips that all come from one are not listened to.

    Args:
        clips: The clips to look for.
        others: The clips to look among, which may have their fingerprints already.
        match_sound: Whether sound may tie clips at all.
    """
    other_table = others.table if isinstance(others, KnownClips) else others
    match_sound = match_sound and not _are_of_one_published_set(clips, other_table)
    if not isinstance(others, KnownClips):
        others = KnownClips.of(others, match_sound=match_sound)
    return is_tied(KnownClips.of(clips, match_sound=match_sound), others)


def _are_of_one_published_set(clips: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Return whether every row of two tables has its fold or side from the same publisher."""
    if "published" not in clips or "published" not in others:
        return False
    publishers = {*clips.published, *others.published}
    return len(publishers) == 1 and publishers != {""}


def _ties(
    table: pd.DataFrame, sounds: np.ndarray, first_other: int | None = None, *, across_published_folds: bool = False
) -> pd.DataFrame:
    """Return `overlaps` of the rows before `first_other` with the rest, or without it, of all rows with each other."""
    rows = _rows(table, across_published_folds=across_published_folds)
    found = []
    for reason, keys in _keys(table, sounds, has_several_forms=rows.form.nunique() > 1).items():
        keyed = rows.assign(key=keys)
        if reason == "group":
            keyed.loc[table.published.isin(_SETS_WITH_WHOLE_GROUPS).to_numpy(), ["published", "fold"]] = _NONE
        keyed = keyed[(keyed.key != _NONE) & keyed.key.duplicated(keep=False)]
        if first_other is None:
            pairs = _pairs(keyed, keyed)
        else:
            pairs = _pairs(keyed[keyed.position < first_other], keyed[keyed.position >= first_other])
        if reason == "same name":
            pairs = pairs[pairs.form != pairs.form_other]
        found.append(pd.DataFrame({"clip": pairs.position, "other": pairs.position_other, "reason": reason}))
    ties = pd.concat(found)
    if first_other is None:
        ties = ties[ties["clip"] != ties.other].copy()
        # A pair may have been found from both ends. The earlier row becomes `other`.
        ties[["other", "clip"]] = np.sort(ties[["other", "clip"]].to_numpy(), axis=1)
    else:
        ties = ties.assign(other=ties.other - first_other)
    return ties.drop_duplicates(["clip", "other"]).sort_values(["clip", "other"], ignore_index=True)


def _rows(table: pd.DataFrame, *, across_published_folds: bool) -> pd.DataFrame:
    """Return each clip's position, and numbers for its published set, its fold in that set, its name and its form."""
    published = np.full(len(table), _NONE) if across_published_folds else _numbered(table.published)
    filenames = table.filename.tolist()
    names = np.full(len(table), _NONE)
    if (published != _NONE).any():  # Names matter only within a published set.
        names = _numbered([filename.replace("\\", "/").rpartition("/")[2] for filename in filenames])
    return pd.DataFrame(
        {
            "position": np.arange(len(table)),
            "published": published,
            "fold": np.where(published == _NONE, _NONE, _numbered(table.fold)),
            "name": names,
            "form": _numbered([array_suffix(filename) for filename in filenames]),
        }
    )


def _keys(table: pd.DataFrame, sounds: np.ndarray, *, has_several_forms: bool) -> dict[str, np.ndarray]:
    """Return, for each reason, a number for each clip. Clips with the same number are tied, unless it is `_NONE`."""
    contents = _numbered(table.audio_hash)
    is_silent = sounds["is_silent"]
    keys = {
        # A file that was replaced is another file, so the number stands for the name and the content.
        "same file": _numbered(table.filename) * (len(table) + 1) + (contents - _NONE),
        "group": _numbered(table.group),
        "same content": np.where(is_silent, _NONE, contents),
        "same features": np.where(is_silent, _NONE, _numbered(table.features_hash)),
    }
    if has_several_forms:
        keys["same name"] = _numbered(table.label + "/" + table.filename.map(_stem))
    keys["sound"] = sounds["group"]
    return keys


def _numbered(texts: pd.Series | list[str]) -> np.ndarray:
    """Return a number for each text, the same for equal ones and `_NONE` for "". Numbers are quicker to compare."""
    values = np.asarray(texts, dtype=object)
    return np.where(values == "", _NONE, pd.factorize(values)[0])


def _pairs(clips: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Pair each clip with the first of `others` that has its key, in each published fold and each form."""
    firsts = others.drop_duplicates(["key", "published", "fold", "form"])
    pairs = clips.merge(firsts, on="key", suffixes=("", "_other"))
    in_one_set = (pairs.published != _NONE) & (pairs.published == pairs.published_other)
    in_two_folds = pairs.fold != pairs.fold_other  # No fold counts as one too: TAU's training rows have none.
    are_two_clips = pairs["name"] != pairs.name_other  # One clip in two folds comes from two different divisions.
    return pairs[~(in_one_set & in_two_folds & are_two_clips)]


def _stem(filename: str) -> str:
    return PureWindowsPath(filename).stem  # It knows both separators, and a run may come from another system.

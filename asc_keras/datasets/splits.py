"""Which clips train, which validate and which test."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from asc_keras import overlap
from asc_keras.common.errors import InputError, abbreviate, argument, error_context
from asc_keras.common.messages import logger
from asc_keras.datasets.table import counted, has_decision

# Of a recording that a given split puts on several sides, the clips on the first of these sides stay.
_SIDE_RANKS = {"train": 0, "validation": 1, "test": 2}
_MOST_NAMED = 20

_Recognise = Callable[[pd.DataFrame], overlap.KnownClips]
_FindGroups = Callable[[pd.DataFrame], np.ndarray]
_Report = Callable[[str], None]


def has_split(clips: pd.DataFrame) -> bool:
    """Return whether a table of clips states sides or folds. If it does not, `split` draws them."""
    return bool((clips[["split", "fold"]] != "").any(axis=None))


def folds(clips: pd.DataFrame, drawn: int) -> list[int]:
    """Return the numbers of the table's own folds, or 1 to `drawn` if it has no split.

    Raises:
        InputError: If the folds are not numbers, or the table has sides but no folds.
    """
    if not has_split(clips):
        return list(range(1, drawn + 1))
    names = set(clips.fold) - {""}
    if not names or not all(name.isdecimal() for name in names):
        raise InputError(f"{argument('fold')} all needs numbered folds, or data with no split of its own; leave it out")
    return sorted(int(name) for name in names)


def given_split(clips: pd.DataFrame, fold: int | None = None) -> pd.DataFrame:
    """Return the clips that the data's own split uses. The others are counted and named in the log.

    Args:
        clips: A table of clips. If it has no sides and `fold` is None, it comes back as it is.
        fold: The fold to test on. The other folds train, and so do stretches that a review added. Other rows
            without a fold are left out.

    Returns:
        The rows in use, with their index and with `split` filled in.

    Raises:
        InputError: If the table has no such fold.
    """
    return _rows_in_use(clips, fold, logger.warning)


def choose_test_clips(clips: pd.DataFrame, fold: int | None = None) -> pd.DataFrame:
    """Return the rows to score a model on, with their index: the data's test clips, or all if it has no sides.

    The arguments are those of `given_split`.

    Raises:
        InputError: If the table has no such fold, or has sides but no test clips.
    """
    clips = given_split(clips, fold)
    test_clips = clips[clips.split.isin(["test", ""])]
    if test_clips.empty:
        raise InputError("has no test clips; give data that the model has not seen")
    return test_clips


def split(
    clips: pd.DataFrame,
    *,
    fold: int | None = None,
    folds: int = 5,
    test_fraction: float = 0.2,
    validation_fraction: float = 0.0,
    seed: int = 0,
    match_sound: bool = True,
) -> pd.DataFrame:
    """Put each clip on a side, so that no recording is on two.

    Where the table has no sides, a stratified split is drawn. A published split is used as it is. In any other
    given split, a test or validation clip that is a copy or a cut of a training clip is left out and named.

    Args:
        clips: A table of clips, as `load` returns it.
        fold: The fold to test on: one of the table's own, or else one of `folds` drawn ones.
        folds: How many folds to draw.
        test_fraction: The share of each class to test on, where the table has no sides and `fold` is None.
        validation_fraction: The share of the training clips to validate on, where the table has no such clips.
        seed: The seed of every draw.
        match_sound: Whether to recognise converted copies and overlapping cuts by their sound.

    Returns:
        The rows in use, with their index. `split` is "train", "validation" or "test". The new int column
        `leakage_group` is shared by clips of one recording. `published` is cleared where the sides are not
        the publisher's.

    Raises:
        InputError: If a class is too small or has no training clips, or a given split parts a group or a file.

    Example:
        >>> from asc_keras import datasets
        >>> clips = datasets.split(datasets.load("recordings"), test_fraction=0.2)
        >>> sorted(set(clips.split))
        ['test', 'train']
    """
    return _split(
        clips,
        fold=fold,
        folds=folds,
        fractions={"test": test_fraction, "validation": validation_fraction},
        rng=np.random.default_rng(seed),
        recognise=partial(overlap.KnownClips.of, match_sound=match_sound),
        find_groups=partial(overlap.leakage_groups_of_table, match_sound=match_sound),
        report=logger.warning,
    )


def check_can_split(
    clips: pd.DataFrame,
    *,
    fold: int | None = None,
    folds: int = 5,
    test_fraction: float = 0.2,
    validation_fraction: float = 0.0,
    seed: int = 0,
) -> None:
    """Raise the errors of `split` that the table alone shows. No file is read, and nothing is logged.

    The arguments are those of `split`.
    """
    _split(
        clips,
        fold=fold,
        folds=folds,
        fractions={"test": test_fraction, "validation": validation_fraction},
        rng=np.random.default_rng(seed),
        recognise=overlap.KnownClips,
        find_groups=_stated_groups,
        report=lambda message: None,
    )


def _split(
    clips: pd.DataFrame,
    *,
    fold: int | None,
    folds: int,
    fractions: dict[str, float],
    rng: np.random.Generator,
    recognise: _Recognise,
    find_groups: _FindGroups,
    report: _Report,
) -> pd.DataFrame:
    if clips.label.nunique() < 2:
        raise InputError(f"has only the class {clips.label.iloc[0]}; a classifier needs two or more")
    draws_folds = fold is not None and not has_split(clips)
    if not draws_folds:
        clips = _rows_in_use(clips, fold, report)
    if fold is not None:
        clips = _without_added_leaks(clips, recognise, report)
    clips = _without_false_publishers(clips)
    has_sides = (clips.split != "").any()
    is_published = "published" in clips and clips.published.nunique() == 1 and clips.published.iloc[0] != ""
    if has_sides and not is_published:
        _check_groups_are_whole(clips)
    by_side = clips.assign(fold=clips.split)  # Ties between the sides of a published split then do not count.
    clips = clips.assign(leakage_group=_stated_groups(by_side) if is_published else find_groups(by_side))

    if has_sides:
        clips = _without_leaks(clips, report)
    elif draws_folds:
        clips = _rows_in_use(_with_drawn_folds(clips, folds, rng), fold, report)
    else:
        clips = clips.assign(split="train")
    if has_sides or draws_folds:
        fractions = fractions | {"test": 0}
    if (clips.split == "validation").any():
        fractions = fractions | {"validation": 0}
    clips = _with_drawn_sides(clips, fractions, rng)

    untrained = sorted(set(clips.label) - set(clips.label[clips.split == "train"]))
    if untrained:
        raise InputError(f"has no training clips of {abbreviate(untrained)}; add some, or remove the class")
    return clips


def _stated_groups(clips: pd.DataFrame) -> np.ndarray:
    """Return the leakage groups that the table alone shows."""
    return overlap.leakage_groups(overlap.KnownClips(clips))


def _rows_in_use(clips: pd.DataFrame, fold: int | None, report: _Report) -> pd.DataFrame:
    """Return the rows of `given_split`, and report the others."""
    if fold is not None:
        is_test = clips.fold == str(fold)
        if not is_test.any():
            names = sorted(set(clips.fold) - {""})
            remedy = f"use one of {abbreviate(names, 12)}" if names else "leave it out, as the data has no folds"
            raise InputError(f"fold is {fold}; {remedy}")
        if not is_test.equals(clips.split == "test"):  # Otherwise the fold names the data's own split.
            may_train = (clips.fold != "") | has_decision(clips, "added")
            clips = clips.assign(split=np.select([is_test, may_train], ["test", "train"], ""))
    is_unused = clips.split == ""
    if is_unused.all() or not is_unused.any():
        return clips
    column = "split" if fold is None else "fold"
    unused = clips[is_unused]
    examples = abbreviate(overlap.clip_names(unused))
    report(f"left out {len(unused):,} of {len(clips):,} clips that have no {column}: {examples}")
    return clips[~is_unused]


def _without_added_leaks(clips: pd.DataFrame, recognise: _Recognise, report: _Report) -> pd.DataFrame:
    """Leave out the stretches that a review added to every fold's training, if they belong to this fold's test."""
    is_added = has_decision(clips, "added") & (clips.fold == "") & (clips.split == "train")
    if not is_added.any():
        return clips
    is_leak = np.zeros(len(clips), bool)
    is_leak[is_added] = overlap.is_tied(recognise(clips[is_added]), recognise(clips[clips.split == "test"]))
    if is_leak.any():
        names = overlap.clip_names(clips[is_leak])
        report(f"left out {counted(names, 'added clip')} from the recordings of the test fold: {abbreviate(names)}")
    return clips[~is_leak]


def _without_false_publishers(clips: pd.DataFrame) -> pd.DataFrame:
    """Clear `published` where the sides are yet to be drawn, or where the test set cuts through a published fold."""
    if "published" not in clips:
        return clips
    in_folds = clips[clips.fold != ""]
    is_test = in_folds.split == "test"
    sides_in_fold = is_test.groupby([in_folds.published, in_folds.fold]).transform("nunique")
    is_resplit = clips.published.isin(in_folds.published[sides_in_fold > 1])
    return clips.assign(published=clips.published.mask(is_resplit | (clips.split == ""), ""))


def _check_groups_are_whole(clips: pd.DataFrame) -> None:
    """Refuse a given split that parts a group or a file, which its author can see and mend in the list."""
    stated = overlap.KnownClips(clips.filter(["filename", "group", "published"]).assign(fold=clips.split))
    with_groups = stated.table[stated.table.group != ""]
    if not _has_two_folds(stated.table, "filename") and not _has_two_folds(with_groups, "group"):
        return  # This is the usual case, and on a long list it is much quicker than finding the ties.
    ties = overlap.overlaps(stated)
    sides = clips.split.to_numpy()
    parted = ties[(sides[ties["clip"]] != sides[ties.other]) & ties.reason.isin(["same file", "group"])]
    if parted.empty:
        return
    tie = parted.iloc[0]
    pair = clips.iloc[[tie["other"], tie["clip"]]]
    first, second = (f"{name} ({side})" for name, side in zip(overlap.clip_names(pair), pair.split, strict=True))
    shared = "a group" if tie["reason"] == "group" else "a file"
    raise InputError(f"{first} and {second} share {shared}; put them on one side")


def _has_two_folds(clips: pd.DataFrame, column: str) -> bool:
    """Return whether any value of the column is found in more than one fold."""
    return not clips.drop_duplicates([column, "fold"])[column].is_unique


def _without_leaks(clips: pd.DataFrame, report: _Report) -> pd.DataFrame:
    """Leave out and name the held-out clips of a given split whose recording the model would learn from."""
    ranks = clips.split.map(_SIDE_RANKS).to_numpy()
    first_ranks = pd.Series(ranks).groupby(clips.leakage_group.to_numpy()).transform("min").to_numpy()
    is_leak = ranks > first_ranks
    if not is_leak.any():
        return clips
    kept = clips[~is_leak]
    sources = kept.drop_duplicates("leakage_group").set_index("leakage_group")
    for side, leaks in clips[is_leak].groupby("split"):
        pairs = zip(overlap.clip_names(leaks), overlap.clip_names(sources.loc[leaks.leakage_group]), strict=True)
        names = [f"{leak} (as {source})" for leak, source in pairs]
        if side == "test" and not (kept.split == "test").any():
            raise InputError(
                f"every test clip is the same recording as one that the model learns from: {abbreviate(names)}; "
                "test on other recordings"
            )
        report(
            f"left out {len(leaks):,} of {(clips.split == side).sum():,} {side} clips that are the same recording "
            f"as one that the model learns from: {abbreviate(names, _MOST_NAMED)}"
        )
    return kept


def _with_drawn_sides(clips: pd.DataFrame, fractions: dict[str, float], rng: np.random.Generator) -> pd.DataFrame:
    """Move a fraction of the training clips to each of the given sides in turn."""
    labels = clips.label.to_numpy()
    groups = clips.leakage_group.to_numpy()
    sides = clips.split.to_numpy(dtype=object, copy=True)
    wanted = [side for side, fraction in fractions.items() if fraction > 0]
    for position, side in enumerate(wanted):
        pool = np.flatnonzero(sides == "train")
        with error_context(f"cannot spare a {side} clip"):
            held = _hold_out(labels[pool], groups[pool], fractions[side], rng, groups_to_leave=len(wanted) - position)
        sides[pool[held]] = side
    return clips.assign(split=sides)


def _with_drawn_folds(clips: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Draw the last fold from all clips, the one before it from the rest, and so on. Fold 1 is what remains."""
    labels = clips.label.to_numpy()
    groups = clips.leakage_group.to_numpy()
    numbers = np.ones(len(clips), int)
    for number in range(count, 1, -1):
        pool = np.flatnonzero(numbers == 1)
        with error_context(f"cannot make {count} folds"):
            held = _hold_out(labels[pool], groups[pool], 1 / number, rng, groups_to_leave=number - 1)
        numbers[pool[held]] = number
    return clips.assign(fold=numbers.astype(str))


def _hold_out(
    labels: np.ndarray, groups: np.ndarray, fraction: float, rng: np.random.Generator, *, groups_to_leave: int
) -> np.ndarray:
    """Return which clips to hold out: whole groups, near `fraction` of each class and at least one clip of each.

    Every class keeps `groups_to_leave` groups, for training and for later draws.
    """
    class_names, class_of_clip = np.unique(labels, return_inverse=True)
    group_of_clip = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group_of_clip.max() + 1, len(class_names)), np.int32)  # (groups, classes)
    np.add.at(counts, (group_of_clip, class_of_clip), 1)
    class_sizes = counts.sum(axis=0)
    spare_groups = np.count_nonzero(counts, axis=0) - groups_to_leave
    held_counts = np.zeros_like(class_sizes)
    is_held = np.zeros(len(counts), bool)

    def hold_if_spare(group: int) -> None:
        classes_in_group = counts[group] > 0
        if (spare_groups[classes_in_group] > 0).all():
            spare_groups[classes_in_group] -= 1
            held_counts[:] += counts[group]
            is_held[group] = True

    def distance_from_fraction(clips_per_class: np.ndarray) -> float:
        return np.square(clips_per_class / class_sizes - fraction).sum()

    # First each class gets one group, the rarest class first, and if possible a group that is not too large.
    shuffled_groups = rng.permutation(len(counts))
    for label in np.argsort(class_sizes, kind="stable"):
        candidates = shuffled_groups[counts[shuffled_groups, label] > 0]
        excess = np.maximum(counts[candidates, label] - fraction * class_sizes[label], 0)
        for group in candidates[np.argsort(excess, kind="stable")]:
            if held_counts[label] == 0:
                hold_if_spare(group)
    # Then every group is taken that brings the classes nearer to the fraction.
    for group in shuffled_groups:
        is_better = distance_from_fraction(held_counts + counts[group]) < distance_from_fraction(held_counts)
        if is_better and not is_held[group]:
            hold_if_spare(group)
    if not held_counts.all():
        raise InputError(
            f"too few recordings of {abbreviate(class_names[held_counts == 0])}; add some "
            "(a group, a subfolder, or the copies and cuts of one recording count as one)"
        )
    return is_held[group_of_clip]

"""Which clips train, which validate and which test."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from asc_keras.common.errors import InputError, abbreviate, error_context


def has_split(clips: pd.DataFrame) -> bool:
    """Whether the data states sides or folds. Otherwise `split` draws them."""
    return bool((clips[["split", "fold"]] != "").any(axis=None))


def folds(clips: pd.DataFrame, drawn: int) -> list[int]:
    """The data's own folds, or the numbers of those that `split` would draw."""
    named = set(clips.fold) - {""}
    if not all(each.isdecimal() for each in named) or (has_split(clips) and not named):
        raise InputError("--fold all needs numbered folds, or data with no split of its own; leave it out")
    return sorted(map(int, named)) or list(range(1, drawn + 1))


def given_split(clips: pd.DataFrame, fold: int | None = None) -> pd.DataFrame:
    """The clips in use under the data's own split, or with `fold` as the test set.

    With `fold`, rows without one are not used. Data that has no split comes back as it is.
    """
    if fold is not None:
        is_test = clips.fold == str(fold)
        if not is_test.any():
            folds = sorted(set(clips.fold) - {""})
            remedy = f"use one of {abbreviate(folds, 12)}" if folds else "leave it out, as the data has no folds"
            raise InputError(f"fold is {fold}; {remedy}")
        if not is_test.equals(clips.split == "test"):  # Otherwise the fold names the data's own split.
            clips = clips.assign(split=np.select([is_test, clips.fold != ""], ["test", "train"], ""))
    in_use = clips.split != ""
    return clips[in_use].reset_index(drop=True) if in_use.any() else clips


def split(
    clips: pd.DataFrame,
    *,
    fold: int | None = None,
    folds: int = 5,
    test_fraction: float = 0.2,
    validation_fraction: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Complete and check the `split` column.

    Where the data has no split, a stratified test set is drawn, or with `fold`, one of `folds` stratified folds.
    Where it has no validation set, one is cut from the training clips. Each of `units` stays on one side.

    Raises:
        InputError: If a class is too small, a test class has no training clips, or a given split leaks.
    """
    if clips.label.nunique() < 2:
        raise InputError(f"has only the class {clips.label.iloc[0]}; a classifier needs two or more")
    rng = np.random.default_rng(seed)
    if fold is not None:
        clips = given_split(clips if has_split(clips) else _with_folds(clips, folds, rng), fold)
    labels, tied = clips.label.to_numpy(), leakage_groups(clips)
    sides = clips.split.to_numpy(dtype=object, copy=True)
    wanted = {"validation": 0 if "validation" in sides else validation_fraction}
    if (sides == "").all():
        sides[:], wanted = "train", {"test": test_fraction, **wanted}
    cuts = [side for side, fraction in wanted.items() if fraction]
    for position, side in enumerate(cuts):
        pool = np.flatnonzero(sides == "train")
        with error_context(f"cannot spare a {side} clip"):
            held = _hold_out(labels[pool], tied[pool], wanted[side], rng, units_to_leave=len(cuts) - position)
        sides[pool[held]] = side
    clips = clips.assign(split=sides)
    _check(clips, tied)
    return clips


def leakage_groups(clips: pd.DataFrame) -> np.ndarray:
    """A number for each clip, shared by clips that a group or identical content ties together."""
    rows = np.arange(len(clips))
    ties = [rows]
    for column in clips.columns.intersection(["group", "audio_hash", "features_hash"]):
        first_alike = pd.Series(rows).groupby(clips[column].to_numpy()).transform("first")
        ties.append(np.where(clips[column] == "", rows, first_alike))
    targets = np.concatenate(ties)
    graph = coo_array((np.ones(len(targets)), (np.tile(rows, len(ties)), targets)))
    return connected_components(graph, directed=False)[1]


def _with_folds(clips: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    labels, tied, fold = clips.label.to_numpy(), leakage_groups(clips), np.ones(len(clips), int)
    for left in range(count, 1, -1):
        pool = np.flatnonzero(fold == 1)
        with error_context(f"cannot make {count} folds"):
            fold[pool[_hold_out(labels[pool], tied[pool], 1 / left, rng, units_to_leave=left - 1)]] = left
    return clips.assign(fold=fold.astype(str))


def _hold_out(
    labels: np.ndarray, units: np.ndarray, fraction: float, rng: np.random.Generator, *, units_to_leave: int
) -> np.ndarray:
    """Which clips to hold out: whole units, near `fraction` of each class, at least one and never all."""
    names, classes = np.unique(labels, return_inverse=True)
    units = np.unique(units, return_inverse=True)[1]
    counts = np.zeros((units.max() + 1, len(names)), np.int32)
    np.add.at(counts, (units, classes), 1)
    totals = counts.sum(axis=0)
    held, chosen = np.zeros_like(totals), np.zeros(len(counts), bool)

    spare_units = np.count_nonzero(counts, axis=0) - units_to_leave

    def take(unit: int) -> None:
        if (spare_units[counts[unit] > 0] > 0).all():
            spare_units[counts[unit] > 0] -= 1
            held[:] += counts[unit]
            chosen[unit] = True

    def error(amounts: np.ndarray) -> float:
        return np.square(amounts / totals - fraction).sum()

    order = rng.permutation(len(counts))
    for rare_first in np.argsort(totals, kind="stable"):
        candidates = order[counts[order, rare_first] > 0]
        too_much = np.maximum(counts[candidates, rare_first] - fraction * totals[rare_first], 0)
        for unit in candidates[np.argsort(too_much, kind="stable")]:
            if not held[rare_first]:
                take(unit)
    for unit in order:
        if not chosen[unit] and error(held + counts[unit]) < error(held):
            take(unit)
    if not held.all():
        raise InputError(
            f"too few recordings of {abbreviate(names[held == 0])}; add some "
            "(a group, a subfolder or copies of one file count as one)"
        )
    return chosen[units]


def _check(clips: pd.DataFrame, units: np.ndarray) -> None:
    if untrained := sorted(set(clips.label) - set(clips.label[clips.split == "train"])):
        raise InputError(f"has no training clips of {abbreviate(untrained)}; add some, or remove the class")
    leaking = clips.split.groupby(units).transform("nunique") > 1
    if leaking.any():
        tied = clips[units == units[leaking.to_numpy()][0]].drop_duplicates("split")
        one, other = tied.iloc[0], tied.iloc[1]
        raise InputError(
            f"{one.filename} ({one.split}) and {other.filename} ({other.split}) share a group or their "
            "content; put them on one side"
        )

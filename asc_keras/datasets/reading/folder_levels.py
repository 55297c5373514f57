"""Telling the folders that divide the data from the folders of classes and outings."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.datasets.reading.sides import folds_named, sides_named, telling_words

# `A/rain/` beside `B/rain/` has the same shape as `park/monday/` beside `bus/monday/`, so only words tell them apart.
_SOUND_WORDS = frozenset(
    """
    airplane airport alarm baby background bark beach bell bicycle bike bird boat bus cafe car cat chainsaw church city
    classroom construction crowd dog drilling engine factory ferry fire forest frog garden gunshot harbour helicopter
    home horn indoor insect kitchen library machine mall market metro motorcycle music noise office outdoor park plane
    quiet rain residential restaurant river road rooster school sea shop silence siren speech square station store
    street subway supermarket thunder traffic tram transportation truck water waves wind
    """.split()
)
_OUTING_WORDS = frozenset(
    """
    monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun today yesterday weekday weekend
    january february march april may june july august september october november december spring summer autumn winter
    morning noon afternoon evening night day week take session outing trip visit site place location line
    device phone iphone android recorder mic left right north south east west old new raw wav flac audio
    """.split()
)
_PART_NAME = re.compile(r"(set|subset|split|part|partition|batch|fold)[\s_-]*(\d+|[a-z])", re.IGNORECASE)
_MOST_SIDES = 3


@dataclass(frozen=True)
class Place:
    """Where a folder lies: its side and fold, or "", and the other steps of its path."""

    steps: tuple[str, ...]
    side: str = ""
    fold: str = ""


def read_levels(folders: Collection[tuple[str, ...]]) -> dict[tuple[str, ...], Place]:
    """Take the levels of sides and folds out of relative paths, such as `train/park`, `park/train` or `fold1/park`."""
    places = {steps: Place(steps) for steps in folders}
    depth = 0
    while depth <= 1 and places and all(len(place.steps) > depth for place in places.values()):
        names = {place.steps[depth] for place in places.values()}
        sides, folds = sides_named(names), folds_named(names)
        has_sides = any(place.side for place in places.values())
        has_folds = any(place.fold for place in places.values())
        is_enough = depth == 0 or len(set(sides.values())) > 1  # `vehicles/train` alone is a kind of vehicle.
        if len(sides) == len(names) and is_enough and not has_sides:
            places = {
                key: replace(_without(place, depth), side=sides[place.steps[depth]]) for key, place in places.items()
            }
        elif len(folds) == len(names) and not has_folds:
            places = {
                key: replace(_without(place, depth), fold=folds[place.steps[depth]]) for key, place in places.items()
            }
        else:
            depth += 1
    return places


def check_tops_are_classes(folders: Collection[tuple[str, ...]]) -> None:
    """Refuse paths whose first step seems to divide the data, in a way that `read_levels` does not understand."""
    subfolders: dict[str, set[str]] = defaultdict(set)
    for steps in folders:
        subfolders[steps[0]].update(steps[1:2])
    tops = sorted(subfolders)

    dividers = {**sides_named(tops), **folds_named(tops)}
    if len(dividers) == 1:
        (name,) = dividers
        holds_classes = not subfolders[name].isdisjoint(set(tops) - {name})
        if not holds_classes and (dividers[name] == "train" or name.lower() == "valid"):
            dividers = {}  # A scene beside `bus`, or a verdict beside `invalid`.
    if dividers:
        raise InputError(
            f"has {' and '.join(sorted(dividers)[:_MOST_SIDES])} beside other folders, but a side or fold is not a "
            "class; put every class folder inside one of those, or give a list file"
        )

    shared = set.intersection(*subfolders.values())
    fewest = min(len(names) for names in subfolders.values())
    have_same_subfolders = len(tops) > 1 and len(shared) >= 2 and len(shared) >= fewest / 2
    if have_same_subfolders and not _are_classes_with_outings(tops, shared):
        raise InputError(
            f"{abbreviate(tops)} each hold the folders {abbreviate(sorted(shared))}, so either could be the classes; "
            "if the outer folders divide the data, name them train and test, and otherwise give a list file"
        )


def _without(place: Place, depth: int) -> Place:
    return replace(place, steps=place.steps[:depth] + place.steps[depth + 1 :])


def _are_classes_with_outings(tops: Collection[str], subfolders: Collection[str]) -> bool:
    if all(_PART_NAME.fullmatch(name) for name in tops):
        return False
    # `train` is no evidence either way.
    sounds_on_top = _share_with_words([name for name in tops if name.lower() != "train"], _SOUND_WORDS)
    sounds_below = _share_with_words(subfolders, _SOUND_WORDS)
    if sounds_on_top > 0 and sounds_on_top >= sounds_below:
        return True
    if sounds_below > 0.5:
        return False
    if _share_with_words(subfolders, _OUTING_WORDS) > 0.5:
        return True
    stems = {re.sub(r"[\W\d_]|(?<=[a-z_ -])[A-Z]$", "", name) for name in subfolders}
    are_numbered = len(stems) == 1 and stems.isdisjoint({"class", "label"})
    return are_numbered or len(tops) > _MOST_SIDES


def _share_with_words(names: Collection[str], known: frozenset[str]) -> float:
    """Return the share of the names that one of the known words, or its plural, tells from the others."""
    count = 0
    for words in telling_words(names).values():
        if any(word in known or word.removesuffix("s") in known for word in words):
            count += 1
    return count / max(len(names), 1)

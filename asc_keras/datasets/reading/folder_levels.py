"""Telling the folders that divide the data from the folders of classes and outings."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.messages import logger
from asc_keras.datasets.reading.sides import folds_named, hinted_side, sides_named, telling_words, words_of

# `A/rain/` beside `B/rain/` has the same shape as `park/monday/` beside `bus/monday/`, so only words tell them apart.
_SOUND_WORDS = frozenset(
    """
    airplane airport alarm baby background bark beach bell bicycle bike bird boat bus cafe car cat chainsaw church city
    classroom clock construction cough crowd dog door drilling engine factory ferry fire forest frog garden gunshot
    harbour helicopter home horn indoor insect kitchen laugh library machine mall market metro motorcycle music noise
    office outdoor park phone plane quiet rain residential restaurant river road rooster school sea shop silence siren
    sneeze speech square station store street subway supermarket thunder traffic tram transportation truck water waves
    wind
    """.split()
)
_PART_WORDS = frozenset(
    """
    set subset split part partition batch fold cv
    monday tuesday wednesday thursday friday saturday sunday today yesterday week take session outing trip visit
    site device phone iphone android recorder mic old new raw wav flac audio
    """.split()
)
_DATE = re.compile(r"(?<!\d)20\d\d(?!\d)|day[ _-]?\d", re.IGNORECASE)
_LETTERED = re.compile(r"(.*[a-z_ -])?[A-C]")
_MOST_SIDES = 3
_CLEAR_LEAD = 0.5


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

    dividers = _dividers(subfolders)
    if dividers:
        raise InputError(
            f"has {' and '.join(dividers[:_MOST_SIDES])} beside other folders, but a side or fold is not a class; "
            "put every class folder inside one of those, give a class of that name a longer one, or give a list file"
        )
    hints = {hinted_side(name) for name in tops}
    if hints == {"train", "held out"}:
        raise InputError(
            f"{abbreviate(tops)} seem to divide the data, and a side is not a class; name them train, validation and "
            f"test, with the class folders inside{_such_as(set.union(*subfolders.values()))}, or give a list file"
        )

    shared = set.intersection(*subfolders.values())
    fewest = min(len(names) for names in subfolders.values())
    if len(tops) < 2 or len(shared) < max(2, fewest / 2):
        return
    crossing = f"{abbreviate(tops)} each hold the folders {abbreviate(sorted(shared))}"
    remedy = "if the outer folders divide the data, name them train and test"
    lead_of_subfolders = _likeness_to_classes(shared) - _likeness_to_classes(tops)
    if lead_of_subfolders >= _CLEAR_LEAD:
        raise InputError(f"{crossing}, so either could be the classes; {remedy}, and otherwise give a list file")
    if lead_of_subfolders >= 0:
        logger.warning(f"{crossing}, and the outer ones are taken as the classes; {remedy}")


def _without(place: Place, depth: int) -> Place:
    return replace(place, steps=place.steps[:depth] + place.steps[depth + 1 :])


def _dividers(subfolders: dict[str, set[str]]) -> list[str]:
    """Return the top folders that are sides or folds, given the subfolders of each."""
    dividers = {**sides_named(subfolders), **folds_named(subfolders)}
    if len(dividers) != 1:
        return sorted(dividers)
    (name,) = dividers
    holds_classes = not subfolders[name].isdisjoint(set(subfolders) - {name})
    is_scene = dividers[name] == "train" or name.lower() == "valid"  # As beside `bus`, or beside `invalid`.
    has_other_words = not sides_named([name]) and not folds_named([name])  # As `test_tone` beside `dial_tone`.
    if not holds_classes and (is_scene or has_other_words):
        return []
    return [name]


def _such_as(names: Collection[str]) -> str:
    return f" ({abbreviate(sorted(names))})" if names else ""


def _likeness_to_classes(names: Collection[str]) -> float:
    """Return the share of the names that are those of sounds, less the share that are those of parts or outings."""
    if all(name.lower().startswith(("class", "label")) for name in names):
        return 1
    sounds = [name for name, words in telling_words(names).items() if _has_any(words, _SOUND_WORDS)]
    parts = [name for name in names if _has_any(words_of(name), _PART_WORDS) or _DATE.search(name) or hinted_side(name)]
    if all(_LETTERED.fullmatch(name) for name in names):
        parts = list(names)
    return (len(sounds) - len(parts)) / len(names)


def _has_any(words: list[str], known: frozenset[str]) -> bool:
    return any(word in known or word.removesuffix("s") in known for word in words)

"""A look at the data before training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.parallel import map_on_all_cores
from asc_keras.common.text import table

_HEADERS_PER_CLASS = 200
_TELLING_GAP = 0.5


@dataclass(frozen=True)
class Survey:
    """`classes[label][side]` holds `files` and `minutes`; `doubts` are things that a model could learn instead."""

    classes: dict[str, dict[str, dict[str, float]]]
    doubts: list[str]

    def lines(self) -> list[str]:
        sides = [
            side for side in ("train", "validation", "test") if any(side in each for each in self.classes.values())
        ]
        rows = [["", *(heading for side in sides for heading in (f"{side} files", "minutes"))]]
        for label, by_side in self.classes.items():
            amounts = [by_side.get(side, {"files": 0, "minutes": 0}) for side in sides]
            rows.append(
                [label, *(cell for each in amounts for cell in (f"{each['files']:,}", f"{each['minutes']:,.1f}"))]
            )
        return [*table(rows), *self.doubts]


def survey(
    clips: pd.DataFrame,
    seconds: Sequence[float],
    *,
    band_hz: tuple[float, float] | None = None,
    is_silent: Sequence[bool] | None = None,
    clip_seconds: float | None = None,
    show_overlaps: bool = False,
) -> Survey:
    """Count a split table of clips, and compare how its classes were recorded."""
    classes: dict[str, dict[str, dict[str, float]]] = {}
    for (label, side), rows in clips.assign(minutes=np.divide(seconds, 60)).groupby(["label", "split"]):
        classes.setdefault(str(label), {})[str(side)] = {"files": len(rows), "minutes": float(rows.minutes.sum())}
    sample = clips.sample(frac=1, random_state=0).groupby("label").head(_HEADERS_PER_CLASS)
    encodings = map_on_all_cores("reading headers", audio.describe, sample.filename.tolist())
    traits = pd.DataFrame(
        [
            (label, f"{each.sample_rate:,} Hz", each.codec)
            for label, each in zip(sample.label, encodings, strict=True)
            if not isinstance(each, InputError)  # Precomputed features have no header.
        ],
        columns=["label", "sample rate", "codec"],
    )
    give_aways = [doubt for trait in ("sample rate", "codec") for doubt in _give_aways(traits, trait)]
    return Survey(classes, [*give_aways, *_labelled_twice(clips)])


def _labelled_twice(clips: pd.DataFrame) -> list[str]:
    if "features_hash" not in clips:
        return []
    distinct = clips.drop_duplicates(["features_hash", "label"])
    copies = distinct[distinct.features_hash.duplicated(keep=False)].groupby("features_hash").filename
    return [f"{abbreviate(names)} are one recording under several labels; keep one" for _, names in copies]


def _give_aways(traits: pd.DataFrame, trait: str) -> list[str]:
    """The classes that one value of the trait sets apart from the others."""
    counts = pd.crosstab(traits.label, traits[trait])
    rest = counts.sum() - counts
    own, others = (each.div(each.sum(axis=1), axis=0) for each in (counts, rest))
    doubts = []
    for label in counts.index:
        gaps = (own - others).loc[label]
        if gaps.max() >= _TELLING_GAP:
            value = str(gaps.idxmax())
            doubts.append(
                f"{own[value].loc[label]:.0%} of {label} is {value}, but {others[value].loc[label]:.0%} of the rest: "
                f"a model can learn the {trait} instead of the scene; record every class with the same devices"
            )
    return doubts

"""The figures from which a report's sentences are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd


@dataclass(frozen=True)
class DataUse:
    """How a run divided its clips. A group is a recording or a place, whose clips stay on one side.

    Attributes:
        clips: The number of clips, with any that were left out.
        training: How many of them a model learnt from; with several folds, on average.
        validation: How many chose its epoch; with several folds, on average.
        test: How many were tested on, in any fold.
        test_groups: The number of groups that the test clips come from.
        groups_by_class: The number of groups in each class, on all sides.
        folds: The number of ways in which the clips were divided.
    """

    clips: int
    training: int
    validation: int
    test: int
    test_groups: int
    groups_by_class: dict[str, int]
    folds: int

    @classmethod
    def of(cls, splits: Sequence[pd.DataFrame]) -> Self:
        """Count the rows of a run's `split.csv`, or of each fold's."""
        used = _with_groups(splits[0][splits[0].split != ""])
        tests = [_with_groups(split[split.split == "test"]) for split in splits]
        sides = pd.concat([split.split for split in splits])
        return cls(
            clips=len(splits[0]),
            training=round((sides == "train").sum() / len(splits)),
            validation=round((sides == "validation").sum() / len(splits)),
            test=sum(len(test) for test in tests),
            test_groups=sum(test.group.nunique() for test in tests),
            groups_by_class={str(label): count for label, count in used.groupby("label").group.nunique().items()},
            folds=len(splits),
        )


@dataclass(frozen=True)
class Outcome:
    """What came of a run, or of its folds or seeds together.

    Attributes:
        scores: The content of `metrics.json`, or the pooled scores. None without test clips.
        data: How the clips were divided.
        seeds: The number of models that were tested on each test clip.
        estimate: For a model that was trained on all the data, the scores of the run that it was added to.
    """

    scores: Mapping[str, Any] | None
    data: DataUse
    seeds: int = 1
    estimate: Mapping[str, Any] | None = None

    @property
    def models(self) -> int:
        """The number of models that were trained."""
        return self.data.folds * self.seeds


def _with_groups(clips: pd.DataFrame) -> pd.DataFrame:
    """Return the clips with their leakage group as `group`. Format 1 has only the names of groups, where any."""
    if "leakage_group" in clips:
        return clips.assign(group=clips.leakage_group)
    return clips.assign(group=clips.group.mask(clips.group == "", clips.filename))

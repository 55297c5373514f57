import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, datasets
from asc_keras.datasets.table import clip_table


def table(labels, **columns):
    clips = clip_table(pd.DataFrame({"filename": [f"{n}.wav" for n in range(len(labels))], "label": list(labels)}))
    return clips.assign(**{name: list(values) for name, values in columns.items()})


def grouped(group_sizes):
    rows = [(str(c), f"{c}-{g}") for c, sizes in enumerate(group_sizes) for g, n in enumerate(sizes) for _ in range(n)]
    labels, groups = zip(*rows, strict=True)
    return table(labels, group=groups)


@given(st.lists(st.lists(st.integers(1, 9), min_size=3, max_size=12), min_size=2, max_size=5), st.integers(0, 99))
def test_groups_stay_whole_and_every_class_is_on_every_side(group_sizes, seed):
    clips = datasets.split(grouped(group_sizes), validation_fraction=0.2, seed=seed)
    assert clips.groupby("group").split.nunique().max() == 1
    assert clips.groupby("label").split.nunique().min() == 3


def test_the_split_is_stratified_and_follows_its_seed():
    clips = table("a" * 200 + "b" * 10)
    first = datasets.split(clips, seed=1)
    assert first[first.split == "test"].label.value_counts().to_dict() == {"a": 40, "b": 2}
    assert first.equals(datasets.split(clips, seed=1))
    assert not first.equals(datasets.split(clips, seed=2))


def test_validation_comes_from_the_training_clips_alone():
    clips = table("ab" * 15, split=["train"] * 20 + ["test"] * 10)
    sides = datasets.split(clips, validation_fraction=0.2).split
    assert sides[:20].value_counts().to_dict() == {"train": 16, "validation": 4}
    assert set(sides[20:]) == {"test"}


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_ties_two_groups_together(seed):
    clips = table("aaaaaabbbbbb", group="ppqqrrssttuu", audio_hash="011234567899")
    assert datasets.split(clips, test_fraction=0.4, seed=seed).split[:4].nunique() == 1


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        (table("aaaa"), "only the class a"),
        (table("aaaab"), "cannot spare a test clip: too few recordings of b"),
        (table("abc", split=["train", "train", "test"]), "no training clips of c"),
        (table("aba", split=["train", "train", "test"], group="xyx"), r"0.wav \(train\) and 2.wav \(test\)"),
    ],
)
def test_a_split_that_would_mislead_is_refused(clips, message):
    with pytest.raises(InputError, match=message):
        datasets.split(clips)


def test_an_unknown_fold_names_the_known_ones():
    with pytest.raises(InputError, match="fold is 3; use one of 1, 2"):
        datasets.given_split(table("ab", fold="12"), 3)


@given(st.lists(st.lists(st.integers(1, 9), min_size=3, max_size=9), min_size=2, max_size=4), st.integers(0, 99))
def test_drawn_folds_test_every_clip_once_with_every_class_in_each(group_sizes, seed):
    tests = [
        datasets.split(grouped(group_sizes), fold=fold, folds=3, seed=seed).query("split == 'test'")
        for fold in (1, 2, 3)
    ]
    assert sorted(pd.concat(tests).filename) == sorted(grouped(group_sizes).filename)
    assert [each.label.nunique() for each in tests] == [len(group_sizes)] * 3


def test_folding_leaves_a_test_set_without_folds_alone():
    clips = table("abc", fold=["1", "2", ""], split=["train", "train", "test"])
    assert datasets.given_split(clips, 1)[["label", "split"]].to_numpy().tolist() == [["a", "test"], ["b", "train"]]

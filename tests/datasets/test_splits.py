from unittest import mock

import numpy as np
import pandas as pd
import pytest
import soxr
from helpers import noise, write_wav
from hypothesis import given, settings
from hypothesis import strategies as st

from asc_keras import InputError, datasets
from asc_keras.common.messages import logger
from asc_keras.datasets.table import clip_table


def table(labels, **columns):
    clips = clip_table(pd.DataFrame({"filename": [f"{n}.wav" for n in range(len(labels))], "label": list(labels)}))
    return clips.assign(**{name: list(values) for name, values in columns.items()})


def grouped(group_sizes):
    rows = [(str(c), f"{c}-{g}") for c, sizes in enumerate(group_sizes) for g, n in enumerate(sizes) for _ in range(n)]
    labels, groups = zip(*rows, strict=True)
    return table(labels, group=groups)


@settings(max_examples=15)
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
        (table("aba", split=["train", "train", "test"], filename="xyx"), "share a file"),
        (table("aba", split=["train", "train", "test"], audio_hash="121"), "every test clip is the same recording"),
    ],
)
def test_a_split_that_would_mislead_is_refused(clips, message):
    with pytest.raises(InputError, match=message):
        datasets.split(clips)
    with pytest.raises(InputError, match=message):
        datasets.check_can_split(clips)


def test_an_unknown_fold_names_the_known_ones():
    with pytest.raises(InputError, match="fold is 3; use one of 1, 2"):
        datasets.given_split(table("ab", fold="12"), 3)


@settings(max_examples=15)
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


def test_rows_without_a_side_are_counted_and_named_and_the_rest_keep_their_index(caplog):
    clips = table("abab", split=["train", "train", "", "test"]).set_axis([7, 5, 3, 1])
    datasets.check_can_split(clips)
    assert caplog.messages == []
    assert datasets.split(clips).index.tolist() == datasets.given_split(clips).index.tolist() == [7, 5, 1]
    assert caplog.messages == ["left out 1 of 4 clips that have no split: 2.wav"] * 2


def test_a_model_is_scored_on_the_test_clips_or_else_on_all():
    assert datasets.choose_test_clips(table("aba", split=["train", "test", ""])).index.tolist() == [1]
    assert datasets.choose_test_clips(table("aba", fold="121"), 1).index.tolist() == [0, 2]
    assert len(datasets.choose_test_clips(table("aba"))) == 3
    with pytest.raises(InputError, match="has no test clips"):
        datasets.choose_test_clips(table("ab", split=["train", "train"]))


def test_all_stretches_of_a_file_stay_on_one_side():
    clips = table("ab" * 20, filename=[f"{number // 4}.wav" for number in range(40)], start=range(40), end=range(1, 41))
    assert datasets.split(clips).groupby("filename").split.nunique().max() == 1


@pytest.mark.parametrize("fold", range(1, 6))
def test_the_folds_of_esc50_are_used_as_published(real_data, empty_cache, fold):
    clips = datasets.split(datasets.load(real_data / "esc50"), fold=fold)
    assert clips.split.value_counts().to_dict() == {"train": 1600, "test": 400}
    assert not empty_cache.exists()


def test_own_rows_among_published_ones_are_still_checked():
    clips = table("ababab", fold="112211", audio_hash="121323", published=["ESC"] * 4 + ["", ""])
    assert datasets.split(clips, fold=2).index.tolist() == [0, 1, 2, 4, 5]


def test_a_split_that_is_drawn_or_cuts_through_published_folds_is_not_the_publishers():
    clips = table("ab" * 5, fold="1122334455", audio_hash="0103456789", published=["ESC"] * 10)
    for seed in range(8):
        assert datasets.split(clips, seed=seed).split[[0, 2]].nunique() == 1
    assert 2 not in datasets.split(clips.assign(split=["train", "train", "test", "train"] + ["test"] * 6)).index


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Four versions of each of 12 synthetic recordings: whole, resampled and quieter, and two overlapping cuts."""
    folder = tmp_path_factory.mktemp("versions")
    paths = []
    for source in range(12):
        samples = 0.1 * noise(3 * 16000, seed=source)
        paths += [
            write_wav(folder / f"{source}.wav", samples),
            write_wav(folder / f"{source}-low.flac", 0.1 * soxr.resample(samples, 16000, 8000), 8000),
            write_wav(folder / f"{source}-start.ogg", samples[:33_333]),
            write_wav(folder / f"{source}-end.wav", samples[15_001:]),
        ]
    return paths


def test_held_out_copies_of_training_clips_are_named_and_left_out(versions, caplog):
    names = [str(versions[number]) for number in (0, 4, 8, 2, 5, 9, 12)]
    sides = ["train", "train", "validation", "test", "validation", "test", "test"]
    clips = table("abaabab", filename=names, split=sides)
    assert datasets.split(clips).index.tolist() == [0, 1, 2, 6]
    assert "left out 2 of 3 test clips" in caplog.text
    assert f"{names[3]} (as {names[0]})" in caplog.text
    assert "left out 1 of 2 validation clips" in caplog.text
    assert len(datasets.split(clips, match_sound=False)) == 7


@settings(max_examples=20)
@given(st.randoms(use_true_random=True), st.sampled_from(["drawn", "fold", "given"]))
def test_whatever_the_names_and_order_no_sound_is_on_two_sides_and_no_file_is_lost(
    versions, tmp_path_factory, random, how
):
    folder = tmp_path_factory.mktemp("data")
    source_of = {}
    for number, name in zip(random.sample(range(48), 40), random.sample(range(1000), 40), strict=True):
        source = number // 4
        outing = random.choice(["", f"outing {name}"])
        path = folder / "ab"[source % 2] / outing / (random.choice(["rec_", "é ", "-"]) + str(name))
        path = path.with_suffix(versions[number].suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(versions[number].read_bytes())
        source_of[str(path)] = source
    clips = datasets.load(folder).sample(frac=1, random_state=random.randrange(99))
    if how == "given":
        sources = clips.filename.map(source_of)
        is_held_out = [source >= 10 or (source >= 4 and random.random() < 0.5) for source in sources]
        clips = clips.assign(split=np.where(is_held_out, "test", "train"))

    with mock.patch.object(logger, "warning") as warning:
        result = datasets.split(clips, fold=2 if how == "fold" else None, folds=3, validation_fraction=0.2)
    assert result.split.groupby(result.filename.map(source_of)).nunique().max() == 1
    assert result.leakage_group.nunique() == len(set(source_of.values()))
    left_out = set(source_of) - set(result.filename)
    assert how == "given" or not left_out
    assert all(f"{name} (as" in warning.call_args.args[0] for name in left_out)

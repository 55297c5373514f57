import pandas as pd
import pytest
from helpers import touch

from asc_keras import InputError, datasets


@pytest.mark.parametrize("as_list", [False, True])
def test_pieces_versions_and_subfolders_are_groups_but_numbered_recordings_are_not(tmp_path, as_list):
    together = [["a/walk_part1.wav", "a/walk (Part 2).wav"], ["a/x.wav", "a/x.m4a"], ["b/day/1.wav", "b/day/2.wav"]]
    apart = [["a/rec_001.wav"], ["a/rec_002.wav"], ["b/x.wav"], ["b/part1.wav"], ["b/part2.wav"]]
    names = [name for group in together + apart for name in group]
    touch(tmp_path, *names)
    (tmp_path / "list.csv").write_text("filename,label\n" + "".join(f"{name},{name[0]}\n" for name in names))
    clips = datasets.load(tmp_path / "list.csv" if as_list else tmp_path)
    found = clips.filename.str.removeprefix(f"{tmp_path}/").groupby(clips.group).agg(frozenset)
    assert set(found) == set(map(frozenset, together + apart))


@pytest.mark.parametrize("layout", ["{label}/{outing}", "class_{label}/{outing}", "audio/{label}{outing}"])
def test_a_lists_subfolders_are_groups_however_its_labels_are_spelt(tmp_path, layout):
    rows = [(label, outing, take) for label in "xy" for outing in "123" for take in "12"]
    lines = [f"{layout.format(label=label, outing=outing)}/{take}.wav,{label.upper()}" for label, outing, take in rows]
    (tmp_path / "list.csv").write_text("\n".join(["filename,label", *lines]))
    assert pd.factorize(datasets.load(tmp_path / "list.csv").group)[0].tolist() == [n // 2 for n in range(12)]


@pytest.mark.parametrize("pair", [("a/walk_part1.wav", "a/walk_part2.wav"), ("a/line4/1.wav", "a/line4/2.wav")])
def test_a_group_across_train_and_test_folders_is_refused(tmp_path, pair):
    touch(tmp_path, "train/b/1.wav", f"train/{pair[0]}", f"test/{pair[1]}")
    with pytest.raises(InputError, match="share a group"):
        datasets.split(datasets.load(tmp_path))


def test_taus_names_give_places_and_devices(real_data):
    clips = datasets.load(real_data / "tau_lists/2020_mobile/evaluation_setup/fold1_evaluate.csv")
    meta = datasets.load(real_data / "tau_lists/2020_mobile").query("split == 'test'")
    assert sorted(clips.group + clips.device) == sorted(meta.group + meta.device)


@pytest.mark.parametrize("name", ["001.wav", "take_part1.wav", "day1/001.wav"])
def test_sides_that_use_the_same_names_are_accepted(tmp_path, name):
    touch(tmp_path, *(f"{side}/{label}/{name}" for side in ("train", "test") for label in "ab"))
    clips = datasets.load(tmp_path)
    assert clips.group.nunique() == 4
    datasets.check_can_split(clips)


def test_each_name_is_read_for_itself(tmp_path):
    expected = {
        "a/0 garden.wav": (f"{tmp_path}/a/0 garden", ""),
        "a/1-137-A.ogg": ("137", ""),
        "a/1-137-B-32 (copy).wav": ("137", ""),
        "a/2024-1-15-10.wav": (f"{tmp_path}/a/2024-1-15-10", ""),
        "a/a006_0_30.wav": ("a006", ""),
        "a/bus-milan-190-4489-c.wav": ("milan-190", "c"),
        "a/bus-milan-190-4490-9-s6.wav": ("milan-190", "s6"),
        "a/park-lyon-1144-44031.wav": ("lyon-1144", ""),
        "dog_bark/100032-3-0-0.wav": ("100032", ""),
    }
    touch(tmp_path, *expected)
    clips = datasets.load(tmp_path)
    assert list(zip(clips.group, clips.device, strict=True)) == list(expected.values())
    assert set(clips.fold) == {""}  # So few of ESC's clips do not decide the folds.


def test_one_other_name_costs_esc_no_folds(tmp_path):
    touch(tmp_path, "a/0.wav", "a/1-137-A.ogg", "b/2-138-A.ogg")
    clips = datasets.load(tmp_path)
    assert (clips.fold.tolist(), clips.published.tolist()) == (["", "1", "2"], ["", "ESC", "ESC"])

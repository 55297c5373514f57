import shutil

import pandas as pd
import pytest
from helpers import touch

from asc_keras import InputError, datasets
from asc_keras.common.tables import write_table


def test_esc10_has_its_official_folds(real_data):
    clips = datasets.load(real_data / "esc10")
    assert (pd.crosstab(clips.label, clips.fold).to_numpy() == 8).all()
    assert datasets.split(datasets.given_split(clips, 3)).split.value_counts().to_dict() == {"train": 320, "test": 80}


@pytest.mark.parametrize(
    ("edition", "total", "train", "test"),
    [("2020_mobile", 23035, 13962, 2968), ("2022_mobile", 230350, 139620, 29680), ("2020_3class", 14400, 9185, 4185)],
)
def test_tau_has_its_published_counts(real_data, edition, total, train, test):
    clips = datasets.load(real_data / "tau_lists" / edition)
    assert len(clips) == total
    assert (clips.published == "TAU").sum() == train + test
    assert datasets.given_split(clips, 1).equals(datasets.given_split(clips))
    clips = datasets.split(datasets.given_split(clips))
    assert clips.split.value_counts().to_dict() == {"train": train, "test": test}
    assert "s4" not in set(clips.device[clips.split == "train"])


def test_tau_without_its_lists_says_what_is_missing(real_data, tmp_path):
    (tmp_path / "audio").mkdir()
    shutil.copy(real_data / "tau_lists/2020_mobile/meta.csv", tmp_path)
    with pytest.raises(InputError, match=r"fold1_train\.csv: is missing"):
        datasets.load(tmp_path)


def test_the_2024_subsets_narrow_the_training_clips(real_data):
    clips = datasets.given_split(datasets.load(real_data / "tau_lists/2022_mobile"))
    for name, count in (("split5.csv", 6980), ("split50.csv.gz", 69800)):
        subset = datasets.with_training_list(clips, real_data / "tau_lists/2024/split_setup" / name)
        assert subset.split.value_counts().to_dict() == {"train": count, "test": 29680}


def write_files(folder, texts):
    touch(folder, *texts)
    for name, text in texts.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize("fold", [1, 2, 3, 4, 5])
def test_esc50s_official_folds_are_used_as_published(real_data, fold):
    clips = datasets.load(real_data / "esc50")
    assert (clips.groupby("group").fold.nunique() > 1).sum() == 4
    sides = datasets.split(clips, fold=fold)
    assert sides.groupby("split").label.value_counts().groupby("split").agg(set).to_dict() == {
        "train": {32},
        "test": {8},
    }
    assert set(sides.fold[sides.split == "test"]) == {str(fold)}


def test_a_source_in_two_folds_is_accepted_only_in_escs_own_split(tmp_path):
    names = {"1-10-A-0.wav": "dog", "2-10-B-0.wav": "dog", "1-11-A-1.wav": "cat", "2-12-A-1.wav": "cat"}
    official = pd.DataFrame({"filename": list(names), "fold": [1, 2, 1, 2], "category": names.values()})
    write_files(tmp_path, {"meta/esc50.csv": official.to_csv(index=False)})
    for data in (tmp_path, tmp_path / "meta/esc50.csv"):
        sides = datasets.split(datasets.load(data), fold=2)
        assert sides.filename[sides.split == "test"].tolist() == [
            str(tmp_path / "audio" / name) for name in list(names)[1::2]
        ]

    own = official.rename(columns={"category": "label"})
    for changed, fold in ((own.assign(fold=[1, 2, 2, 1]), 2), (own.assign(split=["train", "test"] * 2), None)):
        write_table(tmp_path / "own.csv", changed)
        clips = datasets.load(tmp_path / "own.csv")
        assert set(clips.published) == {""}
        with pytest.raises(InputError, match="share a group"):
            datasets.check_can_split(clips, fold=fold)


@pytest.mark.parametrize(("test_place", "published"), [("milan-2", "TAU"), ("milan-1", ""), ("garden-2", "")])
@pytest.mark.parametrize(("suffix", "header"), [("csv", "filename\tscene_label\n"), ("txt", "")])
def test_a_users_own_lists_in_taus_layout_are_not_published(tmp_path, test_place, published, suffix, header):
    meta = f"filename\tscene_label\tidentifier\naudio/1.wav\tbus\tmilan-1\naudio/2.wav\tbus\t{test_place}"
    write_files(
        tmp_path,
        {
            "meta.csv": meta,
            f"evaluation_setup/fold1_train.{suffix}": f"{header}audio/1.wav\tbus",
            f"evaluation_setup/fold1_evaluate.{suffix}": f"{header}audio/2.wav\tbus",
        },
    )
    clips = datasets.load(tmp_path)
    assert (clips.split.tolist(), set(clips.published)) == (["train", "test"], {published})


@pytest.mark.parametrize(("listing", "audio"), [("metadata/UrbanSound8K.csv", "audio/"), ("UrbanSound8K.csv", "")])
def test_urbansounds_slices_are_whole_files_in_the_group_of_their_source(tmp_path, listing, audio):
    rows = [
        "slice_file_name,fsID,start,end,salience,fold,classID,class",
        "77-2-0-117.wav,77,58.5,62.5,1,10,2,children_playing",
    ]
    write_files(tmp_path, {listing: "\n".join(rows), f"{audio}fold10/77-2-0-117.wav": ""})
    for data in (tmp_path, tmp_path / listing):
        assert datasets.load(data).fillna(-1).to_numpy().tolist() == [
            [
                str(tmp_path / f"{audio}fold10/77-2-0-117.wav"),
                -1,
                -1,
                "children_playing",
                "",
                "77",
                "10",
                "",
                "UrbanSound8K",
            ]
        ]


@pytest.mark.parametrize("year", [2016, 2017])
def test_tut_has_its_official_folds_and_recordings(real_data, tmp_path, year):
    truth = pd.read_csv(real_data / "tut2016/clips.csv", dtype=str)
    truth["name"] = "audio/" + truth.name + ".wav"
    meta = truth[["name", "label"] if year == 2016 else ["name", "label", "group"]]
    tables = {"meta.txt": meta}
    for fold, rows in truth.groupby("fold"):
        tables[f"evaluation_setup/fold{fold}_evaluate.txt"] = rows[["name", "label"]]
    write_files(tmp_path, {name: rows.to_csv(sep="\t", header=False, index=False) for name, rows in tables.items()})
    clips = datasets.load(tmp_path)
    assert clips[["label", "group", "fold"]].equals(truth[["label", "group", "fold"]])
    assert set(clips.published) == {"TUT"}
    assert (datasets.split(clips, fold=1).split == "test").sum() == 290


def test_tuts_lists_are_a_users_own_if_they_part_a_recording(tmp_path):
    rows = ["audio/a001_0_30.wav\tcafe/restaurant\n", "audio/a001_30_60.wav\tcafe/restaurant\n"]
    lists = {f"evaluation_setup/fold{number}_evaluate.txt": row for number, row in enumerate(rows, 1)}
    write_files(tmp_path, {"meta.txt": "".join(rows), **lists})
    assert datasets.load(tmp_path)[["group", "fold", "published"]].to_numpy().tolist() == [
        ["a001", "1", ""],
        ["a001", "2", ""],
    ]

import shutil

import pandas as pd
import pytest
from helpers import touch

from asc_keras import InputError, datasets
from asc_keras.common.tables import write_table

CLEAN = "filename,label,device,fold\na/1.wav,NA,p,1\na/2.wav,007,q,2\n"


def listed(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return datasets.load(tmp_path / "list.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("label", "scene_label"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("filename,label", '"File Name",LABEL'),
        CLEAN.replace("\n", ",,\n,,,,,\n\n"),
        "My recordings\n\n" + CLEAN,
        CLEAN.replace(",1\n", ",1.0\n"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    assert listed(tmp_path, text).drop(columns=["group", "start", "end", "published"]).to_numpy().tolist() == [
        [str(tmp_path / "a/1.wav"), "NA", "p", "1", ""],
        [str(tmp_path / "a/2.wav"), "007", "q", "2", ""],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,park\n", "no header"),
        ("filename,label\n", "lists no recordings"),
        (CLEAN + "b.wav,\n", "line 4 has no label"),
        (CLEAN + "./a/1.wav,x\n", "line 4 repeats"),
        ("filename,label\na.wav,street, busy\n", "line 2 has more cells"),
        ('filename,label\na.wav,"park\nb.wav,bus\n', "close its quote"),
        ("filename,label,scene_label\na.wav,x,y\n", "two columns"),
        ("filename,label,split\na.wav,x,dev\n", "line 2 has the split dev"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_list_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"list.csv: .*{message}"):
        listed(tmp_path, text)


def test_written_labels_are_no_formulas_and_read_back(tmp_path):
    labels = ["=1+1", "'=1+1", "@x", "-3 dB", "'tis", 'a,"b"']
    write_table(tmp_path / "list.csv", pd.DataFrame({"filename": list("abcdef"), "label": labels}))
    assert not pd.read_csv(tmp_path / "list.csv").label.str.match("[=@-]").any()
    assert datasets.load(tmp_path / "list.csv").label.tolist() == labels


def test_class_folders_give_labels_and_groups(tmp_path):
    touch(tmp_path, "bus/1.wav", "park/monday/1.wav", "park/monday/deep/2.wav", "README.txt")
    assert datasets.load(tmp_path)[["label", "group"]].to_numpy().tolist() == [
        ["bus", f"{tmp_path}/bus/1"],
        ["park", f"{tmp_path}/park/monday"],
        ["park", f"{tmp_path}/park/monday"],
    ]


def test_train_and_test_folders_are_a_split_not_classes(tmp_path):
    touch(tmp_path, "Test/bus/1.wav", "train/bus/2.wav")
    assert datasets.load(tmp_path)[["label", "split"]].to_numpy().tolist() == [["bus", "test"], ["bus", "train"]]


def test_a_recording_outside_any_class_is_named(tmp_path):
    touch(tmp_path, "bus/1.wav", "stray.wav")
    with pytest.raises(InputError, match=r"stray\.wav"):
        datasets.load(tmp_path)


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


def test_esc50_is_read_from_its_own_list(tmp_path):
    touch(tmp_path, "meta/esc50.csv")
    (tmp_path / "meta/esc50.csv").write_text("filename,fold,target,category,src_file\n1-100032-A-0.wav,1,0,dog,100032")
    assert datasets.load(tmp_path).drop(columns=["start", "end", "published"]).iloc[0].tolist() == [
        str(tmp_path / "audio/1-100032-A-0.wav"),
        "dog",
        "",
        "100032",
        "1",
        "",
    ]

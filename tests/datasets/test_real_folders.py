import csv
import unicodedata

import pandas as pd
import pytest
from helpers import tone, touch, write_wav
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, datasets

LABELS = st.text(st.characters(exclude_categories=["C", "Z"]) | st.just(" "), min_size=1, max_size=6).filter(
    lambda text: text == text.strip() == unicodedata.normalize("NFC", text) and not text.startswith("'")
)


@given(
    st.lists(LABELS | st.sampled_from(["NA", "null", "1e3", "007"]), min_size=1, max_size=5, unique_by=str.casefold),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.permutations(["Filename", "Label", "Notes"]),
)
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, labels, separator, ending, quoting, columns):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    table = pd.DataFrame({"Filename": [f"{n}.wav" for n in range(len(labels))], "Label": labels, "Notes": "a;b,\nc"})
    table[columns].to_csv(
        path, sep=separator, lineterminator=ending, quoting=quoting, index=False, encoding="utf-8-sig"
    )
    assert datasets.load(path).label.tolist() == labels


def test_a_list_finds_its_files_despite_case_and_split_accents(tmp_path):
    touch(tmp_path, "Cafe\u0301/REC.WAV")
    (tmp_path / "list.csv").write_text("filename,label\ncafé\\rec.wav,x\n")
    assert datasets.load(tmp_path / "list.csv").filename[0] == str(tmp_path / "Cafe\u0301/REC.WAV")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("list.csv", "filename,label\nC:\\rec\\a.wav,x", "on a Windows drive"),
        ("list.csv", "filename,label\na.wav,Park\nb.wav,park", "'Park' and 'park'"),
        ("list.csv", "filename,label,fold\na.wav,x,1\nb.wav,x,", "line 3 has the fold ''"),
        ("list.csv", "filename,label,fold\na.wav,x,n/a", "line 2 has the fold 'n/a'"),
        ("list.csv", "filename,label,group\na.wav,x,park B\nb.wav,x,park b", "'park B' and 'park b'"),
        ("list.xlsx", "PK", "save it as CSV"),
    ],
)
def test_what_cannot_be_read_safely_is_explained(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        datasets.load(tmp_path / name)


@pytest.mark.parametrize("as_list", [False, True])
def test_pieces_versions_and_subfolders_are_groups_but_numbered_recordings_are_not(tmp_path, as_list):
    together = [["a/walk_part1.wav", "a/walk (Part 2).wav"], ["a/x.wav", "a/x.m4a"], ["b/day/1.wav", "b/day/2.wav"]]
    apart = [["a/rec_001.wav"], ["a/rec_002.wav"], ["b/x.wav"], ["b/part1.wav"], ["b/part2.wav"]]
    names = [name for group in together + apart for name in group]
    touch(tmp_path, *names)
    (tmp_path / "list.csv").write_text("filename,label\n" + "".join(f"{name},{name[0]}\n" for name in names))
    clips = datasets.load(tmp_path / "list.csv" if as_list else tmp_path)
    found = clips.filename.str.removeprefix(f"{tmp_path}/").groupby(datasets.leakage_groups(clips)).agg(frozenset)
    assert set(found) == set(map(frozenset, together + apart))


def test_taus_names_give_places_and_devices(real_data):
    clips = datasets.load(real_data / "tau_lists/2020_mobile/evaluation_setup/fold1_evaluate.csv")
    meta = datasets.load(real_data / "tau_lists/2020_mobile").query("split == 'test'")
    assert sorted(clips.group + clips.device) == sorted(meta.group + meta.device)


def test_what_is_passed_over_is_said(tmp_path, capsys):
    touch(tmp_path, "a/1.wav", "a/Thumbs.db", "a/.DS_Store", "a/take2", "empty/notes.txt")
    datasets.load(tmp_path)
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == [
        "passing over take2",
        "passing over empty",
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.wav", "a/.2.m4a.icloud"], "2.m4a is still in iCloud"),
        (["train/a/1.wav", "test/2.wav"], "no class folder holds test/2.wav"),
        (["train/a/1.wav", "test/a/2.wav", "extra/3.wav"], "train and test folders beside others"),
        (["a/caf\udce9.wav"], "not UTF-8"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(tmp_path, names, message):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        datasets.load(tmp_path)


def test_the_survey_counts_minutes_and_points_out_classes_recorded_differently(tmp_path):
    for number in range(4):
        for label, suffix, rate in (("a", "wav", 16000), ("b", "flac", 16000), ("c", "wav", 8000), ("d", "mp3", 16000)):
            write_wav(tmp_path / label / f"{number}.{suffix}", tone(440), rate)
    survey = datasets.survey(datasets.split(datasets.load(tmp_path)), [30] * 16)
    assert survey.classes["a"] == {"train": {"files": 3, "minutes": 1.5}, "test": {"files": 1, "minutes": 0.5}}
    assert [doubt.split(":")[0] for doubt in survey.doubts] == [
        "100% of c is 8,000 Hz, but 0% of the rest",
        "100% of d is mp3, but 0% of the rest",
    ]


@pytest.mark.parametrize("layout", ["{label}/{outing}", "class_{label}/{outing}", "audio/{label}{outing}"])
def test_a_lists_subfolders_are_groups_however_its_labels_are_spelt(tmp_path, layout):
    rows = [(label, outing, take) for label in "xy" for outing in "123" for take in "12"]
    lines = [f"{layout.format(label=label, outing=outing)}/{take}.wav,{label.upper()}" for label, outing, take in rows]
    (tmp_path / "list.csv").write_text("\n".join(["filename,label", *lines]))
    assert datasets.leakage_groups(datasets.load(tmp_path / "list.csv")).tolist() == [n // 2 for n in range(12)]


@pytest.mark.parametrize("pair", [("a/walk_part1.wav", "a/walk_part2.wav"), ("a/line4/1.wav", "a/line4/2.wav")])
def test_a_group_across_train_and_test_folders_is_refused(tmp_path, pair):
    touch(tmp_path, "train/b/1.wav", f"train/{pair[0]}", f"test/{pair[1]}")
    with pytest.raises(InputError, match="share a group"):
        datasets.split(datasets.load(tmp_path))


def test_a_recording_under_two_labels_is_pointed_out(tmp_path):
    touch(tmp_path, "a/1.wav", "a/2.wav", "b/3.wav")
    clips = datasets.load(tmp_path).assign(features_hash=list("pqp"), split="train")
    assert datasets.survey(clips, [1] * 3).doubts[0].startswith(f"{tmp_path}/a/1.wav, {tmp_path}/b/3.wav are one")

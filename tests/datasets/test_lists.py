import csv
import math
import unicodedata

import numpy as np
import pandas as pd
import pytest
from helpers import tone, touch, write_wav
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, datasets
from asc_keras.common.tables import write_table

CLEAN = "filename,label,device,fold\na/1.wav,NA,p,1\na/2.wav,007,q,2\n"


LABELS = st.text(st.characters(exclude_categories=["C", "Z"]) | st.just(" "), min_size=1, max_size=6).filter(
    lambda text: text == text.strip() == unicodedata.normalize("NFC", text) and not text.startswith("'")
)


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
        ("a.wav,park\n", "has the columns a.wav, park, but needs filename and label"),
        ("filename,label\n", "lists no recordings"),
        (CLEAN + "b.wav,\n", "line 4 has no label"),
        (CLEAN + "./a/1.wav,NA\n", "line 4 repeats"),
        (CLEAN + "./a/1.wav,x\n", "line 4 .* a clip has one label"),
        ("My list\npath;Class;notes\na.wav;x;", "has the columns path, Class, notes, but needs filename and label"),
        ("filename,label\na.wav,street, busy\n", "line 2 has more cells"),
        ('filename,label\na.wav,"park\nb.wav,bus\n', "close its quote"),
        ("filename,label,scene_label\na.wav,x,y\n", "two columns"),
        ("filename,label,split\na.wav,x,spare\n", "line 2 has the split spare"),
        ("filename,label\na.wav,café".encode("cp1252"), "UTF-8"),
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


@pytest.mark.parametrize(
    "header", ["start,end", "start_time,end_time", "onset,offset", "Start (s),End (s)", "Begin,End"]
)
def test_a_file_may_have_many_stretches_which_share_a_group(tmp_path, header):
    clips = listed(tmp_path, f"filename,{header},label\na.wav,0,5,x\na.wav,5,7.5,y\nb.wav,,,x\nc.wav,1,2,x")
    np.testing.assert_array_equal(clips[["start", "end"]], [[0, 5], [5, 7.5], [math.nan, math.nan], [1, 2]])
    assert pd.factorize(clips.group)[0].tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("start", "end", "seconds"),
    [
        ("1,5", "83,250", [1.5, 83.25]),
        ("1,500", "2,250", [1.5, 2.25]),
        ("0:05", "1:23.5", [5, 83.5]),
        ("59:59,5", "1:00:01", [3599.5, 3601]),
        ("5 s", "1,200.5", [5, 1200.5]),
        ("1e-05", "1.200,5", [0.00001, 1200.5]),
    ],
)
def test_times_are_read_as_people_write_them(tmp_path, start, end, seconds):
    clips = listed(tmp_path, f"filename;start;end;label\na.wav;{start};{end};x")
    assert [clips.start[0], clips.end[0]] == seconds


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        ("start;end", ["900;1,200"], "line 2 .* could be 1.200 or 1200 s"),
        ("start;end", ["5;"], "line 2 has only one of"),
        ("start;end", ["5;2"], "line 2 ends at 2, before"),
        ("start;end", ["5;5"], "line 2 starts and ends at 5 s"),
        ("start;end", ["-1;2"], "line 2 has the time '-1'"),
        ("start;end", ["0;nan"], "line 2 has the time 'nan'"),
        ("start;end", ["0;1:75"], "line 2 has the time '1:75'"),
        ("start;end", ["0;1", "0;1"], "line 3 repeats"),
        ("start;end", ["0;1", ";"], "line 3 has all of"),
        ("start;duration", ["0;1"], "times in start, duration"),
        ("offset;duration", ["0;1"], "times in offset, duration"),
        ("start_ms;end_ms", ["0;1000"], "times in start_ms, end_ms"),
        ("from;to", ["0;1"], "times in from, to"),
        ("xmin;xmax", ["0;1"], "times in xmin, xmax"),
        ("start;end", ["1m30s;2m"], "line 2 has the time '1m30s'"),
        ("start", ["5"], "times in start"),
    ],
)
def test_times_that_could_be_misread_are_refused(tmp_path, columns, rows, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, "\n".join([f"filename;label;{columns}", *(f"a.wav;x;{row}" for row in rows)]))


def test_columns_that_only_describe_a_whole_file_are_passed_over(tmp_path):
    clips = listed(tmp_path, "filename,label,duration,start_date,stop,published\na.wav,x,3,2024-05-01,Zoo,yes")
    assert (math.isnan(clips.start[0]), clips.published[0]) == (True, "")


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("start_time,end_time", "2024-05-01 08:00,2024-05-01 08:05"),
        ("start_time,duration", "01/05/2024 08:00,30"),
        ("start,end", "Kamppi,Pasila"),
        ("offset", "0.2"),
        ("stop,duration", "1204,30"),
    ],
)
def test_dates_and_places_are_no_stretches_and_the_log_says_so(tmp_path, caplog, columns, cells):
    clips = listed(tmp_path, f"filename,label,{columns}\na.wav,x,{cells}")
    assert clips[["start", "end"]].isna().all(axis=None)
    assert "its files are used whole" in caplog.text


@pytest.mark.parametrize("columns", ["start,stop", "t_start,t_end", "Start (mm:ss),End (mm:ss)"])
def test_times_have_many_headings_and_na_means_the_whole_file(tmp_path, columns):
    clips = listed(tmp_path, f"filename,label,{columns}\na.wav,x,0:01,0:02\nb.wav,x,NA,NA")
    assert clips[["start", "end"]].fillna(-1).to_numpy().tolist() == [[1, 2], [-1, -1]]


@pytest.mark.parametrize("later_note", ["near", 'a 5" pipe'])
def test_an_open_quote_in_an_unused_column_swallows_no_rows(tmp_path, later_note):
    with pytest.raises(InputError, match=r"line 3 .* close its quote"):
        listed(tmp_path, f'filename,label,note\na.wav,x,\nb.wav,x,"far\nc.wav,y,{later_note}\nd.wav,y,')


def test_a_note_may_run_over_several_lines(tmp_path):
    clips = listed(tmp_path, 'filename,label,note\na.wav,x,"far,\nwindy, wet, and cold"\nb.wav,y,')
    assert clips.label.tolist() == ["x", "y"]


def test_a_group_stated_for_one_stretch_holds_for_its_recording(tmp_path):
    clips = listed(tmp_path, "filename,start,end,label,group\na.wav,0,1,x,\na.wav,1,2,y,zoo")
    assert clips.group.tolist() == ["zoo", "zoo"]


def with_labels(tmp_path, labels):
    return listed(tmp_path, pd.DataFrame({"filename": range(len(labels)), "label": labels}).to_csv(index=False))


@pytest.mark.parametrize(
    "labels",
    [
        ["dog", "dog,rooster"],
        ["dog", "Siren; Dog"],
        ["dog", "dog|cat"],
        ["dog,cat", "dog,siren"],
        ["dog", "cat", "dog+cat"],
        ["dog", "cat", "cat and dog"],
        ["['dog']", "['dog', 'cat']"],
    ],
)
def test_several_labels_for_a_clip_are_refused(tmp_path, labels):
    with pytest.raises(InputError, match="a clip has one label"):
        with_labels(tmp_path, labels)


def test_an_honest_label_may_have_a_comma_or_a_slash(tmp_path):
    labels = ["mid, café", "cafe/restaurant", "cafe", "street, busy", "street, quiet", "rock & roll", "rock"]
    labels += ["1,5 kHz", "1,8 kHz"]
    assert with_labels(tmp_path, labels).label.tolist() == labels


def test_a_runs_split_loads_as_the_same_clips(tmp_path):
    touch(tmp_path, "Rain /a\\b.wav", "Rain / c .wav", "back\\slash/1.wav", "back\\slash/day 1 /'=2.wav", '"q"/1.wav')
    clips = datasets.load(tmp_path)
    assert sorted(set(clips.label)) == ['"q"', "Rain", "back\\slash"]
    clips = clips.assign(split=["train", "", "test", "train", "validation"], published=["ESC", "", "", "", ""])
    clips.loc[1, ["start", "end"]] = 1 / 3, 1234.000001
    touch(tmp_path, "run/run.json")
    write_table(tmp_path / "run/split.csv", clips.assign(leakage_group=range(5), audio_hash="ab"))
    pd.testing.assert_frame_equal(datasets.load(tmp_path / "run/split.csv", unlabelled_class="other"), clips)


def test_features_are_looked_for_beside_the_listed_recordings(tmp_path):
    (tmp_path / "list.csv").write_text("filename,label\na.wav,x\nb.npy,x\nc,y")
    clips = datasets.load(tmp_path / "list.csv", suffix=".npy")
    assert clips.filename.tolist() == [str(tmp_path / f"{stem}.npy") for stem in "abc"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.wav,x,,", "only the class x"),
        ("a.wav,x,,\nb.npy,y,,", "1 .npy file.*from_arrays"),
        ("a.wav,x,,\nb.wav,y,,", r"cannot find 1 of its 2 files: .*b\.wav"),
        ("a.wav,x,,\ngone/b.wav,y,,", r"cannot find 1 of its 2 files: .*b\.wav"),
        ("a.wav,x,0,0.5\na.wav,y,500,900", "from 500 to 900 s lies after the recording's end at 1 s"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_before_extraction(tmp_path, rows, message):
    write_wav(tmp_path / "a.wav", tone(440))
    with pytest.raises(InputError, match=message):
        datasets.check_trainable(listed(tmp_path, f"filename,label,start,end\n{rows}"))

from pathlib import Path

import numpy as np
import pytest
from helpers import touch, write_wav
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, datasets

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def annotated(folder, tracks, recordings=("walk.wav",)):
    """Recordings of 10 s, and tracks with these texts."""
    for name in recordings:
        write_wav(folder / name, np.zeros(10_000), 1000)
    touch(folder, *tracks)
    for name, text in tracks.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def stretches(data, **options):
    clips = datasets.load(data, **options).fillna(-1)
    return [(Path(clip.filename).stem, clip.start, clip.end, clip.label) for clip in clips.itertuples()]


def test_audacitys_regions_are_clips_and_its_points_are_named(tmp_path, caplog):
    track = '0.000000\t2.500000\tmid, café\n\\\t100.0\t900.0\n3.0\t3.0\tbang\n4,5\t6,0\t12" gong\n7.0\t8.0\t\n'
    annotated(tmp_path, {"walk.txt": track})
    assert stretches(tmp_path) == [("walk", 0, 2.5, "mid, café"), ("walk", 4.5, 6, '12" gong')]
    assert "1 point label" in caplog.text
    assert "walk.wav from 7 to 8 s" in caplog.text
    assert datasets.load(tmp_path).group.nunique() == 1


@pytest.mark.parametrize(
    "name",
    [
        "walk.txt",
        "WALK.wav.TXT",
        "walk_labels.txt",
        "walk.Table.1.selections.txt",
        "Label Track.txt",
        "labels/walk.txt",
    ],
)
def test_a_track_finds_its_recording(tmp_path, name):
    annotated(tmp_path, {name: "1\t2\tx"})
    assert stretches(tmp_path) == [("walk", 1, 2, "x")]


def test_a_track_is_never_given_to_another_recording(tmp_path, caplog):
    tracks = {"a/walk.txt": "1\t2\tx", "a/walk_2.txt": "3\t4\tx", "a/ride.txt": "5\t6\tx"}
    annotated(tmp_path, tracks, ["a/walk.wav", "b/walk.wav", "b/ride.wav"])
    assert datasets.load(tmp_path).filename.tolist() == [str(tmp_path / "a/walk.wav")]
    assert "2 labels without a recording: ride.txt, walk_2.txt" in caplog.text
    assert "2 recordings without labels: b/ride.wav, b/walk.wav" in caplog.text


@pytest.mark.parametrize("column", ["Annotation", "Species", "Call type"])
def test_ravens_views_repeat_one_selection(tmp_path, column):
    rows = [
        f"{RAVEN}\tAvg Power Density (dB FS/Hz)\t{column}\tNotes",
        "1\tWaveform 1\t1\t1.5\t2.5\t100\t900\t\twren\tfaint",
        "1\tSpectrogram 1\t1\t1.5\t2.5\t100\t900\t-75.8\twren\tfaint",
        "2\tWaveform 1\t1\t4\t5\t100\t900\t\t\t",
        "2\tSpectrogram 1\t1\t4\t5\t100\t900\t-70.1\trobin\t",
    ]
    annotated(tmp_path, {"walk.Table.1.selections.txt": "\n".join(rows)})
    expected = [("walk", 1.5, 2.5, "wren"), ("walk", 4, 5, "robin")]
    assert stretches(tmp_path) == stretches(tmp_path / "walk.Table.1.selections.txt") == expected


@pytest.mark.parametrize(("column", "folder"), [("Begin File", ""), ("Begin Path", "L:\\sounds\\")])
def test_ravens_times_run_on_through_several_files(tmp_path, column, folder):
    rows = [
        f"{RAVEN}\t{column}\tFile Offset (s)\tAnnotation",
        f"1\tSpectrogram 1\t1\t1.5\t2.5\t100\t900\t{folder}a.wav\t1.5\twren",
        f"2\tSpectrogram 1\t1\t13.1\t15.3\t100\t900\t{folder}b.wav\t3.1\trobin",
        f"3\tSpectrogram 1\t1\t9\t12\t100\t900\t{folder}a.wav\t9\twren",
    ]
    annotated(tmp_path, {"a.Table.1.selections.txt": "\n".join(rows)}, ["a.wav", "b.wav"])
    assert stretches(tmp_path) == [("a", 1.5, 2.5, "wren"), ("a", 9, 10, "wren"), ("b", 3.1, 5.3, "robin")]


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("Begin File\tAnnotation", ["walk.wav\tx", "b.wav\tx"], "File Offset"),
        ("Begin File\tAnnotation", ["b.wav\tx", "b.wav\tx"], "File Offset"),
        ("File Offset (s)\tAnnotation", ["11\tx", "1\tx"], "Begin File"),
        ("Song\tWeather", ["x\twet", "y\tdry"], "has the columns Song, Weather; name the one"),
    ],
)
def test_a_selection_table_that_could_be_misread_is_refused(tmp_path, columns, cells, message):
    rows = [f"{RAVEN}\t{columns}", *(f"1\tSpectrogram 1\t1\t11\t12\t100\t900\t{cell}" for cell in cells)]
    with pytest.raises(InputError, match=rf"walk\.txt: .*{message}"):
        datasets.load(annotated(tmp_path, {"walk.txt": "\n".join(rows)}, ["walk.wav", "b.wav"]))


@pytest.mark.parametrize(("track", "line"), [("1\t2\tx\n3 4 y", 2), ("about 1\t2\tx\n3\t4\ty", 1)])
def test_a_broken_line_of_a_track_is_named(tmp_path, track, line):
    with pytest.raises(InputError, match=rf"walk\.txt: line {line} is not"):
        datasets.load(annotated(tmp_path, {"walk.txt": track}))


def test_columns_of_measurements_are_no_track(tmp_path):
    annotated(tmp_path, {"dog/1.txt": "0.0\t0.1\t-23.5"}, ["dog/1.wav"])
    assert stretches(tmp_path) == [("1", -1, -1, "dog")]


def test_unlabelled_time_is_used_only_under_a_given_name(tmp_path):
    tracks = {"walk.txt": "1\t2\tx\n2.2\t3\tx\n4\t5\t\n6\t6\tbang\n7\t8\ty", "calm.txt": ""}
    annotated(tmp_path, tracks, ["walk.wav", "calm.wav", "unheard.wav"])
    labelled = [("walk", 1, 2, "x"), ("walk", 2.2, 3, "x"), ("walk", 7, 8, "y")]
    assert stretches(tmp_path) == labelled
    gaps = [("calm", -1, -1, "rest"), ("walk", 0, 1, "rest"), ("walk", 3, 4, "rest"), ("walk", 8, 10, "rest")]
    assert stretches(tmp_path, unlabelled_class="rest") == sorted(labelled + gaps)
    assert datasets.load(tmp_path, unlabelled_class="rest").group.nunique() == 2


def test_time_with_two_labels_is_left_out_and_named(tmp_path, caplog):
    annotated(tmp_path, {"walk.txt": "0\t6\train\n2\t3\tdog\n5\t8\tcar\n7\t9\tcar"})
    assert stretches(tmp_path) == [
        ("walk", 0, 2, "rain"),
        ("walk", 3, 5, "rain"),
        ("walk", 6, 8, "car"),
        ("walk", 7, 9, "car"),
    ]
    assert "3 stretches overlap" in caplog.text
    assert "walk.wav from 2 to 3 s (dog)" in caplog.text
    assert "nothing is left of dog" in caplog.text


def test_tracks_may_lie_in_side_folders(tmp_path):
    annotated(tmp_path, {"train/1.txt": "1\t2\tx", "test/1.txt": "1\t2\tx"}, ["train/1.wav", "test/1.wav"])
    clips = datasets.load(tmp_path)
    assert (clips.split.tolist(), clips.group.nunique()) == (["test", "train"], 2)


def test_a_stray_track_does_not_cost_class_folders_their_labels(tmp_path, caplog):
    annotated(tmp_path, {"dog/1.txt": "1\t2\tloud bit"}, ["dog/1.wav", "dog/2.wav", "cat/3.wav"])
    assert datasets.load(tmp_path).label.tolist() == ["cat", "dog", "dog"]
    assert "1 label track among them: dog/1.txt" in caplog.text


def test_sites_that_are_not_yet_annotated_are_no_classes(tmp_path):
    annotated(tmp_path, {"site1/1.txt": "1\t2\twren"}, ["site1/1.wav", "site2/2.wav", "site2/3.wav"])
    assert stretches(tmp_path) == [("1", 1, 2, "wren")]


def test_a_recording_without_a_track_keeps_the_class_of_its_folder(tmp_path):
    annotated(tmp_path, {"dog/1.txt": "1\t2\tdog"}, ["dog/1.wav", "dog/2.wav"])
    assert stretches(tmp_path) == [("1", 1, 2, "dog"), ("2", -1, -1, "dog")]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4), st.sampled_from("xyz")), min_size=1, max_size=6))
def test_each_second_has_its_one_label_or_the_unlabelled_class_or_is_unused(tmp_path_factory, marks):
    marks = [(start, min(start + length, 10), label) for start, length, label in marks]
    track = "\n".join("\t".join(map(str, mark)) for mark in marks)
    folder = annotated(tmp_path_factory.mktemp("tracks"), {"walk.txt": track})
    found = stretches(folder, unlabelled_class="rest")
    for second in np.arange(10) + 0.5:
        given_labels = {label for start, end, label in marks if start < second < end} or {"rest"}
        expected = given_labels if len(given_labels) == 1 else set()
        assert {label for _, start, end, label in found if start < second < end} == expected

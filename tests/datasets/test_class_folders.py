import pandas as pd
import pytest
from helpers import tone, touch, write_wav
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asc_keras import InputError, datasets
from asc_keras.common.tables import write_table
from asc_keras.common.text import printable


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


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.wav", "a/.2.m4a.icloud"], "2.m4a is still in iCloud"),
        (["train/a/1.wav", "test/2.wav"], "no class folder holds test/2.wav"),
        (["train/a/1.wav", "test/a/2.wav", "extra/3.wav"], "test and train beside other folders"),
        (["train/1.wav", "eval/2.wav"], "no class folder holds"),
        (["bus/1.wav", "park/2.wav", "holdout/3.wav"], "holdout beside other folders"),
        (["bus/1.wav", "park/2.wav", "train/bus/3.wav"], "train beside other folders"),
        (["a/two\nlines.wav"], "has a line break"),
        (["a\r/1.wav"], "has a line break"),
        (["a/1.npy", "b/2.npy"], "from_arrays"),
        (["a/1.wav", "a,b/2.wav"], "a clip has one label"),
        (["a/caf\udce9.wav"], "not UTF-8"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(tmp_path, names, message):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        datasets.load(tmp_path)


def crossed(tmp_path, outer, inner):
    touch(tmp_path, *(f"{first}/{second}/{first}{second}.wav" for first in outer for second in inner))
    return datasets.load(tmp_path)


@pytest.mark.parametrize(
    "sides",
    [
        {"train": "train", "eval": "test"},
        {"Development": "train", "Evaluation": "test"},
        {"train": "train", "dev": "validation", "test": "test"},
        {"bird_train": "train", "bird_test": "test"},
        {"TrainingSet": "train", "held-out": "test"},
        {"1_train_data": "train", "2_eval": "validation", "3_test": "test"},
    ],
)
@pytest.mark.parametrize("inside_classes", [False, True])
def test_sides_are_known_by_many_names(tmp_path, sides, inside_classes):
    labels = ["bus", "train"]
    clips = crossed(tmp_path, labels, sides) if inside_classes else crossed(tmp_path, sides, labels)
    expected = {
        f"{label}{name}" if inside_classes else f"{name}{label}": (label, side)
        for name, side in sides.items()
        for label in labels
    }
    stems = clips.filename.str.extract(r"([^/\\]+)\.wav")[0]
    assert dict(zip(stems, zip(clips.label, clips.split, strict=True), strict=True)) == expected


def test_fold_folders_are_folds(tmp_path):
    clips = crossed(tmp_path, ["fold1", "Fold_02"], ["a", "b"])
    assert sorted(clips.fold + clips.label) == ["1a", "1b", "2a", "2b"]


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (["home", "studio"], ["Rain", "Chainsaw"]),
        (["birds_A", "birds_B"], ["wren", "robin"]),
        (["A", "B"], ["Rain", "Chainsaw"]),
        (["train", "later"], ["wren", "robin"]),
        (["monday", "tuesday"], ["wren", "robin"]),
        (["cv1", "cv2", "cv3", "cv4", "cv5"], ["wren", "robin"]),
        (["fit", "check"], ["class_a", "class_b"]),
        (["part1", "part2", "part3", "part4"], ["class1", "class2"]),
        (["anna", "ben", "cem", "dora"], ["park", "bus"]),
    ],
)
def test_folders_that_divide_the_data_are_never_classes(tmp_path, outer, inner):
    with pytest.raises(InputError, match=f"each hold the folders {', '.join(sorted(inner))}"):
        crossed(tmp_path, outer, inner)


@pytest.mark.parametrize(
    "outer",
    [
        ["lernen", "pruefen"],
        ["entrenamiento", "validación", "prueba"],
        ["训练集", "测试集"],
        ["tr", "te"],
        ["train-clean-100", "dev-clean", "test-clean", "test-other"],
    ],
)
@pytest.mark.parametrize("inner", [["0", "1"], ["."]])
def test_folders_that_only_hint_at_sides_are_never_classes(tmp_path, outer, inner):
    with pytest.raises(InputError, match="seem to divide the data"):
        crossed(tmp_path, outer, inner)


def test_without_a_telling_name_the_outer_folders_are_the_classes_and_the_log_says_so(tmp_path, caplog):
    assert set(crossed(tmp_path, ["Wald", "Bahnhof"], ["Berlin", "Hamburg"]).label) == {"Wald", "Bahnhof"}
    assert "the outer ones are taken as the classes" in caplog.text


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (["bus", "train", "tram"], ["helsinki", "paris"]),
        (["train_station", "test_track", "park"], ["x"]),
        (["test_tone", "dial_tone"], ["x"]),
        (["駅", "公園"], ["Pixel", "Samsung"]),
        (["normal", "abnormal"], ["fan", "pump"]),
        (["0", "1", "2"], ["anna", "ben"]),
        (["robin", "wren"], ["monday", "tuesday"]),
        (["robin", "wren"], ["2024-05-01", "2024-05-02"]),
        (["invalid", "valid"], ["unitA", "unitB"]),
    ],
)
def test_classes_may_have_outings_of_the_same_names(tmp_path, outer, inner):
    clips = crossed(tmp_path, outer, inner)
    assert (set(clips.label), set(clips.split)) == (set(outer), {""})


def test_whatever_can_be_decoded_is_used_and_the_rest_is_named(tmp_path, caplog):
    write_wav(tmp_path / "a/memo.rec", tone(440), format="WAV")
    touch(tmp_path, "a/1.wav", "a/Thumbs.db", "a/.DS_Store", "a/take2", "empty/notes.txt")
    assert datasets.load(tmp_path).filename.tolist() == [str(tmp_path / "a/1.wav"), str(tmp_path / "a/memo.rec")]
    assert caplog.messages == [
        "passing over 2 files other than recordings: a/Thumbs.db, empty/notes.txt",
        "passing over 1 file that cannot be read as recordings: a/take2",
        "passing over 1 folder without recordings: empty",
    ]


@pytest.mark.parametrize("run", ["a", "a/run", "runs/first"])
@pytest.mark.parametrize("suffix", [None, ".npz"])
def test_a_run_among_its_data_hides_no_recording_and_adds_none(tmp_path, caplog, run, suffix):
    names = [f"{label}/1{suffix or '.wav'}" for label in "ab"]
    touch(tmp_path, *names, *(f"{run}/{name}" for name in ("run.json", "checkpoint.npz", "learnt.npz", "model.tflite")))
    assert datasets.load(tmp_path, suffix=suffix).filename.tolist() == [str(tmp_path / name) for name in names]
    assert caplog.messages == []


def test_arrays_are_found_by_their_suffix(tmp_path):
    touch(tmp_path, "a/1.npy", "a/1.wav", "b/2.NPY")
    assert datasets.load(tmp_path, suffix=".npy").filename.tolist() == [
        str(tmp_path / "a/1.npy"),
        str(tmp_path / "b/2.NPY"),
    ]


FOLDERS = st.sampled_from(
    ["bus", "park", "train", "test", "eval", "fold1", "day1", "Rain ", "a,b", "b\\c", "é", "x\ny"]
)
STEMS = st.sampled_from(
    ["1", "001", " x", "walk_part1", "walk_part2", "1-137-A", "a006_0_30", "bus-milan-1-2-a", "'=1"]
)
SUFFIXES = st.sampled_from([".wav", ".wav", ".WAV", ".mp3", ".txt", ".npy", ".xyz"])
PATHS = st.builds(
    lambda folders, stem, suffix: "/".join([*folders, stem + suffix]),
    st.lists(FOLDERS, min_size=1, max_size=3),
    STEMS,
    SUFFIXES,
)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(PATHS, min_size=1, max_size=5, unique_by=str.lower), st.randoms())
def test_every_file_is_used_named_or_refused_and_order_changes_nothing(tmp_path_factory, caplog, names, random):
    folder = tmp_path_factory.mktemp("data")
    touch(folder, *names)
    caplog.clear()
    try:
        clips = datasets.load(folder)
    except InputError:
        return
    for name in names:
        assert str(folder / name) in set(clips.filename) or printable(name) in caplog.text
    assert set(clips.label).isdisjoint(["test", "eval", "fold1"])

    shuffled = clips.sample(frac=1, random_state=random.getrandbits(16))
    for table in (shuffled, shuffled.drop(columns=["group", "device"])):
        write_table(folder / "list.csv", table)
        read_back = datasets.load(folder / "list.csv").set_axis(table.index).sort_index()
        pd.testing.assert_frame_equal(read_back, clips)

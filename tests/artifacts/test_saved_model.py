"""A model file knows its own run, wherever it lies, and so never scores what it learnt from."""

import shutil

import numpy as np
import pytest
import soundfile
import soxr
from helpers import tone, write_wav

import asc_keras
from asc_keras import InputError, Run, SavedModel
from asc_keras.artifacts import export_model, size
from asc_keras.common.tables import write_table


@pytest.fixture(scope="module")
def outings(tmp_path_factory):
    """Two classes of noise in three outings each, of two recordings."""
    folder = tmp_path_factory.mktemp("outings")
    rng = np.random.default_rng(0)
    for label, hz in (("a", 300), ("b", 4000)):
        for number in range(6):
            write_wav(
                folder / label / f"day{number // 2}" / f"{number}.wav", rng.normal(0, 0.1, 32000) + tone(hz, 2) / 9
            )
    return folder


@pytest.fixture(scope="module")
def outings_run(outings, quick_yaml, tmp_path_factory):
    return asc_keras.run(quick_yaml, data=outings, out=tmp_path_factory.mktemp("run"), overrides={"training.epochs": 1})


def test_a_file_in_another_runs_folder_is_scored_on_its_own_split(quick_run, outings_run, tmp_path):
    other = Run(shutil.copytree(outings_run, tmp_path / "other"))
    for original in (quick_run.tflite_model, quick_run.keras_model):
        stranger = shutil.copy(original, other.path / f"stranger{original.suffix}")
        assert SavedModel.open(stranger).run.id == quick_run.id != other.id
        assert asc_keras.evaluate(stranger)["confusion"] == quick_run.scores["confusion"]


def test_an_export_finds_its_run_and_holds_no_path(quick_run, tones, tmp_path):
    exported = export_model(quick_run, tmp_path / "a.tflite").path
    assert asc_keras.evaluate(exported, tones)["clips"] == 9
    assert quick_run.path.parent.name.encode() not in exported.read_bytes()


@pytest.mark.usefixtures("empty_cache")
def test_a_file_whose_run_cannot_be_found_says_so(quick_run, tones, tmp_path, caplog):
    lone = shutil.copy(quick_run.tflite_model, tmp_path)
    assert asc_keras.evaluate(lone, tones)["clips"] == 45
    assert "its training clips are not known" in caplog.text
    with pytest.raises(InputError, match="pass `data`"):
        asc_keras.evaluate(lone)


def test_a_folder_of_folds_names_one_of_them(quick_run, tmp_path):
    shutil.copytree(quick_run, tmp_path / "fold-1")
    with pytest.raises(InputError, match=r"give one of the runs in it, such as .*fold-1"):
        SavedModel.open(tmp_path)


def test_a_sweep_of_seeds_and_folds_names_a_run_and_prefers_the_final_one(quick_run, tmp_path):
    for inside in ("a=1/seed-0/fold-1", "a=2/final"):
        shutil.copytree(quick_run, tmp_path / inside)
        with pytest.raises(InputError) as error:
            SavedModel.open(tmp_path)
        assert str(error.value).endswith(f"such as {tmp_path / inside}")


def test_an_outing_is_still_known_after_the_data_has_moved(outings_run, outings, tmp_path):
    moved = shutil.copytree(outings, tmp_path / "moved")
    for seed, folder in enumerate(moved.glob("*/day*"), 1):
        write_wav(folder / "new.wav", np.random.default_rng(seed).normal(0, 0.1, 32000))
    assert asc_keras.evaluate(outings_run, moved)["clips"] == 6  # The tested outing of each class, now of three.


@pytest.mark.usefixtures("empty_cache")
def test_converted_cuts_of_training_clips_are_left_out_with_nothing_but_the_run(outings_run, outings, tmp_path):
    for number, path in enumerate(outings.glob("*/*/*.wav")):
        cut = 0.5 * soundfile.read(path)[0][3001:]
        write_wav(tmp_path / "copies" / path.parts[-3] / f"x{number}.flac", soxr.resample(cut, 16000, 22050), 22050)
    assert asc_keras.evaluate(outings_run, tmp_path / "copies")["clips"] == 4


def test_a_group_that_spans_two_labels_is_known_under_both(quick_yaml, tmp_path):
    def write_list(name, rows):
        for seed, (label, group, _) in enumerate(rows, 10 * len(name)):
            write_wav(tmp_path / f"{name}-{label}-{group}.wav", tone(300 if label == "a" else 4000, seed=seed))
        lines = [f"{name}-{label}-{group}.wav,{label},{group},{side}" for label, group, side in rows]
        (tmp_path / f"{name}.csv").write_text("\n".join(["filename,label,group,split", *lines]))
        return tmp_path / f"{name}.csv"

    training = write_list("first", [("a", "farm", "train"), ("b", "town", "train")])
    run = asc_keras.run(quick_yaml, data=training, out=tmp_path / "run", overrides={"training.epochs": 1})
    later = write_list("second", [("b", "farm", "test"), ("b", "coast", "test")])
    assert asc_keras.evaluate(run, later)["clips"] == 1


def test_a_file_copied_over_another_runs_own_is_scored_on_its_own_split(quick_run, outings_run, tmp_path):
    other = Run(shutil.copytree(outings_run, tmp_path / "other"))
    shutil.copy(quick_run.tflite_model, other.tflite_model)
    assert asc_keras.evaluate(other)["confusion"] == quick_run.scores["confusion"]


def test_a_runs_own_test_clips_are_not_matched_by_sound_again(quick_run, tmp_path, empty_cache):
    quick_run.clips()[["filename", "label", "split"]].to_csv(tmp_path / "list.csv", index=False)
    scores = asc_keras.evaluate(quick_run, tmp_path / "list.csv")
    assert (scores["clips"], scores["interval"]) == (9, pytest.approx(quick_run.scores["interval"]))
    assert not (empty_cache / "fingerprints-v1").exists()


def test_a_test_file_that_was_replaced_by_a_training_clip_is_left_out(quick_run, tmp_path):
    run = Run(shutil.copytree(quick_run, tmp_path / "run"))
    clips = run.clips()
    clips.loc[run.clips("test").index[0], "filename"] = shutil.copy(run.clips("train").filename.iloc[0], tmp_path)
    write_table(run.split, clips)
    assert asc_keras.evaluate(run)["clips"] == 8


def test_a_run_that_missed_its_budget_can_be_measured(quick_run, tmp_path):
    run = Run(shutil.copytree(quick_run, tmp_path / "run"))
    run.tflite_model.unlink()
    assert size(run).bytes == run.record.bytes


def test_a_model_for_arrays_is_measured_by_name():
    assert size("frame_cnn").input_shape[0] == 64

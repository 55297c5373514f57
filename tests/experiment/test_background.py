"""Calls that were marked in Raven, from the tables to a table of what the model finds."""

import csv
import io
import shutil
from unittest.mock import patch

import numpy as np
import pytest
from helpers import tone, write_wav

import asc_keras
from asc_keras import Classifier, datasets
from asc_keras.artifacts import evaluate
from asc_keras.experiment.choosing import choose_experiment
from asc_keras.experiment.repeats import sweeps

RATE = 16000
SECONDS = 16
CALLS = [(2, 2.5, "owl"), (6, 6.5, "wren"), (9, 9.5, "owl"), (13, 13.5, "wren")]
PITCHES_HZ = {"owl": 400, "wren": 4000}


def write_night(path, seed):
    sound = 0.01 * np.random.default_rng(seed).standard_normal(SECONDS * RATE)
    for start, end, label in CALLS:
        sound[int(start * RATE) : int(end * RATE)] = tone(PITCHES_HZ[label] + 5 * seed, end - start, seed=seed)
    return write_wav(path, sound)


def write_table(path, calls):
    rows = [f"{number}\tSpectrogram 1\t{start}\t{end}\t{label}" for number, (start, end, label) in enumerate(calls, 1)]
    path.write_text("\n".join(["Selection\tView\tBegin Time (s)\tEnd Time (s)\tSpecies", *rows]))


def write_survey(folder, calls=CALLS):
    for night in range(5):
        write_night(folder / f"{night}.WAV", night)
        write_table(folder / f"{night}.Table.1.selections.txt", calls)
    return folder


def write_tracks(folder):
    for night in range(2):
        write_night(folder / f"{night}.wav", night)
        (folder / f"{night}.txt").write_text("0\t1\towl\n2\t5\twren\n")
    return folder


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return write_survey(tmp_path_factory.mktemp("survey"))


@pytest.fixture(scope="module")
def run(survey, quick_yaml, tmp_path_factory):
    overrides = {"unlabelled_class": "background", "training.epochs": 10}
    return asc_keras.run(quick_yaml, data=survey, out=tmp_path_factory.mktemp("runs") / "calls", overrides=overrides)


def class_between(data, **overrides):
    return choose_experiment("small_data", {"data": data, **overrides}).settings.unlabelled_class


def test_the_time_between_ravens_selections_is_background_unless_told_otherwise(survey, tmp_path):
    assert class_between(survey) == "background"
    assert class_between(survey, unlabelled_class=None) is None
    assert class_between(survey, unlabelled_class="wind") == "wind"
    assert class_between(write_survey(tmp_path, [*CALLS, (0, 1, "Noise")])) == "Noise"


@pytest.mark.parametrize(("nights_with_gap", "expected"), [(0, None), (1, None), (2, "background")])
def test_gaps_in_too_few_recordings_to_split_make_no_class(nights_with_gap, expected, tmp_path):
    write_survey(tmp_path, [(0, 8, "owl"), (8, SECONDS, "wren")])
    for night in range(nights_with_gap):
        write_table(tmp_path / f"{night}.Table.1.selections.txt", [(0, 8, "owl"), (9, SECONDS, "wren")])
    assert class_between(tmp_path) == expected


@pytest.mark.parametrize("step", [1, -1])
def test_in_a_sweep_each_data_set_decides_for_itself(step, survey, tmp_path):
    expected = {str(survey): "background", str(write_tracks(tmp_path / "tracks")): None}
    with (
        patch.object(sweeps, "check_and_share", side_effect=InterruptedError) as check,
        pytest.raises(InterruptedError),
    ):
        asc_keras.run("small_data", sweep={"data": list(expected)[::step]}, out=tmp_path / "sweep")
    assert {one.settings.data: one.settings.unlabelled_class for one in check.call_args.args[0]} == expected


def test_audacitys_gaps_are_not_taken_but_the_survey_points_them_out(tmp_path):
    assert class_between(write_tracks(tmp_path)) is None

    def doubts(**options):
        clips = datasets.load(tmp_path, **options).assign(split="train")
        return datasets.survey(clips, clips.end - clips.start).doubts

    assert doubts()[0].startswith("only 25% of the recordings' time has a label")
    assert doubts(unlabelled_class="rest") == []


def test_the_calls_and_not_the_gaps_set_the_length_of_the_input(run):
    assert run.settings.clip_seconds == 0.5


def test_a_file_whose_run_is_gone_is_still_scored_on_the_gaps(run, survey, tmp_path):
    file = shutil.copy(run.tflite_model, tmp_path)
    with patch("asc_keras.artifacts.saved_model.SavedModel.run", None):
        assert evaluate(file, survey)["clips"] == 5 * (2 * len(CALLS) + 1)


def test_the_segments_are_the_calls_alone(run, tmp_path):
    classifier = Classifier(run)
    assert classifier.smoother().smoothing == 0.25
    found = list(classifier.segments(write_night(tmp_path / "new.wav", 9), smoothing=0.05))
    assert [segment.label for segment in found] == [label for _, _, label in CALLS]
    assert [(segment.start + segment.end) / 2 for segment in found] == pytest.approx([2.25, 6.25, 9.25, 13.25], abs=0.2)


def test_one_table_holds_several_recordings_and_loads_again(cli, run, tmp_path):
    nights = [write_night(tmp_path / f"{night}.WAV", night) for night in (7, 8)]
    table = cli("predict", run.path, tmp_path, "--format", "raven", "--smoothing", 0.05)[1]
    rows = list(csv.DictReader(io.StringIO(table), delimiter="\t"))
    assert [row["Begin Path"] for row in rows] == [str(night) for night in nights for _ in CALLS]
    seconds_before = [float(row["Begin Time (s)"]) - float(row["File Offset (s)"]) for row in rows]
    assert seconds_before == pytest.approx([0] * 4 + [SECONDS] * 4)

    (tmp_path / "found.txt").write_text(table, "utf-8")
    clips = datasets.load(tmp_path)
    assert clips.filename.tolist() == [row["Begin Path"] for row in rows]
    assert ((clips.start + clips.end) / 2).tolist() == pytest.approx([2.25, 6.25, 9.25, 13.25] * 2, abs=0.2)

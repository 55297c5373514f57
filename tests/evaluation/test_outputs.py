import json

import numpy as np
import pandas as pd
import pytest

from asc_keras import InputError
from asc_keras.challenge import score_output
from asc_keras.common.tables import write_table
from asc_keras.evaluation import predictions_table, read_logits, read_output

REFERENCE = "filename\tscene_label\naudio/0.wav\tbus\naudio/1.wav\tpark\n"
OUTPUT = "filename\tscene_label\tpark\tbus\n1.wav\tpark\t0.5\t0.5\naudio/0.wav\tbus\t0.2\t0.8\n"


def scored(tmp_path, text):
    (tmp_path / "list.csv").write_text(REFERENCE)
    (tmp_path / "out.csv").write_text(text, newline="")
    return score_output(tmp_path / "out.csv", tmp_path / "list.csv")


@pytest.mark.parametrize(
    "text",
    [
        OUTPUT,
        OUTPUT.replace("\n", "\r\n"),
        OUTPUT.replace("\t", ","),
        OUTPUT.replace("\t", ";").replace("0.", "0,").replace(",wav", ".wav"),
    ],
)
def test_rows_match_by_name_and_columns_by_heading(tmp_path, text):
    scores = scored(tmp_path, text)
    assert (scores["accuracy"], scores["log_loss"]) == (1, pytest.approx(-np.log([0.5, 0.8]).mean()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OUTPUT.rsplit("audio", 1)[0], "no row for 0.wav"),
        (OUTPUT + "2.wav\tbus\t0\t1\n", "rows for 2.wav"),
        (OUTPUT + "1.wav\tbus\t0\t1\n", "more than one row for 1.wav"),
        (OUTPUT.replace("0.2", "nan"), "0.wav are not all numbers"),
        (OUTPUT.replace("0.2\t0.8", "-0.2\t1.2"), "0.wav include a negative"),
        (OUTPUT.replace("0.5\t0.5", "0.5\t0.4"), "1.wav do not sum to 1"),
        (OUTPUT.replace("wav\tpark", "wav\ttram"), "scene_label of 1.wav"),
        (OUTPUT.replace("park", "tram"), "the class park"),
    ],
)
def test_a_faulty_output_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=f"out.csv: .*{message}"):
        scored(tmp_path, text)


def test_a_real_system_gets_its_known_scores_by_device_group(cli, real_data):
    reference = real_data / "tau_lists/2022_mobile/evaluation_setup/fold1_evaluate.csv"
    scores = json.loads(cli("score", real_data / "outputs/prob_32.npy", "--reference", reference, "--json")[1])
    assert scores["plain_accuracy"] == pytest.approx(0.46088, abs=5e-6)
    assert scores["log_loss"] == pytest.approx(1.46856, abs=5e-6)
    assert {name: each["clips"] for name, each in scores["device_groups"].items()} == {
        "real": 9880,
        "seen": 9900,
        "unseen": 9900,
    }


def test_a_real_submission_is_read(real_data):
    reference = pd.DataFrame({"filename": [f"audio/{n}.wav" for n in range(8640)], "label": "indoor"})
    output = read_output(real_data / "outputs/Singh_IITMandi_task1b_1.output.csv", reference)
    assert output.labels == ["indoor", "outdoor", "transportation"]
    assert output.probabilities[1].tolist() == [0.021556173, 0.0066831047, 0.9717606]


def test_a_runs_own_predictions_score_as_the_run_did(quick_run):
    scores = score_output(quick_run.predictions, quick_run.split)
    assert (scores["confusion"], scores["log_loss"]) == (
        quick_run.scores["confusion"],
        pytest.approx(quick_run.scores["log_loss"]),
    )


STRETCHES = pd.DataFrame(
    {"filename": "/data/day.wav", "start": [0, 1 / 3], "end": [1 / 3, 90], "label": ["bus", "park"], "device": ""}
)


def test_stretches_are_matched_by_their_times(tmp_path):
    table = predictions_table(STRETCHES, np.array([[0.75, 0.25], [0.125, 0.875]]), ["bus", "park"])
    assert table.columns.tolist()[:4] == ["filename", "start", "end", "label"]
    write_table(tmp_path / "out.csv", table[::-1])
    assert read_output(tmp_path / "out.csv", STRETCHES).probabilities[:, 0].tolist() == [0.75, 0.125]

    (tmp_path / "logits.csv").write_text("filename,onset,offset,bus,park\nday.wav,0.333,1:30,-1,4\nday.wav,0,0.333,3,2")
    assert read_logits(tmp_path / "logits.csv", STRETCHES[1:]).to_numpy().tolist() == [[4]]


def test_a_whole_files_answer_is_not_taken_for_a_stretch(tmp_path):
    (tmp_path / "logits.csv").write_text("filename,bus,park\nday.wav,3,2")
    with pytest.raises(InputError, match="no columns start and end"):
        read_logits(tmp_path / "logits.csv", STRETCHES)


def test_whole_files_have_no_columns_of_times():
    table = predictions_table(STRETCHES.assign(start=np.nan, end=np.nan), np.eye(2), ["bus", "park"])
    assert table.columns.tolist() == ["filename", "label", "device", "predicted", "p(bus)", "p(park)"]


@pytest.mark.parametrize(
    "text",
    [
        "File Name,Scene Label,Park,BUS,Remarks\n1.wav,PARK,0.5,0.5,windy\n0.wav,Bus,0.2,0.8,\n",
        "id,filename,scene_label,park,bus,confidence\n1,1.wav,park,0.5,0.5,0.5\n2,0.wav,bus,0.2,0.8,0.8\n",
        "My system\n\n,filename,scene_label,park,bus,\n0,1.wav,park, 0.5 ,0.5,\n1,0.wav,bus,0.2,0.8,\n",
    ],
)
def test_an_output_file_is_read_as_leniently_as_a_list(tmp_path, text):
    (tmp_path / "out.csv").write_text(text)
    output = read_output(tmp_path / "out.csv", pd.DataFrame({"filename": ["0.wav", "1.wav"], "label": ["bus", "park"]}))
    assert (output.labels, output.stated.tolist()) == (["park", "bus"], ["bus", "park"])
    assert output.probabilities.tolist() == [[0.2, 0.8], [0.5, 0.5]]

import json

import numpy as np
import pandas as pd
import pytest

from asc_keras import InputError
from asc_keras.evaluation.outputs import read_output
from asc_keras.experiment import score_output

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

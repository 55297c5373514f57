import csv
import io
import json

import pandas as pd
import pytest
from scipy import stats

import asc_keras
from asc_keras import InputError, Run, load_experiment
from asc_keras.evaluation.comparing import comparison_page, format_comparison
from asc_keras.experiment import compare
from asc_keras.runs.answers import seed_numbers, shared_groups
from asc_keras.runs.summary import write_summary

ODD = r"=a|b_c*<i>&%#{\x}"


@pytest.fixture
def write_seeds(write_run, quick_run, tmp_path):
    def write(name, wrong_by_seed):
        folder = Run(tmp_path / name)
        for seed, wrong in enumerate(wrong_by_seed):
            write_run(
                Run(folder.path / f"seed-{seed}"), load_experiment(quick_run.settings, {"seed": seed}), wrong=wrong
            )
        write_summary(folder, [f"seed-{seed}" for seed in range(len(wrong_by_seed))], {})
        return folder

    return write


@pytest.fixture
def two_runs(write_run, quick_run, tmp_path):
    other_settings = load_experiment(quick_run.settings, {"training.epochs": 9, "model.note": ODD})
    return [quick_run, write_run(Run(tmp_path / "other"), other_settings, wrong=6)]


def test_more_seeds_do_not_pass_for_more_recordings(write_seeds, quick_run):
    folder = write_seeds("seeds", [0, 0, 0])
    pooled = folder.scores["pooled"]
    assert pooled["interval"] == pytest.approx(quick_run.scores["interval"])
    assert (pooled["clips"], pooled["classes"]["NA"]["clips"]) == (9, 3)
    predictions = pd.read_csv(folder.predictions)
    assert (len(predictions), predictions.group.nunique(), predictions.run.nunique()) == (27, 9, 3)


def test_folds_that_chose_different_seeds_count_as_one_seed(write_run, quick_run, tmp_path):
    runs = []
    for fold, seed in [(1, 7), (2, 3), (1, 8)]:
        settings = load_experiment(quick_run.settings, {"split.fold": fold, "seed": seed})
        runs.append(write_run(Run(tmp_path / str(seed)), settings))
    assert seed_numbers(runs) == [0, 0, 1]


def test_groups_hold_across_runs_and_each_runs_numbers_stay_its_own():
    clips = pd.DataFrame(
        {
            "filename": ["a.wav", "b.wav", "c.wav", "d.wav", "a.wav", "e.wav"],
            "group": ["", "", "park", "park", "", ""],
            "run": [0, 0, 0, 1, 1, 1],
            "leakage_group": [0, 0, 1, 5, 6, 0],
        }
    )
    assert shared_groups(clips).tolist() == [0, 0, 1, 1, 0, 2]


def test_single_runs_are_compared_as_files(two_runs, cli):
    first, second = json.loads(cli("compare", *(run.path for run in two_runs), "--json")[1])
    assert (first["p_value"], first["settings"]) == (None, {"training.epochs": 6})
    assert second["settings"] == {"training.epochs": 9, "model.note": ODD}
    assert second["difference"] == pytest.approx(-6 / 9)
    assert second["p_value"] == pytest.approx(stats.binomtest(0, 6).pvalue)
    assert "compares files, not recipes" in cli("compare", *(run.path for run in two_runs))[1]


def test_several_seeds_are_compared_as_recipes(write_seeds, quick_run):
    rows = compare([write_seeds("good", [0, 1]), write_seeds("bad", [5, 6, 7]), quick_run])
    assert [row["compares"] for row in rows] == [None, "recipes", "files"]
    assert [row["settings"]["seed"] for row in rows] == [[0, 1], [0, 1, 2], 0]
    assert rows[1]["difference"] == pytest.approx(0.5 / 9 - 6 / 9)
    assert rows[1]["adjusted_p_value"] == pytest.approx(2 * rows[1]["p_value"])


def test_users_text_stays_text_in_each_format(two_runs):
    rows = compare(two_runs)
    rows[1]["name"] = "[x]\n--"
    table = list(csv.DictReader(io.StringIO(format_comparison(rows, "csv"))))
    assert (table[1]["name"], table[1]["model.note"]) == (r"[x]\n--", f"'{ODD}")
    assert float(table[1]["difference"]) == pytest.approx(-6 / 9)
    assert r"| \[x\]\\n-- | 9 | =a\|b\_c\*\<i\>\&%\#{\\x} |" in format_comparison(rows, "markdown")
    latex = format_comparison(rows, "latex")
    assert r"{[}x]\textbackslash{}n-{}- & 9 & " in latex
    assert r" & $-$66.7\% & " in latex
    assert r"=a\textbar{}b\_c{*}\textless{}i\textgreater{}\&\%\#\{\textbackslash{}x\} & " in latex


def test_a_run_whose_predictions_are_sorted_or_missing_has_a_row_but_no_paired_test(two_runs, caplog):
    whole, other = two_runs
    header, first, second, *others = other.predictions.read_text("utf-8").splitlines()
    other.predictions.write_text("\n".join([header, second, first, *others]), "utf-8")
    assert [row["p_value"] for row in compare(two_runs)] == [None, None]
    assert "predictions.csv: is not as the run wrote it" in caplog.text

    other.predictions.unlink()
    rows = compare([other, whole, whole])
    assert rows[0]["accuracy"] == pytest.approx(3 / 9)
    assert [row["compared_with"] for row in rows] == [None, None, str(whole.path)]
    assert "predictions.csv: is missing" in caplog.text
    assert "delete" not in caplog.text and "not comparable" not in caplog.text


def test_a_comparison_says_whose_test_clips_a_review_changed(two_runs):
    reviewed = two_runs[1]
    review = {"changed": 2, "dropped": 1, "dropped_without_side": 0}
    reviewed.metrics.write_text(json.dumps(reviewed.scores | {"review": review}))
    rows = compare(two_runs)
    caveat = "In a review, 2 test clips were relabelled and 1 test clip was dropped"
    assert f"For {reviewed.path}: {caveat}" in format_comparison(rows)
    assert caveat in format_comparison(rows, "csv")
    assert caveat in comparison_page("sweep", rows[1:], [], [])


def test_a_single_run_in_a_folder_of_seeds_is_told_the_flag_to_repeat(write_seeds):
    with pytest.raises(InputError, match="several seeds; give `seeds` 2 again"):
        asc_keras.run(out=write_seeds("seeds", [0, 0]), with_sound=True)

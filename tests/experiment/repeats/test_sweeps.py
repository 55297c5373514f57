import shutil

import numpy as np
import pytest

import asc_keras
from asc_keras import CheckFailed, InputError, Run, load_experiment
from asc_keras.cli.arguments import parse_sweep
from asc_keras.experiment import compare, stages
from asc_keras.experiment.final import final_of_scored_run
from asc_keras.experiment.repeats import folds_and_seeds, sweeps
from asc_keras.experiment.repeats.combinations import combinations_of, folder_name, settings_with
from asc_keras.runs.final_model import scored_run_of
from asc_keras.runs.lineage import _runs_at
from asc_keras.runs.summary import chosen_run

RATE = "training.learning_rate"


@pytest.fixture
def sweep(write_run, quick_yaml, tones, tmp_path, monkeypatch):
    """Sweeps without training. Higher rates are worse on the test clips, and but for fold 2, better in validation."""

    def pretend(settings, run, **_):
        rate = settings.training.learning_rate
        if rate > 100:
            raise CheckFailed("the loss is not finite")
        if not run.report.exists():
            call.trained.append(rate)
            validation_loss = None
            if settings.split.validation_fraction:
                validation_loss = rate if settings.split.fold == 2 else 1 / rate
            write_run(run, settings, wrong=round(rate), validation_loss=validation_loss)

    def call(rates, experiment=quick_yaml, **options):
        return asc_keras.run(experiment, data=tones, out=tmp_path / "sweep", sweep={RATE: rates}, **options)

    call.trained = []
    monkeypatch.setattr(folds_and_seeds, "write_report", lambda folder: folder.report.touch())
    monkeypatch.setattr(stages, "_run_one", pretend)
    monkeypatch.setattr(sweeps, "check_and_share", lambda planned, repeats: None)
    return call


def test_validation_clips_choose_although_the_test_clips_prefer_another(sweep):
    folder = sweep([2, 3, 1], overrides={"split.validation_fraction": 0.2})
    assert chosen_run(folder) == Run(folder.path / f"{RATE}=3")
    assert folder.scores["accuracy"] == pytest.approx(6 / 9)
    assert [(row["settings"][RATE], row["chosen"]) for row in compare([folder])] == [(2, False), (3, True), (1, False)]
    page = folder.report.read_text("utf-8")
    assert f'href="./{RATE}%3D3/report.html"' in page and str(folder.path) not in page


def test_each_fold_chooses_for_itself_and_the_score_is_that_of_their_choices(sweep):
    folder = sweep([1, 4], fold="all", overrides={"split.validation_fraction": 0.2, "split.folds": 2})
    summary = folder.scores["sweep"]
    assert (summary["chosen"], summary["chosen_by_fold"]) == (None, {"1": f"{RATE}=4", "2": f"{RATE}=1"})
    assert folder.scores["accuracy"] == pytest.approx((5 / 9 + 8 / 9) / 2)
    rows = compare([folder])
    assert [row["chosen"] for row in rows] == [False, False, True]
    assert rows[2]["pooled_accuracy"] == folder.scores["accuracy"]
    assert f"fold 1 chose {RATE}=4; fold 2 chose {RATE}=1" in folder.report.read_text("utf-8")
    assert _runs_at(folder.path, 1) == [Run(folder.path / f"{RATE}=4/fold-1")]

    final = final_of_scored_run(None, {"split.final": True}, folder, all_folds=True)
    assert (final.folder, final.settings.training.learning_rate) == (folder.final, 1)
    assert scored_run_of(final.folder) == folder


def test_final_refuses_what_the_sweep_did_not_try(sweep, quick_yaml, quick_run, tones, tmp_path):
    overrides = {"split.validation_fraction": 0.2}
    folder = sweep([1, 2], overrides=overrides)
    single = shutil.copytree(quick_run, tmp_path / "single")
    repeated = {"experiment": quick_yaml, "data": tones, "out": folder, "sweep": {RATE: [1, 2]}, "overrides": overrides}
    for changes, message in [
        ({"out": single}, "holds no sweep"),
        ({"experiment": "trident_a"}, "holds a run with features"),
        ({"sweep": {"seed": [1, 2]}}, f"a sweep of {RATE}"),
        ({"sweep": {RATE: [1, 5]}}, f"no scores for {RATE}=5"),
        ({"seeds": 3}, "was not run with `seeds` 3"),
        ({"fold": "all"}, "was not run with `fold` all"),
    ]:
        with pytest.raises(InputError, match=message):
            asc_keras.run(**repeated | changes, final=True)
    assert not list(tmp_path.rglob("final"))
    assert asc_keras.run(**repeated, final=True) == Run(folder.path / f"{RATE}=2/final")


def test_without_validation_clips_nothing_is_chosen(sweep):
    folder = sweep([2, 1])
    assert (folder.scores["sweep"]["chosen"], folder.scores["accuracy"]) == (None, None)
    with pytest.raises(InputError, match="chose nothing"):
        chosen_run(folder)


def test_a_sweep_is_extended_with_its_own_settings_and_refuses_others(sweep, quick_yaml, tones):
    sweep([1, 2], overrides={"training.epochs": 7})
    folder = sweep(np.array([2.0, 3.0]), experiment=None)
    assert sweep.trained == [1, 2, 3]
    assert [run.settings.training.epochs for run in folder.runs()] == [7, 7, 7]
    with pytest.raises(InputError, match=r"training\.epochs = 7, not 8"):
        sweep([4], overrides={"training.epochs": 8})
    with pytest.raises(InputError, match=f"a sweep of {RATE}"):
        asc_keras.run(quick_yaml, data=tones, out=folder, sweep={"seed": [1, 2]})
    with pytest.raises(InputError, match="holds a sweep"):
        asc_keras.run(quick_yaml, data=tones, out=folder, seeds=2)


def test_a_combination_that_diverges_does_not_stop_the_others(sweep, tmp_path):
    with pytest.raises(CheckFailed, match=f"{RATE}=1000: the loss is not finite"):
        sweep([1000, 1])
    summary = Run(tmp_path / "sweep").scores["sweep"]
    assert (list(summary["failed"]), list(summary["combinations"])) == ([f"{RATE}=1000"], [f"{RATE}=1"])
    assert sweep([1]).scores["sweep"]["failed"] == {}


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ({"model.head_filters": [16, "many"]}, InputError, "=many: model.head_filters"),
        ({"budget": ["none", {"max_macs": 10}]}, CheckFailed, "budget=max_macs_10-.*over the 10 MACs"),
        ({RATE: [1, 1.0]}, InputError, "the same settings twice"),
        ({RATE: "1,2"}, InputError, "has no list"),
        ({"data": ["a", "b"]}, InputError, "also set to one value"),
        ({"seed": range(200), "training.epochs": range(1, 200)}, InputError, "39,800 runs"),
    ],
)
def test_a_fault_in_any_combination_is_found_before_training(quick_yaml, tones, tmp_path, values, error, message):
    with pytest.raises(error, match=message):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path / "sweep", sweep=values)
    assert not (tmp_path / "sweep").exists()


def test_values_are_split_at_commas_outside_brackets_and_quotes():
    text = r"""a=[16],[8, 8], {name: focal, gamma: 1},"x,y",it's,C:\b[1]=c?,1e-3,null"""
    values = [[16], [8, 8], {"name": "focal", "gamma": 1}, "x,y", "it's", r"C:\b[1]=c?", 0.001, None]
    assert parse_sweep([text]) == {"a": values}
    for wrong in ("a", "a=1,,2", "a=[1,2"):
        with pytest.raises(InputError, match="--sweep a"):
            parse_sweep([wrong])


def test_folder_names_are_safe_and_differ_on_any_file_system():
    values = ["a", "A", "a/b", "a_b", "../a", "", "1", 1, [1], None, "null", "é", "x" * 300, "x" * 301, "2020-01-01"]
    names = [folder_name({"key": value}) for value in values]
    assert len({name.lower() for name in names}) == len(values)
    assert all(name.isascii() and len(name) < 100 and not set(name) & set('/\\:*?"<>| ') for name in names)
    assert folder_name({RATE: 0.01, "model": "compact_cnn"}) == f"{RATE}=0.01+model=compact_cnn"


def test_a_swept_part_keeps_the_options_that_are_set_beside_it():
    overrides = {"training.optimizer.weight_decay": 0.1}
    sweep = {
        "model.width": [3],
        "model": ["compact_cnn"],
        "training.optimizer": ["muon"],
        "augmentations.gain": [False],
    }
    (values,) = combinations_of(sweep, overrides)
    settings = settings_with(load_experiment("trident_a", overrides), values, overrides)
    assert (settings.model.options, settings.training.optimizer.options) == ({"width": 3}, {"weight_decay": 0.1})
    assert "gain" not in settings.augmentations

"""A folder that holds a run goes on with it, and never loses a result."""

import re
import shutil

import pandas as pd
import pytest
from helpers import QUICK

import asc_keras
from asc_keras import CheckFailed, InputError, Run
from asc_keras.common.tables import write_table
from asc_keras.config import loading
from asc_keras.experiment import finish
from asc_keras.experiment.choosing import choose_experiment
from asc_keras.runs.digests import data_digest
from asc_keras.runs.resuming import saved_split


@pytest.fixture
def copy(quick_run, tmp_path):
    return Run(shutil.copytree(quick_run, tmp_path / "run"))


def contents(run):
    return {path.name: path.read_bytes() for path in run.path.iterdir()}


def edit(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text(encoding="utf-8")), encoding="utf-8")


@pytest.mark.parametrize(
    ("pattern", "replacement", "key"),
    [(" epochs: 6", " epochs: 100", "training.epochs"), ("rate_hz: 16000", "rate_hz: 22050", "sample_rate_hz")],
)
def test_an_edit_to_the_runs_own_settings_is_refused(copy, pattern, replacement, key):
    edit(copy.experiment, pattern, replacement)
    with pytest.raises(InputError, match=key):
        asc_keras.run(copy.experiment, out=copy)
    assert Run(copy).settings.training.epochs == 6


def test_a_budget_that_is_not_met_leaves_every_result(copy, quick_yaml, tones):
    before = contents(copy)
    with pytest.raises(CheckFailed, match="over the 1,000 B"):
        asc_keras.run(quick_yaml, data=tones, out=copy, overrides={"budget": {"max_bytes": 1000}})
    assert contents(copy) == before


def test_a_file_larger_on_disk_than_its_budget_is_explained(copy, quick_yaml, tones, caplog):
    limit = copy.record.file_bytes - 1
    run = asc_keras.run(quick_yaml, data=tones, out=copy, overrides={"budget": {"max_bytes": limit}})
    assert f"takes {limit + 1:,} B on disk, over {limit:,} B" in caplog.text
    assert run.settings.budget.max_bytes == limit
    assert f"your budget: {limit:,} B" in run.report.read_text(encoding="utf-8")


def test_results_that_were_half_moved_arrive_whole(copy, quick_yaml, tones, monkeypatch):
    def move_one_file(draft, run):
        draft.record_file.replace(run.record_file)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(finish, "_move_results", move_one_file)
        asc_keras.run(quick_yaml, data=tones, out=copy, overrides={"budget": "dcase2020"})
    asc_keras.run(quick_yaml, data=tones, out=copy, overrides={"budget": "dcase2020"})
    assert "dcase2020: 512,000 B" in copy.report.read_text(encoding="utf-8")
    assert not (copy.path / ".finishing").exists()


@pytest.mark.parametrize("name", ["split.csv", "metrics.json", "run.json"])
@pytest.mark.parametrize(
    "damage", [lambda text: "", lambda text: "[]", lambda text: text.replace(",", ";"), lambda text: text[:-200]]
)
def test_a_damaged_file_is_named(copy, name, damage):
    path = copy.path / name
    path.write_text(damage(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(InputError, match=f"{name}: is empty, damaged or was saved by another program"):
        asc_keras.experiment.compare([copy])


def test_a_split_that_a_spreadsheet_saved_unchanged_is_read(copy, quick_run):
    copy.split.write_text(copy.split.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    pd.testing.assert_frame_equal(copy.clips(), quick_run.clips())


def test_deleted_scores_and_an_empty_history_are_made_again(copy, quick_run, quick_yaml, tones):
    copy.history.write_text("")
    copy.metrics.unlink()
    assert asc_keras.run(quick_yaml, data=tones, out=copy).scores == quick_run.scores
    assert copy.history.read_text() == quick_run.history.read_text()


def test_other_test_clips_in_the_data_are_refused(copy, quick_yaml, tmp_path):
    clips = copy.clips()
    clips["split"] = clips.groupby("label").split.transform(lambda sides: sides.to_numpy()[::-1])
    clips[["filename", "label", "split"]].to_csv(tmp_path / "list.csv", index=False)
    with pytest.raises(InputError, match="another split of the data"):
        asc_keras.run(quick_yaml, data=tmp_path / "list.csv", out=copy)


def test_a_run_keeps_its_split_when_the_grouping_has_changed(copy, quick_run, quick_yaml, tmp_path, caplog):
    clips = copy.clips().assign(group=lambda clips: clips.label + (clips.index % 3).astype(str))
    clips[["filename", "label", "group"]][::-1].to_csv(tmp_path / "list.csv", index=False)
    run = asc_keras.run(quick_yaml, data=tmp_path / "list.csv", out=copy)
    assert run.clips("test").filename.tolist() == quick_run.clips("test").filename.tolist()
    assert "9 test clips now share a group" in caplog.text


def test_without_a_name_a_folder_goes_on_with_its_own_experiment(copy, quick_run, tones):
    assert asc_keras.run(data=tones, out=copy).scores == quick_run.scores
    with pytest.raises(InputError, match=r"training\.epochs = 6, not 7"):
        asc_keras.run(data=tones, out=copy, overrides={"training.epochs": 7})


def test_a_run_outlives_a_change_to_its_bundled_recipe(tones, tmp_path, monkeypatch, caplog):
    recipe, mine = tmp_path / "recipe.yaml", tmp_path / "mine.yaml"
    recipe.write_text(QUICK.replace("epochs: 6", "epochs: 1"))
    mine.write_text("extends: recipe\nseed: 3")
    bundled = loading.bundled() | {"recipe": recipe}
    for module in (loading, asc_keras.experiment.choosing):
        monkeypatch.setattr(module, "bundled", lambda: bundled)
    first = asc_keras.run(mine, data=tones, out=tmp_path / "run")
    before = contents(first)

    mine.write_text("extends: recipe")
    with pytest.raises(InputError, match="seed = 3, not 0"):
        asc_keras.run(mine, data=tones, out=first)

    mine.write_text("extends: recipe\nseed: 3")
    recipe.write_text(QUICK.replace("bands: 32", "bands: 40"))
    for experiment in (mine, "recipe", None):
        asc_keras.run(experiment, data=tones, out=first)
    assert contents(first) == before
    assert "goes on with its own settings, such as features.bands = 32" in caplog.text
    with pytest.raises(InputError, match=r"features\.bands = 32, not 40"):
        asc_keras.run("recipe", data=tones, out=first, overrides={"features.bands": 40})
    with pytest.raises(InputError, match="holds a run with"):
        asc_keras.run("trident_b", data=tones, out=first)


def test_a_folder_given_as_the_experiment_is_recognised(quick_run, tones):
    with pytest.raises(InputError, match=f"pass `data` {re.escape(str(tones))}"):
        asc_keras.run(tones)
    with pytest.raises(InputError, match=r"is a run folder, not an experiment; give .*experiment\.yaml"):
        asc_keras.run(quick_run)


def test_a_resumed_run_keeps_the_folds_that_it_drew_over_a_published_set(copy):
    saved = copy.clips().assign(fold=lambda clips: clips.split.map({"train": "1", "test": "2"}))
    write_table(copy.split, saved)
    resumed = saved_split(copy, copy.clips(), saved.assign(split="", fold="", published="ESC"))
    pd.testing.assert_frame_equal(resumed, saved, check_dtype=False)


def test_a_released_run_resumes_although_its_devices_are_known_now(copy):
    copy.update_record(format=1)
    listed = copy.clips().assign(split="", device="a")
    assert data_digest(saved_split(copy, copy.clips(), listed)) == copy.record.identity.data


def test_a_run_shows_settings_that_were_written_since_it_was_first_asked(copy):
    Run(copy).write_settings(copy.settings.model_copy(update={"budget": "none"}))
    assert copy.settings.budget == "none"


def test_a_history_may_have_no_epochs_but_must_have_its_header(tmp_path):
    run = Run(tmp_path)
    run.history.write_text("epoch,learning_rate,loss,accuracy,seconds\n")
    assert run.read_history().empty
    run.history.write_text("")
    with pytest.raises(InputError, match=r"history\.csv: is empty"):
        run.read_history()


def test_the_remaining_folds_get_what_the_first_was_given_but_not_what_it_learnt(quick_run, tones, tmp_path):
    first = Run(shutil.copytree(quick_run, tmp_path / "fold-1"))
    assert "clip_seconds" in first.record.filled_in
    for recipe in ("small_data", None):
        first.update_record(recipe=recipe)
        settings = choose_experiment(recipe, {"data": tones}, out=tmp_path, will_train=True).settings
        assert (settings.training.epochs, settings.clip_seconds) == (6, None)

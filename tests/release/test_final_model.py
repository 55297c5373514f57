"""`--final` on a finished run's folder. The folders are the release's, which know the least about themselves."""

import json
import shutil
from pathlib import Path

import keras
import pytest

import asc_keras
from asc_keras import InputError
from asc_keras.experiment.final import final_of_scored_run
from asc_keras.runs import Run
from asc_keras.runs.final_model import scored_run_of

pytestmark = pytest.mark.usefixtures("release")

FINAL = {"split.final": True, "data": "recordings"}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_it_adds_a_model_after_an_interruption_and_leaves_the_scored_run_as_it_is(cli):
    def interrupt(epoch, logs):
        if epoch == 3:
            raise KeyboardInterrupt

    before = contents("finished")
    with pytest.raises(KeyboardInterrupt):
        callback = keras.callbacks.LambdaCallback(on_epoch_end=interrupt)
        asc_keras.run("tiny.yaml", data="recordings", out="finished", final=True, callbacks=[callback])
    assert Path("finished/final/checkpoint.npz").exists()
    result = json.loads(cli("run", "finished", "--data", "recordings", "--final", "--json")[1])
    final = Run(result["run"])
    assert (final, result["scored_run"]) == (Run("finished/final"), "finished")
    assert contents("finished") == before
    assert (final.scores, len(final.clips("train")), len(final.read_history())) == (None, 18, 6)

    claim = f"The accuracy of {Run('finished').scores['accuracy']:.1%}"
    assert claim in final.report.read_text(encoding="utf-8")
    assert claim in cli("run", "--final", "--out", "finished", "--data", "recordings")[1]
    assert (
        f"These scores are not those of {final.tflite_model}"
        in cli("run", "tiny.yaml", "--data", "recordings", "--out", "finished")[1]
    )
    assert scored_run_of(Run(shutil.move(final, "tuned/final"))) is None


@pytest.mark.parametrize(("experiment", "stated"), [(None, {}), ("tiny.yaml", {"split.folds": 2, "split.fold": 2})])
def test_under_folds_it_takes_their_settings_without_a_fold(experiment, stated):
    chosen = final_of_scored_run(experiment, FINAL | stated, "folds")
    assert chosen.folder == Run("folds/final")
    assert (chosen.settings.split.final, chosen.settings.split.fold) == (True, None)
    assert chosen.settings.training == Run("folds/fold-1").settings.training


def test_in_a_new_folder_it_is_a_run_of_its_own():
    assert final_of_scored_run("tiny.yaml", FINAL, "runs/final") is None
    assert final_of_scored_run("tiny.yaml", FINAL, None) is None


def test_a_folder_of_the_users_own_is_refused_and_left_as_it_is():
    Path("finished/final").mkdir()
    Path("finished/final/model.tflite").write_text("mine")
    with pytest.raises(InputError, match="is no run but holds"):
        final_of_scored_run(None, FINAL, "finished")
    assert list(contents("finished/final").values()) == [b"mine"]


def test_it_refuses_what_the_scores_would_say_nothing_about():
    with pytest.raises(InputError, match=r"no scores yet; finish it without `final` first"):
        final_of_scored_run(None, FINAL, "interrupted")
    with pytest.raises(InputError, match=r"training\.epochs = 6, not 7"):
        final_of_scored_run(None, FINAL | {"training.epochs": 7}, "finished")
    recording = next(Path("recordings/low").iterdir())
    Path("recordings/new").mkdir()
    shutil.copy(recording, "recordings/new")
    with pytest.raises(InputError, match="with no class new"):
        final_of_scored_run(None, FINAL, "finished")
    recording.unlink()
    with pytest.raises(InputError, match="lacks or labels otherwise"):
        final_of_scored_run(None, FINAL, "finished")
    assert not Path("finished/final").exists()

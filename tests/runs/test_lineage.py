import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import tone, write_wav

import asc_keras
from asc_keras import InputError, datasets
from asc_keras.config import load_experiment
from asc_keras.overlap import KnownClips, is_tied
from asc_keras.recipe.teachers import teacher_logits
from asc_keras.runs import Lineage, Run
from asc_keras.runs.learnt import learnt_clips, save_learnt_clips

LABELS = ["=low", "NA", "mid, café"]


@pytest.fixture
def run(tones, quick_yaml, tmp_path):
    def start(name, data=tones, **overrides):
        overrides = {key.replace("__", "."): value for key, value in overrides.items()}
        return asc_keras.run(quick_yaml, data=data, out=tmp_path / name, overrides=overrides)

    return start


def logits_of(teachers, clips):
    lineage = Lineage.of(load_experiment("trident_a", {"distillation.teachers": teachers}))
    return teacher_logits(lineage.teachers, clips, LABELS)


def has_seen(run, clips):
    return is_tied(KnownClips(clips), learnt_clips(run))


def test_a_student_on_other_features_follows_its_teachers_and_inherits_their_clips(run, quick_run, tones, tmp_path):
    clips = datasets.load(tones)
    contrary = pd.get_dummies(clips.label.map(dict(zip(LABELS, np.roll(LABELS, 1), strict=True)))) * 200
    contrary.assign(filename=clips.filename)[::-1].to_csv(tmp_path / "logits.csv", index=False)
    subset = quick_run.clips("train")[::2]
    subset[["filename"]].to_csv(tmp_path / "half.csv", index=False)
    student = run(
        "student",
        data=quick_run.split,
        split__train_list=tmp_path / "half.csv",
        features__bands=40,
        training__epochs=12,
        distillation={"teachers": [quick_run.path, tmp_path / "logits.csv"], "label_weight": 0},
    )
    assert student.scores["confusion"] == [[0, 0, 3], [3, 0, 0], [0, 3, 0]]
    assert has_seen(student, quick_run.clips("train")).all()
    assert asc_keras.evaluate(student, tones)["clips"] == 9


def test_each_fold_is_taught_by_the_teacher_of_its_own_fold(tones, quick_yaml, tmp_path):
    options = {"data": tones, "fold": "all", "jobs": 1, "overrides": {"training.epochs": 1, "split.folds": 2}}
    teacher = asc_keras.run(quick_yaml, out=tmp_path / "teacher", **options)
    options["overrides"]["distillation.teachers"] = teacher.path
    for student in asc_keras.run(quick_yaml, out=tmp_path / "student", **options).runs():
        assert set(pd.read_csv(student.inherited).audio_hash) == set(student.clips("train").audio_hash)


def test_teachers_logits_are_averaged_and_found_by_file_name(quick_run, tmp_path):
    clips = quick_run.clips("test")
    own = np.log(
        [list(asc_keras.Classifier(quick_run).predict(name).probabilities.values()) for name in clips.filename]
    )
    np.testing.assert_allclose(logits_of(quick_run.path, clips), own, atol=0.05)
    np.testing.assert_allclose(logits_of([quick_run.path, quick_run.predictions], clips[::-2]), own[::-2], atol=0.05)
    with pytest.raises(InputError, match=r"predictions\.csv: has no row for"):
        logits_of(quick_run.predictions, quick_run.clips("train"))
    with pytest.raises(InputError, match="is no run folder"):
        logits_of(quick_run.keras_model, clips)


def test_a_teacher_that_learnt_from_the_test_clips_is_refused_also_at_second_hand(run, quick_run, tmp_path):
    with pytest.raises(InputError, match=r"quick: learnt from \d+ of this run's test clips"):
        run("student", split__seed=1, distillation__teachers=quick_run.path)
    heir = Run(shutil.copytree(quick_run, tmp_path / "heir"))
    save_learnt_clips(heir, learnt_clips(heir), [KnownClips(quick_run.clips("test"))])
    with pytest.raises(InputError, match="heir: learnt from 9 of this run's test clips"):
        run("student", distillation__teachers=heir.path)


def test_a_teacher_is_refused_for_copies_in_another_format_under_other_features(run, quick_run, tones, tmp_path):
    for path in tones.glob("*/*.wav"):
        write_wav(tmp_path / "flac" / path.parent.name / f"x{path.stem}.flac", soundfile.read(path, dtype="int16")[0])
    with pytest.raises(InputError, match="quick: learnt from"):
        run("student", data=tmp_path / "flac", features__bands=40, split__seed=1, distillation__teachers=quick_run.path)


def test_embeddings_count_as_the_recording_of_their_name(quick_run):
    clips = quick_run.clips("train", "test").assign(audio_hash="", features_hash="", group="")
    assert not has_seen(quick_run, clips).any()
    as_embeddings = clips.assign(filename=clips.filename.str.replace(".wav", ".npz"))
    assert has_seen(quick_run, as_embeddings).tolist() == (clips.split == "train").tolist()


def test_a_table_of_probabilities_may_hold_other_columns_and_other_folders_namesakes(tmp_path):
    (tmp_path / "t.csv").write_text('filename,fold,NA,=low,"mid, café"\nb/0.wav,1,0,1,0\na/0.wav,2,.5,.25,.25\n')
    clips = pd.DataFrame({"filename": ["/data/a/0.wav"] * 3, "label": LABELS})
    np.testing.assert_allclose(logits_of(tmp_path / "t.csv", clips), np.log([[0.25, 0.5, 0.25]] * 3))


def test_fine_tuning_on_a_new_class_keeps_the_old_weights_and_the_old_test_clips(run, quick_run, tones, tmp_path):
    more = shutil.copytree(tones, tmp_path / "more")
    for seed in range(10):
        write_wav(more / "A new one" / f"{seed}.wav", tone(7000, seed=seed))
    start = Run(shutil.copytree(quick_run, tmp_path / "start"))
    start.update_record(pretrained=["ImageNet"])
    tuned = run("tuned", data=more, training={"start_from": start.path, "epochs": 1, "learning_rate": 1e-9})
    old, new = (asc_keras.load_model(folder).get_layer("classes").pointwise.kernel.numpy() for folder in (start, tuned))
    np.testing.assert_allclose(new[..., [0, 2, 3]], old, atol=1e-6)
    test = tuned.clips("test")
    assert set(test.audio_hash[test.label != "A new one"]) == set(start.clips("test").audio_hash)
    assert tuned.scores["pretrained"] == ["ImageNet"]
    assert "pretrained ImageNet weights" in tuned.report.read_text()


@pytest.mark.parametrize(
    ("overrides", "complaint"),
    [
        ({"features__fmin_hz": 50}, "has another features.fmin_hz"),
        ({"model__head_filters": 32}, "has another model"),
        ({"augmentations__impulse_responses": {"folder": ".", "devices": ["a"]}}, "names no device of the data"),
        ({"split__fold": 2}, "learnt from"),
        ({"split__device": "b"}, "split.device is b; give a list with a device column"),
        ({"training__start_from": None, "compression__quantization_aware": True}, "needs a trained model"),
    ],
)
def test_what_cannot_be_fine_tuned_is_refused(run, quick_run, overrides, complaint):
    with pytest.raises(InputError, match=complaint):
        run("tuned", **{"training__start_from": quick_run.path} | overrides)


def test_one_device_is_fine_tuned_for_int8_and_pruned(run, quick_run, tmp_path):
    clips = quick_run.clips("train", "test")
    clips["device"] = np.where(clips.groupby(["label", "split"]).cumcount() % 3, "b", "a")
    clips[["filename", "label", "device", "split"]].to_csv(tmp_path / "list.csv", index=False)
    tuned = run(
        "tuned",
        data=tmp_path / "list.csv",
        split={"device": "b", "validation_fraction": 0.2},
        training={"start_from": quick_run.path, "epochs": 10, "learning_rate": 0.01},
        compression={"sparsity": 0.25, "quantization_aware": True},
        export__precision="int8",
    )
    assert set(tuned.clips("train", "test").device) == {"b"}
    assert tuned.scores["accuracy"] == 1
    assert not len(tuned.clips("validation"))  # The first run learnt from all of them.
    before, after = (asc_keras.load_model(folder).get_layer("head") for folder in (quick_run, tuned))
    np.testing.assert_array_equal(after.norm.moving_mean, before.norm.moving_mean)
    kernel = after.pointwise.kernel.numpy()[0, 0]
    assert 0.25 <= (kernel == 0).mean() < 0.27
    np.testing.assert_allclose(codes := kernel / abs(kernel).max(axis=0) * 127, codes.round(), atol=1e-3)


def test_the_budget_is_checked_at_the_planned_sparsity(run):
    wide = {"model": {"head_filters": 3072, "head_kernel_size": 1}, "training__epochs": 1}
    with pytest.raises(asc_keras.CheckFailed, match="over the 131,072 B"):
        run("dense", **wide)
    sparse = run("sparse", **wide, compression__sparsity=0.9)
    assert sparse.record.bytes < 131_072


def test_no_epoch_ships_before_pruning_has_ended(run):
    pruned = run("pruned", split__validation_fraction=0.2, compression={"sparsity": 0.5, "pruning_ends": 0.6})
    assert pd.read_csv(pruned.history).validation_loss.notna().tolist() == [False] * 3 + [True] * 3


def test_a_starting_run_that_also_teaches_is_read_once(quick_run):
    sources = {"training.start_from": quick_run.path, "distillation.teachers": quick_run.path}
    assert len(Lineage.of(load_experiment("trident_a", sources)).learnt) == 1

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from helpers import in_new_process, tone, write_tones, write_wav

from asc_keras import InputError, datasets, review_labels
from asc_keras.review import embeddings
from asc_keras.review.clipping import is_clipped
from asc_keras.review.ranking import second_opinions


@pytest.fixture
def recordings(tmp_path):
    folder = write_tones(tmp_path / "recordings", per_class=8)
    write_wav(folder / "=low" / "misplaced.wav", tone(4000, seed=50))
    return folder


def test_each_kind_of_problem_is_found_and_the_data_stays_as_it_was(recordings, cli):
    write_wav(recordings / "NA" / "silent.wav", np.zeros(16000))
    write_wav(recordings / "=low" / "loud.wav", np.clip(5 * tone(300, seed=51), -1, 1))
    write_wav(recordings / "typo" / "alone.aiff", tone(7000, seed=52))
    shutil.copy(recordings / "mid, café" / "3.wav", recordings / "NA" / "copy.wav")
    before = {path: path.read_bytes() for path in recordings.rglob("*.*")}

    status, out, _ = cli("review", "--data", recordings, "--out", recordings / "review", "--json")
    rows = json.loads(out)
    assert status == 0
    assert {(Path(row["file"]).name, row["label"], row["suggested"]) for row in rows[:2]} == {
        ("misplaced.wav", "=low", "NA"),
        ("copy.wav", "NA", "mid, café"),
    }
    assert {Path(row["file"]).name: row["problems"] for row in rows if row["problems"]} == {
        "misplaced.wav": ["doubtful"],
        "copy.wav": ["doubtful", "copy"],
        "3.wav": ["copy"],
        "silent.wav": ["silent"],
        "alone.aiff": ["alone"],
        "loud.wav": ["clipped"],
    }
    assert all(path.read_bytes() == content for path, content in before.items())
    assert len(datasets.load(recordings)) == len(rows) == len(before)  # The page's sounds are no recordings.


def test_it_works_without_the_weights_and_without_tensorflow(recordings, tmp_path):
    code = f"""
import sys, dataclasses, asc_keras
from asc_keras.weights import yamnet
yamnet.REMOTE = dataclasses.replace(yamnet.REMOTE, url="nowhere://yamnet.tflite")
review = asc_keras.review_labels({str(recordings)!r}, {str(tmp_path / "out")!r})
print(review.findings[0].file[-13:], "spectra" in review.summary[0], "tensorflow" in sys.modules)
"""
    assert in_new_process(code, ASC_KERAS_WEIGHTS="") == "misplaced.wav True False"


def test_sound_above_the_band_of_yamnet_is_heard(tmp_path, caplog):
    for label, hz in {"bat": 40_000, "other bat": 55_000}.items():
        for seed in range(hz, hz + 6):
            write_wav(tmp_path / "data" / label / f"{seed}.wav", tone(hz, 0.1, 192_000, seed), 192_000)
    write_wav(tmp_path / "data/bat/misplaced.wav", tone(55_000, 0.1, 192_000, 9), 192_000)
    review = review_labels(tmp_path / "data", tmp_path / "out")
    assert [Path(finding.file).name for finding in review.findings if finding.problems] == ["misplaced.wav"]
    assert "YAMNet hears nothing outside" in caplog.text


def test_stretches_of_a_single_recording_are_judged_by_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "_SAMPLE_CLIPS", 8)  # The others are projected, as in a large set.
    pitches = [300, 3000] * 7
    write_wav(tmp_path / "data/walk.wav", np.concatenate([tone(hz, seed=seed) for seed, hz in enumerate(pitches)]))
    labels = [f"{hz} Hz" for hz in pitches]
    labels[6] = "3000 Hz"
    lines = [f"{start}\t{start + 0.9}\t{label}\n" for start, label in enumerate(labels)]
    (tmp_path / "data/walk.txt").write_text("".join(lines))
    findings = review_labels(tmp_path / "data", tmp_path / "out").findings
    assert [(finding.start, finding.suggested) for finding in findings if finding.problems] == [(6, "300 Hz")]


def test_classes_of_one_clip_cannot_be_checked(tmp_path):
    review = review_labels(write_tones(tmp_path / "data", per_class=1), tmp_path / "out")
    assert {(finding.suggested, finding.problems) for finding in review.findings} == {(None, ("alone",))}


def test_the_clips_of_a_mislabelled_recording_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 6)
    classes = groups % 3
    vectors = rng.normal(size=(3, 100))[classes] + 1.5 * rng.normal(size=(30, 100))[groups]
    vectors += 0.1 * rng.normal(size=vectors.shape)
    opinions = second_opinions(vectors, np.where(groups == 4, 2, classes), groups, np.arange(len(groups)))
    assert set(groups[np.argsort(-opinions.doubt)[:6]]) == {4}
    assert set(opinions.suggested[groups == 4]) == {1}


def test_a_second_review_keeps_a_saved_list_and_removes_only_its_own_old_files(recordings, tmp_path):
    out = tmp_path / "out"
    review_labels(recordings, out)
    (out / "reviewed.csv").write_text("mine")
    (out / ".review-media" / "mine.jpg").write_text("mine")
    assert len(review_labels(recordings, out, top=3).findings) == 25
    assert (out / "reviewed.csv").read_text() == "mine"
    assert len(list((out / ".review-media").iterdir())) == 4
    with pytest.raises(InputError, match="choose another `out`"):
        review_labels(recordings, out / "reviewed.csv")
    (out / "review.html").write_text("mine")
    with pytest.raises(InputError, match="not a page of an earlier review"):
        review_labels(recordings, out)
    assert (out / "review.html").read_text() == "mine"


@pytest.mark.parametrize("hz", [60, 250, 500, 1000, 2000, 4000, 8000])
def test_a_whole_sine_at_full_scale_is_not_clipped(hz):
    for phase in (0, np.pi / 4, np.pi / 2):
        assert not is_clipped([np.sin(2 * np.pi * hz * np.arange(16000) / 16000 + phase)])


def test_clipped_noise_is_recognised_at_any_level():
    noise = scipy.signal.lfilter([0.05], [1, -0.95], np.random.default_rng(0).standard_normal(16000))
    assert not is_clipped([noise / np.abs(noise).max()])
    assert is_clipped([np.clip(4 * noise, -1, 1)])
    ringing = 0.05 * np.sin(np.arange(16000) / 3)  # As after a lossy codec.
    assert is_clipped([np.clip(4 * noise, -1, 1) + ringing])
    assert is_clipped([0.3 * np.clip(4 * noise, -1, 1)])


def test_swapped_labels_of_real_clips_come_first(real_data, yamnet_weights, tmp_path):
    clips = datasets.load(real_data / "esc10").drop_duplicates("group")
    clips = clips.groupby("label").head(5).reset_index(drop=True)
    swapped = [3, 22, 41]
    clips.loc[swapped, "label"] = np.roll(clips.label[swapped].tolist(), 1)
    clips.to_csv(tmp_path / "list.csv", index=False)
    first = review_labels(tmp_path / "list.csv", tmp_path / "out", top=1).findings[:5]
    assert set(clips.filename[swapped]) <= {finding.file for finding in first}

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import tone, write_wav

from asc_keras import Classifier, InputError, review_unlabelled
from asc_keras.review.unlabelled import _most_useful


def test_the_closest_call_comes_first_and_known_or_silent_time_is_not_offered(quick_run, tmp_path, caplog):
    sounds = [tone(300, seed=60), np.zeros(16000), tone(300, seed=61) / 2 + tone(4000) / 2, tone(4000, seed=62)]
    walk = write_wav(tmp_path / "new/walk.wav", np.concatenate(sounds))
    shutil.copy(quick_run.clips("test").filename.iloc[0], tmp_path / "new/tested.wav")
    shutil.copy(quick_run.clips("train").filename.iloc[0], tmp_path / "new/learnt.wav")
    (tmp_path / "new/broken.wav").write_bytes(b"RIFF")

    findings = review_unlabelled(tmp_path / "new", quick_run.path, tmp_path / "out").findings
    assert sorted((Path(finding.file), finding.start) for finding in findings) == [(walk, 0), (walk, 2), (walk, 3)]
    windows = [window for window in Classifier(quick_run.path).timeline(walk) if window.label]
    closest = min(windows, key=lambda window: np.diff(sorted(window.probabilities.values()))[-1])
    assert findings[0].start == closest.start
    assert "1 recording of the run's test or validation clips" in caplog.text
    assert "broken.wav" in caplog.text


def test_the_runs_own_data_has_nothing_new(quick_run, tones, tmp_path):
    with pytest.raises(InputError, match="leave out `model` to check their labels"):
        review_unlabelled(tones, quick_run.path, tmp_path)


def test_one_recording_does_not_fill_the_page():
    groups = ["rain"] * 50 + ["road", "pub"]
    stretches = pd.DataFrame({"group": groups, "audio_hash": groups, "start": range(52), "suggested": "park"})
    stretches = stretches.assign(lead=[0.0] * 50 + [0.4, 1.0], is_unfamiliar=[False] * 51 + [True])
    assert set(_most_useful(stretches, 5).group) == {"rain", "road", "pub"}

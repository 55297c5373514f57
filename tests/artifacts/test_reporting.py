import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import PITCHES_HZ, tone, write_wav

import asc_keras
from asc_keras.artifacts.reporting import write_report, write_reports_with_sound
from asc_keras.evaluation import score
from asc_keras.evaluation.pages import linked_sounds
from asc_keras.evaluation.report import DataUse, Mistake, Outcome, TrainedModel, report_page
from asc_keras.runs import Run

AWKWARD = '<b>café, "x"#1'
PLAY = "audio => audio.play().then(() => audio.duration)"


@pytest.fixture
def mistaken(quick_run, tmp_path):
    """A finished run whose first test clip got the wrong label."""
    run = Run(shutil.copytree(quick_run, tmp_path / "run"))
    predictions = pd.read_csv(run.predictions, dtype=str, keep_default_na=False)
    predictions.loc[0, "predicted"] = "NA"
    predictions.to_csv(run.predictions, index=False)
    return run


def test_a_report_links_to_sound_and_holds_it_only_when_asked(mistaken, tmp_path, chromium_page):
    write_report(mistaken)
    write_reports_with_sound(mistaken)
    assert "data:audio" not in mistaken.report.read_text(encoding="utf-8")
    assert "../" not in mistaken.report_with_sound.read_text(encoding="utf-8").replace(".../", "")
    for page in (mistaken.report, mistaken.report_with_sound):
        assert tmp_path.parent.as_posix() not in page.read_text(encoding="utf-8")
        chromium_page.goto(page.as_uri())
        chromium_page.click("h1")
        assert "=low heard as NA" in chromium_page.inner_text(".mistakes")
        assert chromium_page.locator(".spectrogram").evaluate("picture => picture.naturalHeight") == 32
        assert chromium_page.locator("audio").evaluate(PLAY) == pytest.approx(1, abs=0.15)


def test_awkward_names_stay_text_and_a_stretch_plays_alone_on_a_phone(quick_run, tmp_path, chromium_page):
    labels = [AWKWARD, "w" * 80, *(f"class {number}" for number in range(48))]
    clips = pd.DataFrame({"label": labels, "predicted": np.roll(labels, 1), "confidence": 1.0, "device": AWKWARD})
    recording = write_wav(tmp_path / "café #1 & 50%.wav", tone(440, seconds=3))
    clips = clips.assign(filename=str(recording), start=1.0, end=1.2, split="test", leakage_group=range(50))
    clips.loc[1, "filename"] = str(write_wav(tmp_path / "gone.wav", tone(440, seconds=3)))
    sounds = linked_sounds(clips[:2], tmp_path, tmp_path)
    (tmp_path / "gone.wav").unlink()
    outcome = Outcome(score(labels, np.roll(np.eye(50), 1, 0), labels, clips.device), DataUse.of([clips]))
    model = TrainedModel(dict(quick_run.record), quick_run.settings.rules(), "int8", 1, AWKWARD, None)
    mistakes = [Mistake(clip, None, sound) for clip, sound in zip(clips[:2].to_dict("records"), sounds, strict=True)]
    page = tmp_path / "report.html"
    page.write_text(report_page(AWKWARD, outcome, model, clips, mistakes=mistakes), encoding="utf-8")

    chromium_page.set_viewport_size({"width": 375, "height": 700})
    chromium_page.goto(page.as_uri())
    chromium_page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert chromium_page.evaluate("document.documentElement.scrollWidth") == 375
    assert chromium_page.title() == chromium_page.inner_text("h1") == AWKWARD
    assert not [text for text in chromium_page.locator("b").all_inner_texts() if text.startswith("café")]
    assert chromium_page.inner_text(".mistakes figcaption").startswith(f"{AWKWARD} heard as")

    chromium_page.click("h1")
    stretch, gone = chromium_page.locator("audio").all()
    for _ in range(2):  # A browser by itself keeps to the stretch only the first time.
        stretch.evaluate("audio => new Promise(paused => { audio.onpause = () => paused(); audio.play(); })")
        assert stretch.evaluate("audio => audio.played.start(0)") == pytest.approx(1, abs=0.05)
        assert 1.19 < stretch.evaluate("audio => audio.currentTime") < 2
    gone.evaluate("audio => { audio.play(); }")
    chromium_page.locator(".unplayable + small").wait_for(state="visible")


def test_window_scores_are_those_of_a_timeline(quick_run, tmp_path, cli):
    low, other = PITCHES_HZ["=low"], PITCHES_HZ["NA"]
    pitches = {"=low": [low, low, low, other], "NA": [other, other]}
    for label, seconds in pitches.items():
        samples = np.concatenate([tone(hz, seed=100 + number) for number, hz in enumerate(seconds)])
        write_wav(tmp_path / label / "new.wav", samples)
    classifier = asc_keras.Classifier(quick_run)
    by_class = {
        label: np.mean([window.label == label for window in classifier.timeline(tmp_path / label / "new.wav")])
        for label in pitches
    }
    scores = json.loads(cli("evaluate", quick_run.path, "--data", tmp_path, "--json")[1])
    assert scores["windows"]["classes"] == by_class == {"=low": 0.75, "NA": 1}
    assert (scores["accuracy"], scores["windows"]["accuracy"], scores["windows"]["count"]) == (1, 0.875, 6)
    assert "on such single windows the accuracy is 87.5%" in cli("evaluate", quick_run.path, "--data", tmp_path)[1]


def test_a_run_records_its_streamed_score_and_its_ram(quick_run):
    streamed = asc_keras.Classifier(quick_run).streamed()
    tested = quick_run.clips("test")
    right = [streamed.predict(clip.filename).label == clip.label for clip in tested.itertuples()]
    assert (
        quick_run.record.streamed_accuracy == quick_run.scores["streamed"]["accuracy"] == pytest.approx(np.mean(right))
    )
    assert f"{asc_keras.artifacts.size(quick_run).ram_bytes:,} B" in quick_run.report.read_text(encoding="utf-8")


def test_evaluate_says_what_a_review_changed(quick_run, tmp_path, cli):
    clips = quick_run.clips("test")[["filename", "label", "split"]].reset_index(drop=True)
    clips["review_decision"] = pd.Series(["changed", "changed", "dropped"])
    clips.to_csv(tmp_path / "reviewed.csv", index=False)
    output = cli("evaluate", quick_run.path, "--data", tmp_path / "reviewed.csv")[1]
    assert "2 test clips were relabelled and 1 test clip was dropped" in output

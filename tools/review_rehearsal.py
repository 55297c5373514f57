"""Review many synthetic clips with awkward names and formats in Chromium, and read the saved list back.

python tools/review_rehearsal.py [CLIPS]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from asc_keras import datasets, review_labels

ODD_TEXT = '<b>café, "x"#1'
PITCHES_HZ = {ODD_TEXT: 300, "=high": 3000}
SUFFIXES = ["aiff", "wav", "flac", "wav", "au", "wav", "wav"]  # Chromium plays neither AIFF nor AU.


def write_clips(folder: Path, count: int) -> None:
    """Write tones in two class folders. The first clip has the other class's pitch."""
    rng = np.random.default_rng(0)
    labels = list(PITCHES_HZ)
    for number in range(count):
        label = labels[number % 2]
        hz = PITCHES_HZ["=high" if number == 0 else label]
        samples = 0.3 * np.sin(2 * np.pi * hz * np.arange(16000) / 16000) + rng.normal(0, 0.01, 16000)
        (folder / label).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / label / f"{ODD_TEXT} {number}.{SUFFIXES[number % len(SUFFIXES)]}", samples, 16000)


def rehearse(folder: Path, count: int) -> None:
    write_clips(folder / "data", count)
    review = review_labels(folder / "data", folder / "review")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(review.page.as_uri())
        for key in "jp":
            page.keyboard.press(key)
        page.wait_for_timeout(3000)
        assert page.locator(":focus audio").evaluate("audio => audio.currentTime") > 0
        for key in "sd":  # Take the suggestion, and drop the next clip.
            page.keyboard.press(key)
        page.reload()
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(folder / "reviewed.csv")
    clips = datasets.split(datasets.load(folder / "reviewed.csv"))
    changed = clips[clips.review_decision == "changed"]
    assert len(clips) == count - 1
    assert (changed.label_before_review.tolist(), changed.label.tolist()) == ([ODD_TEXT], ["=high"])
    print(f"{count:,} clips: played, relabelled, dropped, reloaded, saved and split")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rehearse(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 5000)

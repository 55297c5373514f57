"""The page in a real browser, opened as a file."""

import csv
import os

import numpy as np
import pandas as pd
from helpers import tone, write_wav

from asc_keras import datasets, review_labels, review_unlabelled
from asc_keras.common.tables import write_table

ODD_LABEL = '<b>café, "x"#1'
ODD_NAME = ("café, #1 %20" if os.name == "nt" else ODD_LABEL) + ".aiff"  # No Chromium plays AIFF.


def saved_list(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / "Downloads" / "reviewed.csv")
    return folder / "Downloads" / "reviewed.csv"


def wait_until_it_plays(page):
    for _ in range(200):
        if page.locator(":focus audio").evaluate("audio => audio.currentTime > 0"):
            return
        page.wait_for_timeout(50)
    raise AssertionError("the clip does not play")


def test_play_relabel_reload_save_and_load(chromium_page, tmp_path):
    page = chromium_page
    rows = []
    for number in range(30):
        label, hz = [("=low", 300), (ODD_LABEL, 3000)][number % 2]
        name = ODD_NAME if number == 0 else f"{number}.wav"
        write_wav(tmp_path / "data" / name, tone(3000 if number == 0 else hz, seed=number))
        rows.append([name, 0.25, 0.75, label, f"g{number}", number % 3 + 1, "=1+1</script>", "-3.5"])
    columns = ["filename", "start", "end", "label", "group", "fold", "note", "longitude"]
    write_table(tmp_path / "data/list.csv", pd.DataFrame(rows, columns=columns))
    review = review_labels(tmp_path / "data/list.csv", tmp_path / "out")
    files = [finding.file for finding in review.findings]

    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(review.page.as_uri())
    assert page.locator(".name").first.inner_text() == ODD_NAME
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("img").first.evaluate("img => img.naturalWidth") > 0
    for key in "jp":
        page.keyboard.press(key)
    wait_until_it_plays(page)
    for key in "sdadku":  # Take the suggestion, drop, accept, drop and undo.
        page.keyboard.press(key)
    page.click("#next")
    page.once("dialog", lambda dialog: dialog.accept(" +new  class "))
    page.locator(".clip select").last.select_option(label="A new class…")

    review_labels(tmp_path / "data/list.csv", tmp_path / "out")
    page.reload()
    assert page.inner_text("#progress") == "4 of 30 decided"
    assert page.inner_text("#position") == "26 to 30 of 30"
    path = saved_list(page, tmp_path)

    cells = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert cells[0] == [*columns, "review_decision", "label_before_review"]
    assert cells[1][1:] == ["0.25", "0.75", ODD_LABEL, "g0", "1", "'=1+1</script>", "-3.5", "changed", "'=low"]
    clips = datasets.load(path).set_index("filename")
    assert len(clips) == 29
    assert files[1] not in clips.index
    assert clips.review_decision[[files[0], files[2], files[3]]].tolist() == ["changed", "accepted", ""]
    assert clips.label[files[-1]] == "+new class"

    # A review of that list keeps its marks, and a label that is changed back is no longer marked as changed.
    page.goto(review_labels(path, tmp_path / "again").page.as_uri())
    assert page.inner_text("#progress") == "3 of 29 decided"
    page.fill("#search", "CAFÉ")
    page.locator(".clip select").select_option("=low")
    marks = pd.read_csv(saved_list(page, tmp_path / "again")).review_decision
    assert marks.value_counts().to_dict() == {"accepted": 2, "changed": 1, "dropped": 1}


def test_newly_labelled_stretches_join_the_training_clips(chromium_page, quick_run, tmp_path):
    walk = write_wav(tmp_path / "walk.wav", np.concatenate([tone(hz, seed=70) for hz in (600, 2000, 6000)]))
    review = review_unlabelled(walk, quick_run.path, tmp_path / "out")
    chromium_page.goto(review.page.as_uri())
    for key in "jasd":  # There is no label to accept.
        chromium_page.keyboard.press(key)
    path = saved_list(chromium_page, tmp_path)

    clips = datasets.split(datasets.load(path), match_sound=False)
    first = review.findings[0]
    new_rows = clips.loc[clips.filename == str(walk), ["start", "label", "split", "review_decision"]]
    assert new_rows.to_numpy().tolist() == [[first.start, first.suggested, "train", "added"]]
    assert clips.filename[clips.split == "test"].tolist() == quick_run.clips("test").filename.tolist()
    assert datasets.review_effect(path, clips[clips.split == "test"]) is None

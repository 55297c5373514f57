import pytest
from helpers import tone, write_wav

from asc_keras import InputError, datasets
from asc_keras.datasets import ReviewEffect
from asc_keras.datasets.editable import EditableList

FOLDS = """filename,label,fold,review_decision,label_before_review
a.wav,dog,1,changed,cat
b.wav,dog,1,Dropped,
c.wav,cat,1,accepted,
d.wav,cat,2,dropped,
e.wav,cat,2,dropped,
f.wav,dog,2,,
g.wav,cat,3,,
"""


def write_list(folder, text):
    (folder / "list.csv").write_text(text, encoding="utf-8")
    return folder / "list.csv"


def test_dropped_rows_are_left_out_counted_and_named(tmp_path, caplog):
    clips = datasets.load(write_list(tmp_path, FOLDS))
    assert [name[-5] for name in clips.filename] == ["a", "c", "f", "g"]
    assert clips.label_before_review.tolist() == ["cat", "", "", ""]
    assert "left out 3 of 7 rows that are marked as dropped" in caplog.text
    assert "b.wav" in caplog.text


@pytest.mark.parametrize(("fold", "expected"), [(1, ReviewEffect(1, 1, 0)), (2, ReviewEffect(0, 2, 0)), (3, None)])
def test_the_effect_counts_only_the_test_fold(tmp_path, fold, expected):
    path = write_list(tmp_path, FOLDS)
    test_clips = datasets.choose_test_clips(datasets.load(path), fold)
    assert datasets.review_effect(path, test_clips, fold=fold) == expected


def test_rows_that_were_dropped_before_a_drawn_split_have_no_side(tmp_path):
    path = write_list(tmp_path, FOLDS.replace("fold", "take"))
    effect = datasets.review_effect(path, datasets.load(path), fold=2)
    assert effect == ReviewEffect(1, 0, 3)
    assert "1 test clip was relabelled and 3 clips were dropped" in effect.sentence()
    assert datasets.review_effect(tmp_path / "gone.csv", datasets.load(path)) == ReviewEffect(1, 0, 0)


def test_a_mistyped_decision_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 3 has the decision 'drop'"):
        datasets.load(write_list(tmp_path, FOLDS.replace("Dropped", "drop")))


def test_a_list_made_of_label_tracks_gives_the_same_clips_and_dropped_time_is_no_background(tmp_path):
    write_wav(tmp_path / "data" / "walk.wav", tone(440, seconds=12))
    track = "1\t3\towl\n2\t4\tfox\n5\t6\t\n7\t7\towl\n8\t9\tfox\n"
    (tmp_path / "data" / "walk.txt").write_text(track)
    text = EditableList.read(tmp_path / "data").as_text()

    def load(data):
        return datasets.load(data, unlabelled_class="quiet")[["start", "end", "label", "group"]].to_numpy().tolist()

    original = load(tmp_path / "data")
    assert load(write_list(tmp_path, text.to_csv(index=False))) == original
    text.loc[text.start == "8.0", "review_decision"] = "dropped"
    assert load(write_list(tmp_path, text.to_csv(index=False))) == [row for row in original if row[0] != 8]


def test_a_stretch_with_two_labels_can_be_corrected(tmp_path):
    text = "filename,start,end,label,review_decision\na.wav,0,1,owl,\na.wav,0,1,owl,changed\n"
    assert len(datasets.load(write_list(tmp_path, text))) == 1


@pytest.mark.parametrize(("fold", "trained"), [(1, ["new", "sibling"]), (2, ["new"]), (3, ["new", "sibling"])])
def test_added_stretches_train_in_every_fold_that_does_not_test_their_recording(tmp_path, fold, trained):
    lines = ["filename,label,group,fold,split,review_decision"]
    for number, side in [(1, "test"), (2, "train"), (3, "train")]:
        lines += [f"{label}{number}.wav,{label},{label}{number},{number},{side}," for label in ("dog", "cat")]
    lines += ["new.wav,dog,elsewhere,,train,added", "sibling.wav,dog,dog2,,train,added"]
    clips = datasets.given_split(datasets.load(write_list(tmp_path, "\n".join(lines))), fold)
    clips = datasets.split(clips, fold=fold, match_sound=False)
    assert clips.filename[clips.review_decision == "added"].tolist() == [str(tmp_path / f"{n}.wav") for n in trained]
    assert clips.group[clips.split == "test"].tolist() == [f"dog{fold}", f"cat{fold}"]

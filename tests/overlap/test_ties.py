"""The reasons for which clips are tied, and what is kept of them. All sound is synthetic."""

import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import noise, write_wav
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, audio
from asc_keras.overlap import (
    KnownClips,
    cache,
    describe_overlaps,
    is_among,
    is_tied,
    leakage_groups,
    leakage_groups_of_table,
    overlaps,
)

RATE = 8000


def known(filenames, **columns):
    return KnownClips(pd.DataFrame({"filename": filenames, **columns}))


def of_files(*paths, **columns):
    return KnownClips.of(pd.DataFrame({"filename": [str(path) for path in paths], **columns}))


def hiss(seconds, seed):
    return 0.1 * noise(seconds * RATE, seed=seed)


@pytest.fixture
def files(tmp_path, empty_cache):
    """A recording, another one, and a quieter cut of the first."""
    sounds = {"source": hiss(4, seed=0), "other": hiss(4, seed=1), "cut": 0.3 * hiss(4, seed=0)[9001:25000]}
    return [write_wav(tmp_path / "data" / f"{name}.wav", samples, RATE) for name, samples in sounds.items()]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"filename": "/data/a.wav", "audio_hash": "1"}, "same file"),
        ({"filename": "/data/a.wav", "audio_hash": "2"}, None),
        ({"group": "park", "label": "another"}, "group"),
        ({"audio_hash": "1"}, "same content"),
        ({"features_hash": "x1"}, "same features"),
        ({"filename": "C:\\arrays\\a.npz", "label": "dog"}, "same name"),
        ({"filename": "/arrays/a.npy", "label": "cat"}, None),
        ({"filename": "/elsewhere/a.wav", "label": "dog"}, None),
    ],
)
def test_each_reason_ties_a_clip_to_a_row_of_an_earlier_release(row, reason):
    earlier = known(
        ["/data/z.wav", "/data/a.wav"], audio_hash=["0", "1"], features_hash=["", "x1"], label="dog", group=["", "park"]
    )
    clip = KnownClips(pd.DataFrame([{"filename": "/data/b.wav"} | row]))
    assert overlaps(clip, earlier).to_numpy().tolist() == ([[0, 1, reason]] if reason else [])


ROWS = st.tuples(*[st.sampled_from(choices) for choices in (["", *"abc"], ["", *"pqrs"], ["", "ESC"], ["", "1", "2"])])


@given(st.lists(ROWS, min_size=1, max_size=12), st.booleans())
def test_groups_are_those_that_comparing_every_pair_gives(rows, across):
    table = pd.DataFrame(rows, columns=["group", "audio_hash", "published", "fold"])
    expected = list(range(len(rows)))
    for one, other in combinations(table.itertuples(), 2):
        is_same = (one.group and one.group == other.group) or (one.audio_hash and one.audio_hash == other.audio_hash)
        is_published_apart = one.published and other.published and one.fold != other.fold
        if is_same and (across or not is_published_apart):
            expected = [expected[one.Index] if group == expected[other.Index] else group for group in expected]
    clips = KnownClips(table.assign(filename=table.index.astype(str)))
    assert leakage_groups(clips, across_published_folds=across).tolist() == pd.factorize(np.array(expected))[0].tolist()


@pytest.mark.parametrize(
    ("published", "row", "reasons"),
    [
        ("TAU", {"filename": "/data/a.wav", "audio_hash": "1"}, ["same file"]),
        ("UrbanSound8K", {"filename": "/moved/a.wav", "audio_hash": "1"}, ["same content"]),
        ("TAU", {"group": "lyon-1"}, ["group"]),
        ("TUT", {"group": "lyon-1"}, ["group"]),
        ("ESC", {"group": "lyon-1"}, []),
        ("UrbanSound8K", {"audio_hash": "1"}, []),
    ],
)
def test_another_division_of_a_published_set_frees_no_training_clip(published, row, reasons):
    learnt = known(["/data/a.wav"], audio_hash="1", group="lyon-1", published=published, fold="")
    clip = KnownClips(pd.DataFrame([{"filename": "/data/b.wav", "published": published, "fold": "1"} | row]))
    assert overlaps(clip, learnt).reason.tolist() == reasons


def test_a_large_group_gives_a_pair_for_each_clip():
    assert len(overlaps(known([f"{number}.wav" for number in range(3000)], group="park"))) == 2999


def test_no_clips_have_no_overlaps(tmp_path):
    KnownClips.concat([]).save(tmp_path / "none.npz")
    nothing = KnownClips.load(tmp_path / "none.npz")
    assert overlaps(known(["a.wav"]), nothing).empty
    assert overlaps(nothing).empty
    assert is_tied(known(["a.wav"]), nothing).tolist() == [False]


def test_a_new_clip_is_tied_through_a_moved_one_in_its_group():
    earlier = known(["/old/day1/a.wav"], group="/old/day1", audio_hash="1")
    clips = known(["/new/a.wav", "/new/b.wav", "/new/c.wav"], group=["day1", "day1", "day2"], audio_hash=list("123"))
    assert is_tied(clips, earlier).tolist() == [True, True, False]


def test_saved_clips_are_known_by_sound_without_their_files_or_the_cache(files, empty_cache, tmp_path):
    source, other, cut = files
    saved = of_files(tmp_path / "gone.wav", other, source, label=["NA", "=1", "é\n"], start=[np.nan, 0.5, np.nan])
    saved.save(tmp_path / "known.npz")
    source.unlink()
    shutil.rmtree(empty_cache)
    loaded = KnownClips.load(tmp_path / "known.npz")
    pd.testing.assert_frame_equal(loaded.table, saved.table)
    assert overlaps(of_files(cut), loaded).to_numpy().tolist() == [[0, 2, "sound"]]
    assert overlaps(of_files(cut), loaded.where([True, True, False])).empty


@pytest.mark.parametrize("kept_bytes", [0, 100, -30])
def test_a_damaged_record_is_named(files, tmp_path, kept_bytes):
    path = tmp_path / "known.npz"
    of_files(*files).save(path)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r"known\.npz: is missing or damaged"):
        KnownClips.load(path)


def test_a_file_is_decoded_once_and_again_if_its_entry_is_damaged(files, empty_cache, monkeypatch):
    decoded, stream = [], audio.stream
    monkeypatch.setattr(audio, "stream", lambda path, *args, **options: decoded.append(path) or stream(path, *args))
    of_files(*files, files[0])
    of_files(*files)
    assert len(decoded) == 3
    entry = next((empty_cache / cache.FOLDER).glob("*/*.peaks"))
    entry.write_bytes(entry.read_bytes()[:20].ljust(entry.stat().st_size, b"\0"))
    assert leakage_groups(of_files(*files)).tolist() == [0, 1, 0]
    assert len(decoded) == 4


def test_the_same_clips_in_another_order_are_not_matched_again(files, monkeypatch):
    monkeypatch.setattr("asc_keras.overlap.sounds._PEAKS_WORTH_REMEMBERING", 0)
    assert leakage_groups(of_files(*files)).tolist() == [0, 1, 0]
    monkeypatch.delattr("asc_keras.overlap.sounds.sound_groups")
    assert leakage_groups(of_files(files[2], files[0], files[1])).tolist() == [0, 0, 1]


def test_a_large_table_is_grouped_again_without_its_fingerprints(files, monkeypatch):
    monkeypatch.setattr("asc_keras.overlap.sounds._CLIPS_WORTH_REMEMBERING", 3)
    table = pd.DataFrame({"filename": list(map(str, files))})
    assert leakage_groups_of_table(table, match_sound=True).tolist() == [0, 1, 0]
    assert leakage_groups_of_table(table, match_sound=False).tolist() == [0, 1, 2]
    assert leakage_groups_of_table(table.iloc[[1, 2, 0]], match_sound=True).tolist() == [0, 1, 1]
    before_the_cut = table.assign(start=[0, np.nan, np.nan], end=[1, np.nan, np.nan])
    assert leakage_groups_of_table(before_the_cut, match_sound=True).tolist() == [0, 1, 2]

    monkeypatch.delattr("asc_keras.overlap.known_clips.file_fingerprints")
    assert leakage_groups_of_table(table, match_sound=True).tolist() == [0, 1, 0]
    assert leakage_groups_of_table(table.assign(group=["", "park", "park"]), match_sound=True).tolist() == [0, 0, 0]


def test_a_file_that_was_missing_is_matched_once_it_is_back(files, monkeypatch, tmp_path):
    monkeypatch.setattr("asc_keras.overlap.sounds._CLIPS_WORTH_REMEMBERING", 3)
    table = KnownClips.of(pd.DataFrame({"filename": list(map(str, files))}), match_sound=False).table
    files[2].rename(tmp_path / "away")
    assert leakage_groups_of_table(table, match_sound=True).tolist() == [0, 1, 2]
    (tmp_path / "away").rename(files[2])
    assert leakage_groups_of_table(table, match_sound=True).tolist() == [0, 1, 0]


def test_a_replaced_or_unreadable_file_has_no_fingerprint(files, tmp_path):
    (tmp_path / "text.wav").write_text("no sound")
    table = pd.DataFrame({"filename": [str(files[0]), str(tmp_path / "text.wav")]})
    table = KnownClips.of(table, match_sound=False).table
    shutil.copy(files[1], files[0])
    assert KnownClips.of(table).fingerprints == [None, None]


def test_a_stretch_is_known_by_its_own_part_of_the_file(files):
    source, _, cut = files  # The cut lasts from 1.1 to 3.1 s.
    assert overlaps(of_files(cut), of_files(source, start=2.0, end=4.0)).reason.tolist() == ["sound"]
    assert overlaps(of_files(cut), of_files(source, source, start=[0, 3.2], end=[1.0, 4.0])).empty


def test_published_overlaps_and_copies_under_two_labels_are_described(files):
    source, _, cut = files
    clips = of_files(*files, label=["dog", "cat", "cat"], group=["", "park", "park"], fold=list("122"), published="ESC")
    assert describe_overlaps(clips) == [
        f"one recording is in several folds: {source} (fold 1), {files[1]} (fold 2)",
        f"one recording has several labels: {source} (dog), {cut} (cat)",
    ]


def test_stretches_of_one_file_may_have_several_labels(files):
    assert describe_overlaps(of_files(files[0], files[0], label=["dog", "cat"], start=[0, 1.0], end=[3.0, 4.0])) == []


@pytest.mark.parametrize(("published", "is_listened_to"), [("ESC", False), ("", True)])
def test_clips_of_one_published_set_are_compared_without_listening(monkeypatch, published, is_listened_to):
    heard = []
    monkeypatch.setattr("asc_keras.overlap.known_clips.file_fingerprints", lambda files: heard.extend(files) or {})
    clips = pd.DataFrame({"filename": ["a.wav", "b.wav"], "audio_hash": ["1", "2"], "published": published})
    assert is_among(clips, clips[1:], match_sound=True).tolist() == [False, True]
    assert bool(heard) == is_listened_to

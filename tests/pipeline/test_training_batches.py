import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import noise, write_wav

from asc_keras import InputError, audio, datasets
from asc_keras.features import LogMel
from asc_keras.pipeline import Batch, TrainingBatches, held_out_batches, mixup, spec_augment
from asc_keras.store import ClipSet

# One second is 101 frames.
SPEC = LogMel(sample_rate_hz=8000, fft_samples=128, hop_samples=80, bands=4, deltas=False)


def clip_set(table, features):
    """A stand-in for a `ClipSet` that holds these frames."""
    return SimpleNamespace(table=table, front_end=SPEC, clip_seconds=1, features=features)


def batches_of(lengths, **options):
    """Frame t of clip c holds 10,000 c + t in every band."""
    stored = [np.tile(1e4 * clip + np.arange(n, dtype="f")[:, None], 4) for clip, n in enumerate(lengths)]
    clips = pd.DataFrame({"label": ["ab"[n % 2] for n in range(len(lengths))], "device": "phone"})
    return TrainingBatches(clip_set(clips, stored), balance_classes=False, **options)


def epoch(batches, number):
    steps = batches.steps_per_epoch
    return [batches.batch(number * steps + step) for step in range(steps)]


def test_each_epoch_is_a_new_shuffle_of_every_clip_in_even_batches():
    batches = batches_of([101] * 33, batch_size=16)
    first, second = (np.concatenate([batch.clips for batch in epoch(batches, n)]).tolist() for n in (0, 1))
    assert sorted(first) == sorted(second) == list(range(33))
    assert first != second
    assert [len(batch.clips) for batch in epoch(batches, 0)] == [11, 11, 11]


def test_a_crop_is_half_a_clip_from_anywhere_in_the_first_half_with_the_clips_label():
    batches, starts = batches_of([101] * 40, crop_fraction=0.5), set()
    for batch in map(batches.batch, range(20)):
        frames = batch.features[:, 0, :, 0] - 1e4 * batch.clips[:, None]
        np.testing.assert_array_equal(frames, frames[:, :1] + np.arange(50))
        np.testing.assert_array_equal(batch.targets.argmax(axis=1), batch.clips % 2)
        starts |= set(frames[:, 0])
    assert starts == set(range(52))


def test_circular_crops_draw_every_frame_equally_often():
    batches = batches_of([101] * 50, crop_fraction=0.5, circular_crops=True)
    frames = np.concatenate([batches.batch(step).features[:, 0, :, 0] % 1e4 for step in range(40)])
    np.testing.assert_array_equal(frames, (frames[:, :1] + np.arange(50)) % 101)
    np.testing.assert_allclose(np.bincount(frames.astype(int).ravel()), frames.size / 101, rtol=0.1)


def test_short_recordings_loop_and_long_ones_give_more_crops_up_to_a_cap():
    batch = batches_of([30, 303, 9000], max_crops_per_recording=8).batch(0)
    assert np.bincount(batch.clips).tolist() == [1, 3, 8]
    np.testing.assert_array_equal(batch.features[batch.clips == 0][0, 0, :, 0], np.arange(101) % 30)
    assert batch.features[batch.clips == 2].max() > 2e4 + 4500


def test_a_clips_draws_follow_from_the_seed_and_epoch_not_from_its_batch():
    def examples(**options):
        batches = batches_of([101] * 12, crop_fraction=0.5, augmentations=[spec_augment], **options)
        return np.concatenate([batch.features for batch in epoch(batches, 3)])

    np.testing.assert_array_equal(examples(batch_size=4), examples(batch_size=12))
    assert not np.array_equal(examples(seed=1), examples(seed=2))


def test_the_dataset_starts_at_any_epoch_and_carries_clips_and_devices():
    batches = batches_of([101] * 6, batch_size=3, crop_fraction=0.5)
    first = next(iter(batches.dataset(2, details=True)))
    np.testing.assert_array_equal(first["features"], batches.batch(4).features)
    np.testing.assert_array_equal(first["clips"], batches.batch(4).clips)
    assert first["devices"].numpy().tolist() == [b"phone"] * 3
    assert [spec.shape.as_list() for spec in batches.dataset().element_spec] == [[None, 4, 50, 1], [None, 2]]


def test_memory_does_not_follow_the_number_of_clips(tones):
    clips = datasets.load(tones)

    def peak(table):
        tracemalloc.start()
        batches = TrainingBatches(table, LogMel(), clip_seconds=1, batch_size=8)
        for step in range(batches.steps_per_epoch):
            batches.batch(step)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(clips)
    assert peak(pd.concat([clips] * 10)) < 1.3 * peak(clips)


def test_spec_augment_masks_30_percent_of_examples_within_the_reports_limits():
    before = noise(2000, 16, 30, 2) - [10, 0]
    batch = Batch(before.copy(), None, None, None, [np.random.default_rng(n) for n in range(2000)])
    spec_augment(batch)
    masked = (batch.features != before).any(axis=-1)
    assert 0.27 < masked.any(axis=(1, 2)).mean() < 0.32
    assert (masked.all(axis=2).sum(axis=1).max(), masked.all(axis=1).sum(axis=1).max()) == (4, 10)
    means = np.broadcast_to(before.mean(axis=(1, 2), keepdims=True), before.shape)
    np.testing.assert_allclose(batch.features[masked], means[masked], atol=1e-5)


def test_mixup_blends_features_and_targets_alike_by_a_beta_weight():
    values = noise(500, 2, 3, 1)
    batch = Batch(values.copy(), np.eye(500, dtype="f"), None, None, [np.random.default_rng(n) for n in range(500)])
    mixup(batch, alpha=0.2)
    np.testing.assert_allclose(batch.features, np.tensordot(batch.targets, values, 1), atol=1e-5)
    np.testing.assert_allclose(batch.targets.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(batch.targets.diagonal().var(), 1 / (4 * (2 * 0.2 + 1)), rtol=0.1)


def test_classes_share_an_epoch_alike_unless_told_not_to_and_every_clip_gets_its_turn():
    def drawn(**options):
        clips = pd.DataFrame({"label": ["common"] * 40 + ["rare"] * 2, "device": ""})
        batches = TrainingBatches(clip_set(clips, [noise(101, 4)] * 42), **options)
        return [np.bincount(batches.batch(number).clips, minlength=42) for number in range(30)]

    assert np.array_equal(drawn(balance_classes=False), np.ones((30, 42)))
    counts = np.array(drawn())
    assert (counts.sum(axis=1) == 42).all()
    np.testing.assert_allclose(counts.mean(axis=0), [21 / 40] * 40 + [21 / 2] * 2, atol=0.3)


def test_held_out_batches_give_each_window_once_under_the_training_labels(tones):
    clips = datasets.split(datasets.load(tones))
    with pytest.raises(InputError, match="training clips alone"):
        TrainingBatches(clips, SPEC, clip_seconds=1)
    test = clips[(clips.split == "test") & (clips.label == "NA")]
    dataset = held_out_batches(test, SPEC, clip_seconds=0.51, labels=["a", "NA", "z"], batch_size=4)
    features, targets = (np.concatenate(parts) for parts in zip(*dataset, strict=True))
    assert (len(dataset), targets.tolist()) == (2, [[0, 1, 0]] * 6)
    whole = SPEC.extract(audio.load(test.filename.iloc[2], 8000)).T
    np.testing.assert_allclose(features[4:, ..., 0], [whole[:, :52], whole[:, -52:]], atol=1e-3)


def test_clips_that_are_held_back_return_later_and_their_class_keeps_its_share():
    batches = batches_of([101] * 6)
    batches.hold_back([True, False, True, False, False, False], epochs=2)
    counts = [np.bincount(batches.batch(number).clips, minlength=6).tolist() for number in range(3)]
    assert counts == [[0, 1, 0, 1, 3, 1], [0, 1, 0, 1, 3, 1], [1] * 6]
    with pytest.raises(InputError, match="every clip of a class"):
        batches.hold_back([True, False] * 3, epochs=2)


def test_a_table_with_start_and_end_gives_batches_of_those_stretches(tmp_path):
    samples = noise(24000) / 9
    path = write_wav(tmp_path / "long.wav", samples, 8000, subtype="FLOAT")
    clips = pd.DataFrame({"filename": str(path), "start": [0, 2], "end": [1, 3], "label": ["a", "b"], "device": ""})
    expected = np.stack([SPEC.finish(SPEC.extract(part)) for part in (samples[:8000], samples[16000:])])
    batch = TrainingBatches(clips, SPEC).batch(0)
    np.testing.assert_allclose(batch.features, expected[batch.clips], atol=1e-3)
    ((features, _),) = held_out_batches(ClipSet(clips, SPEC), labels=["a", "b"])
    np.testing.assert_allclose(features, expected, atol=1e-3)


def test_a_clip_set_is_finished_by_the_front_end_that_is_given(tones):
    clips = ClipSet(datasets.load(tones), SPEC, 1)
    scaled = TrainingBatches(clips, SPEC.model_copy(update={"scaling": "fixed"})).batch(0).features
    np.testing.assert_allclose(scaled, (TrainingBatches(clips).batch(0).features + 4.5) / 5, atol=1e-6)
    other = TrainingBatches(clips, SPEC.model_copy(update={"bands": 6}), clip_seconds=0.5)
    assert other.batch(0).features.shape[1:] == (6, 51, 1)

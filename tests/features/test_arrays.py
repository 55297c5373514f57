import math

import numpy as np
import pandas as pd
import pytest
from helpers import noise
from scipy.special import softmax

import asc_keras
from asc_keras import Classifier, InputError, pipeline
from asc_keras.features import Arrays, LogMel, front_end_from
from asc_keras.runtime import ModelCard, Network


def saved(folder, arrays):
    paths = [folder / f"{number:03}.npy" for number in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return paths


def read(path, **settings):
    return Arrays(hop_seconds=0.02, **settings).for_data([path]).extract_file(path)


@pytest.mark.parametrize(
    ("shapes", "axes", "input_shape"),
    [
        ([(60, 1501)], ("bands", "frames"), (60, 1501, 1)),
        ([(431, 256)], ("frames", "bands"), (256, 431, 1)),
        ([(64, 30), (70, 30), (128, 30)], ("frames", "bands"), (30, 64, 1)),
        ([(1, 40, 101)], ("bands", "frames"), (40, 101, 1)),
        ([(101, 40, 1)], ("frames", "bands"), (40, 101, 1)),
        ([(2, 40, 101)], ("channels", "bands", "frames"), (40, 101, 2)),
        ([(101, 40, 3)], ("frames", "bands", "channels"), (40, 101, 3)),
        ([(37,)], ("bands",), (37, 1, 1)),
        ([(1, 512)], ("bands",), (512, 1, 1)),
    ],
)
def test_the_axes_are_found_and_every_value_reaches_its_place(tmp_path, shapes, axes, input_shape):
    arrays = [noise(*shape, seed=seed) for seed, shape in enumerate(shapes * 3)]
    paths = saved(tmp_path, arrays)
    front_end = front_end_from(Arrays(hop_seconds=0.02).for_data(paths).spec())
    frames, seconds = front_end.extract_file(paths[0])
    assert (front_end.axes, front_end.input_shape(seconds)) == (axes, input_shape)
    letters = "".join(axis[0] for axis in axes)
    expected = np.einsum(f"{letters}->{''.join(sorted(letters, key='bfc'.index))}", arrays[0].squeeze())
    np.testing.assert_array_equal(front_end.finish(frames).squeeze(), expected)


def test_a_spectral_slope_tells_the_bands_where_the_shape_does_not(tmp_path):
    paths = saved(tmp_path, [noise(96, 64, seed=seed) - np.arange(64) / 8 for seed in range(9)])
    assert Arrays().for_data(paths).axes == ("frames", "bands")


@pytest.mark.parametrize(
    "array", [noise(96, 64), noise(50, 50), noise(50, 128) - np.arange(50)[:, None], noise(9, 10, 11)]
)
def test_axes_that_are_unclear_or_at_odds_must_be_set(tmp_path, array):
    paths = saved(tmp_path, [array] * 3)
    with pytest.raises(InputError, match=r"000\.npy.* set features\.axes"):
        Arrays().for_data(paths)
    assert Arrays(axes=("bands", "frames", "channels")[: array.ndim]).for_data(paths).bands == len(array)


def test_a_stated_band_count_settles_the_axes_and_must_be_true(tmp_path):
    paths = saved(tmp_path, [noise(96, 64)])
    assert Arrays(bands=64).for_data(paths).axes == ("frames", "bands")
    with pytest.raises(InputError, match=r"features\.bands is 40, but the arrays have 96"):
        Arrays(bands=40, axes=("bands", "frames")).for_data(paths)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (noise(64, 101), r"shape \(64, 101\), but the features are \(40 bands, frames\)"),
        (noise(101, 40), r"shape \(101, 40\)"),
        (np.where(np.eye(40, 101), -np.inf, 0), "40 of its 4,040 values are NaN or infinite"),
        (np.full((40, 101), 1e300), "NaN or infinite"),
        (np.full((40, 101), "text"), "values of type str"),
        (np.ones((40, 101), complex), "values of type complex128"),
        (np.array([print]), "holds Python objects"),
        (np.ones((40, 0)), r"shape \(40, 0\)"),
    ],
)
def test_one_odd_array_is_named_and_does_not_sway_the_layout(tmp_path, odd, message):
    paths = saved(tmp_path, [odd, *[noise(40, 101)] * 4])
    front_end = Arrays().for_data(paths)
    with pytest.raises(InputError, match=rf"000\.npy: .*{message}"):
        front_end.extract_file(paths[0])


def test_embeddings_of_mostly_one_frame_still_have_frames(tmp_path):
    paths = saved(tmp_path, [noise(frames, 1024) for frames in (1, 1, 1, 1, 2, 3)])
    front_end = Arrays().for_data(paths)
    assert [len(front_end.extract_file(path)[0]) for path in paths] == [1, 1, 1, 1, 2, 3]


def test_waveforms_of_one_length_are_not_taken_for_vectors(tmp_path):
    paths = saved(tmp_path, [noise(16000)] * 3)
    with pytest.raises(InputError, match="save waveforms as sound files"):
        Arrays().for_data(paths)
    assert Arrays(axes=("bands",)).for_data(paths).bands == 16000


@pytest.mark.parametrize("kept_bytes", [0, 5, 60, 1000])
def test_a_file_that_is_cut_short_is_named(tmp_path, kept_bytes):
    (path,) = saved(tmp_path, [noise(40, 101)])
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r"000\.npy: is damaged"):
        read(path)


def test_any_type_and_order_of_real_numbers_is_read(tmp_path):
    values = np.arange(40 * 101).reshape(40, 101) % 100
    for path in saved(tmp_path, [values.astype(">f8"), values.astype("u1"), np.asfortranarray(values, "f2")]):
        np.testing.assert_array_equal(read(path, bands=40)[0], values.T)


def test_sound_is_refused_in_one_line(tmp_path):
    front_end = Arrays(axes=("bands", "frames"), bands=40)
    with pytest.raises(InputError, match=r"a\.wav: is not a \.npy file"):
        front_end.extract_file(tmp_path / "a.wav")
    with pytest.raises(InputError, match="takes arrays, not sound"):
        front_end.extract_finite([noise(16000)])


def test_an_array_in_memory_is_answered_as_its_file_is(tmp_path):
    front_end = Arrays(axes=("frames", "bands"), bands=3, channels=1, hop_seconds=0.1)
    network = Network(lambda example: softmax(example.mean(axis=(1, 2))), ModelCard(tuple("abc"), front_end, 1))
    classifier, array = Classifier(network), noise(10, 3)
    (path,) = saved(tmp_path, [array])
    assert classifier.predict(array) == classifier.predict(path) == classifier.predict(array.tolist())
    assert classifier.predict(array).confidence == pytest.approx(softmax(array.mean(axis=0)).max())
    for bad, message in [(array.T, "the array: has the shape"), (array * np.nan, "NaN"), (array * 1j, "real numbers")]:
        with pytest.raises(InputError, match=message):
            classifier.predict(bad)


def test_start_and_end_cut_frames_and_need_the_hop(tmp_path):
    (path,) = saved(tmp_path, [noise(40, 501)])
    front_end = Arrays(hop_seconds=0.02).for_data([path])
    middle, ending = front_end.extract_stretches(path, [(1, 3), (9, math.nan)])
    np.testing.assert_array_equal(middle.frames, noise(40, 501).T[50:150])
    np.testing.assert_array_equal(ending.frames, noise(40, 501).T[450:])
    for span in ((11, 12), (5, 20)):
        with pytest.raises(InputError, match=r"000\.npy: is 10\.02 s long"):
            list(front_end.extract_stretches(path, [span]))
    with pytest.raises(InputError, match=r"need features\.hop_seconds"):
        list(Arrays().for_data([path]).extract_stretches(path, [(1, 3)]))


def test_bands_of_any_scale_survive_the_store_and_are_standardised(tmp_path):
    scales, offsets = np.array([[1e-9], [1], [1e4], [1], [0]]), np.array([[0], [0], [5e4], [1e4], [7]])
    arrays = [noise(5, 200, seed=seed) * scales + offsets for seed in range(4)]
    table = pd.DataFrame({"filename": list(map(str, saved(tmp_path, arrays))), "label": "a", "device": ""})
    front_end = Arrays(hop_seconds=0.02, axes=("bands", "frames")).for_data(table.filename)
    front_end = front_end_from(front_end.fitted_to([array.T for array in arrays]).spec())
    batch = pipeline.TrainingBatches(table, front_end, clip_seconds=4).batch(0)
    everything = np.concatenate(arrays, axis=1)[:4]
    expected = (arrays[batch.clips[0]][:4] - everything.mean(axis=1)[:, None]) / everything.std(axis=1)[:, None]
    np.testing.assert_allclose(batch.features[0, :4, :, 0], expected, atol=5e-3)
    assert not batch.features[:, 4].any()


@pytest.mark.parametrize(("values", "unit"), [("log_mel", 1), ("log_mel_db", 10 / np.log(10))])
@pytest.mark.parametrize("augmentation", ["gain", "bandwidth", "roll", "warp", "mix_sounds"])
def test_declared_log_mels_are_augmented_as_our_own_are_at_any_level(augmentation, values, unit):
    ours = LogMel(sample_rate_hz=16000, hop_samples=320, bands=32, deltas=False, log_offset=1e-20)
    frames = np.stack([ours.extract(noise(8000, seed=seed) / (seed + 1)) for seed in range(8)])
    stereo = np.repeat(frames, 2, axis=2) * unit - 200
    theirs = Arrays(
        hop_seconds=0.02, axes=("bands", "frames", "channels"), bands=32, channels=2, values=values
    ).model_copy(update={"sample_rate_hz": 16000, "mel_scale": "htk"})

    def augmented(front_end, frames):
        rngs = [np.random.default_rng(seed) for seed in range(8)]
        power = front_end.band_powers.from_frames(frames)
        batch = pipeline.Batch(power, np.eye(8, dtype="f"), None, None, rngs, front_end=front_end)
        pipeline.AUGMENTATIONS[augmentation](batch)
        return front_end.band_powers.to_frames(batch.features)

    expected = augmented(ours, frames)
    assert np.abs(expected - frames).max() > 0.5
    found = (augmented(theirs.fitted_to(stereo), stereo) + 200) / unit
    np.testing.assert_allclose(found, np.repeat(expected, 2, axis=2), atol=0.02)


def test_undeclared_arrays_name_the_setting_that_band_powers_need():
    with pytest.raises(InputError, match=r"suit gain; .*features\.values to log_mel"):
        pipeline.TrainingBatches(None, Arrays(), augmentations=[pipeline.gain])


@pytest.mark.parametrize("shape", [(50, 40), (200,)])
def test_from_arrays_learns_and_exports_a_file_that_takes_arrays(tmp_path, shape):
    for number, label in enumerate("ab"):
        (tmp_path / "data" / label).mkdir(parents=True)
        pattern = noise(shape[-1], seed=100 + number)
        arrays = [1000 + 50 * (noise(*shape, seed=20 * number + seed) + pattern) for seed in range(10)]
        saved(tmp_path / "data" / label, arrays)
    overrides = {"features.hop_seconds": 0.02, "training.epochs": 8}
    run = asc_keras.run("from_arrays", data=tmp_path / "data", out=tmp_path / "run", overrides=overrides)
    assert run.scores["accuracy"] == 1
    np.save(tmp_path / "new.npy", 1000 + 50 * (noise(*shape, seed=999) + pattern))
    assert Classifier(run.tflite_model).predict(tmp_path / "new.npy").label == "b"

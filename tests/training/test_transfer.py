import keras
import numpy as np
import pytest
from sklearn.linear_model import Ridge

from asc_keras import audio, datasets, training
from asc_keras.features import LogMel
from asc_keras.models import small_yamnet, whole_yamnet, yamnet
from asc_keras.pipeline import TrainingBatches
from asc_keras.probing.heads import Standardizer, fit_head, ridge_kernel, ridge_layer
from asc_keras.probing.listener import Listener, decoded
from asc_keras.training.hooks.pruning import prune
from asc_keras.training.transfer.lessons import Lessons
from asc_keras.training.transfer.narrowing import narrowed_weights
from asc_keras.weights.yamnet import FRONT_END


@pytest.fixture(scope="module")
def barking(real_data):
    front_end = LogMel(**FRONT_END)
    samples = audio.load(min((real_data / "esc10" / "001 - Dog bark").iterdir()), 16000)
    return front_end.finish(front_end.extract(samples))


@pytest.fixture
def batches(tones):
    table = datasets.load(tones).groupby("label").head(4)
    return TrainingBatches(table, LogMel(**FRONT_END), clip_seconds=1, batch_size=12)


@pytest.mark.parametrize("examples", [30, 300])
def test_the_ridge_is_scikit_learns(examples):
    features = np.random.default_rng(0).standard_normal((examples, 60), np.float32)
    classes = np.minimum(np.arange(examples) % 5, 2)
    weights = examples / 3 / np.bincount(classes)[classes]
    ridge = Ridge(0.3 * np.mean(weights * np.square(features).sum(axis=1)), fit_intercept=False)
    ridge.fit(features, 10 * (np.eye(3)[classes] - 1 / 3), weights)
    np.testing.assert_allclose(ridge_kernel(features, classes, 3), ridge.coef_.T, atol=1e-3)


def test_a_ridge_layer_takes_features_of_any_scale_and_offset():
    rng, classes = np.random.default_rng(0), np.arange(90) % 3
    features = rng.standard_normal((90, 8), np.float32) + 4 * np.eye(8, dtype=np.float32)[classes]
    moved = 30 * features + 500
    (kernel, bias), (moved_kernel, moved_bias) = ridge_layer(features, classes, 3), ridge_layer(moved, classes, 3)
    assert np.mean((features @ kernel + bias).argmax(axis=1) == classes) > 0.95
    np.testing.assert_allclose(moved @ moved_kernel + moved_bias, features @ kernel + bias, atol=0.02)


def test_a_head_that_only_recognises_groups_scores_no_better_than_chance():
    groups = np.repeat(np.arange(60), 4)
    features = np.random.default_rng(0).standard_normal((60, 200), np.float32)[groups]
    assert fit_head(features, groups % 3, groups, groups).held_out_accuracy < 0.5
    assert fit_head(features, groups % 3, np.arange(240), np.arange(240)).held_out_accuracy == 1


def test_a_class_twenty_times_as_large_as_the_others_is_still_recognised():
    rng, classes = np.random.default_rng(0), np.repeat([0, 1, 2], [400, 20, 20])
    features = (rng.standard_normal((440, 30)) + 5 * np.eye(30)[classes]).astype(np.float32)
    standardized = Standardizer.of(features, classes)(features)
    head = fit_head(standardized, classes, np.arange(440) // 4, np.arange(440))
    assert head.held_out_accuracy > 0.95 and np.mean((standardized @ head.kernel).argmax(axis=1) == classes) > 0.95


def test_a_head_with_one_group_a_class_has_no_score():
    head = fit_head(np.eye(3, dtype=np.float32), np.arange(3), np.arange(3), np.arange(3))
    assert np.isnan(head.held_out_loss) and head.kernel.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("frames", [40, 250])
def test_the_listener_hears_what_the_keras_model_does(yamnet_weights, barking, frames):
    model, features = whole_yamnet((64, frames, 1)), barking[:, :frames]
    published = yamnet.published_weights()
    yamnet.assign(model, {name: published[name] for name in yamnet.layer_names()})
    inner = keras.Model(model.inputs[0], [model.get_layer("depthwise5").output, model.get_layer("standardized").input])
    lower, embedding = (values.numpy()[0] for values in inner(features[None]))
    listener = Listener(frames)
    codes = listener.lower_codes(features)
    assert np.corrcoef(decoded(codes).ravel(), lower.ravel())[0, 1] > 0.99
    assert np.corrcoef(listener.embedding(codes), embedding)[0, 1] > 0.98


def test_narrowed_layers_stay_near_the_published_ones(yamnet_weights, barking):
    lower = decoded(Listener(barking.shape[1]).lower_codes(barking))[None]

    def last_map(widths):
        model = small_yamnet(widths=widths)
        yamnet.assign(model, narrowed_weights(lower, widths))
        return keras.Model(model.get_layer("depthwise5").output, model.get_layer("pointwise6").output)(lower).numpy()

    assert np.corrcoef(last_map((96, 256)).ravel(), last_map((256, 256)).ravel())[0, 1] > 0.95


def test_the_blended_head_ignores_held_back_clips_until_the_second_cycle_and_stays_pruned(yamnet_weights, batches):
    model = small_yamnet(num_classes=3, widths=(16,))
    prune(model, 0.5)
    weights, head = model.get_weights(), model.get_layer("probabilities")
    was_pruned = head.kernel.numpy() == 0
    is_held = np.arange(12) % 4 == 0

    def blended_kernels(batches):
        batches.hold_back(is_held, epochs=1)
        hook = training.TaughtByYamnet()
        hook.prepare(batches)
        for epoch in (0, 1):
            model.set_weights(weights)
            hook.on_epoch_begin(epoch)
            hook.adjust_copy(model)
            yield head.kernel.numpy()

    table = batches.clips.table
    rows = np.arange(12)
    rows[is_held] = np.roll(rows[is_held], 1)  # Each held-back clip gets the sound of another class.
    swapped = table.assign(filename=table.filename.to_numpy()[rows])
    first, second = blended_kernels(batches)
    swapped_first, swapped_second = blended_kernels(TrainingBatches(swapped, batches.front_end, clip_seconds=1))
    np.testing.assert_array_equal(first, swapped_first)
    assert not np.allclose(second, swapped_second, atol=1e-3)
    assert was_pruned.any()
    np.testing.assert_array_equal(first == 0, was_pruned)
    np.testing.assert_array_equal(second == 0, was_pruned)


def test_only_the_student_hears_the_degraded_examples(yamnet_weights, batches):
    hook = training.TaughtByYamnet()
    hook.prepare(batches)
    teacher, batch = hook._teacher, batches.batch(0)
    lesson = Lessons(batches, None, teacher, trust=1.0, seed=0).lesson(0, replica=0, of=1)

    listener = Listener(batches.example_shape[1])
    plain_codes = np.array([listener.lower_codes(features) for features in batch.features])
    is_degraded = (lesson["features"] != plain_codes).any(axis=(1, 2, 3))
    assert 0 < is_degraded.sum() < len(is_degraded)
    answers, _ = teacher.answer(np.array([listener.embedding(codes) for codes in plain_codes]), temperature=2.0)
    np.testing.assert_allclose(lesson["targets"], 0.3 * batch.targets + 0.7 * answers, atol=1e-6)
    np.testing.assert_array_equal(batches.batch(0).features, batch.features)


def test_muon_moves_a_convolution_equally_in_every_direction():
    kernel = keras.Variable(np.zeros((3, 3, 2, 4), np.float32))
    gradient = np.random.default_rng(0).standard_normal((18, 4), np.float32) * np.float32([1, 1, 0.1, 0.03])
    training.muon(1.0).apply([keras.ops.reshape(gradient, kernel.shape)], [kernel])
    step = kernel.numpy().reshape(18, 4)
    assert np.linalg.cond(step) < 2 and (step * gradient).sum() < 0
    assert np.sqrt(np.mean(step**2)) == pytest.approx(0.2, rel=0.3)

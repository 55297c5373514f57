import keras
import numpy as np
import pytest
import scipy.special
from sklearn.metrics.pairwise import cosine_similarity

import asc_keras
from asc_keras import datasets, training
from asc_keras.common.errors import InputError
from asc_keras.features import LogMel
from asc_keras.pipeline import TrainingBatches
from asc_keras.probing.sharpening import sharpened
from asc_keras.probing.temperature import fit_sharpening, fit_temperature
from asc_keras.runtime import ModelCard, Network
from asc_keras.training.calibration.outputs import ClassMeans, calibrated_outputs, head_of


def build():
    inputs = keras.Input((16, None, 1))
    pooled = keras.ops.mean(inputs, axis=(2, 3)) / 4
    return keras.Model(inputs, keras.layers.Dense(3, "softmax")(pooled))


@pytest.fixture
def batches(tones):
    table = datasets.load(tones)
    table["leakage_group"] = np.arange(len(table)) // 3
    front_end = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=512, bands=16, deltas=False)
    return TrainingBatches(table, front_end, clip_seconds=1, batch_size=16)


@pytest.mark.parametrize("true_temperature", [0.4, 2.5])
def test_the_temperature_of_simulated_answers_is_found(true_temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 4))
    classes = (logits / true_temperature + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits, classes) == pytest.approx(true_temperature, rel=0.06)


def test_three_right_answers_do_not_make_a_model_certain():
    logits = np.tile([1.0, 0.0], (3, 1))
    confidence = scipy.special.softmax(logits[0] / fit_temperature(logits, np.zeros(3, int)))[0]
    assert 0.73 < confidence < 0.9


def simulated_windows(rng, clips, windows):
    """Return calibrated logits of windows that err independently, with each window's class and clip."""
    clip_of_window = np.arange(clips).repeat(windows)
    classes = clip_of_window % 4
    return np.eye(4)[classes] + rng.standard_normal((len(classes), 4)), classes, clip_of_window


def test_sharpening_brings_the_confidence_of_whole_clips_near_their_accuracy():
    rng = np.random.default_rng(0)
    sharpening = fit_sharpening(*simulated_windows(rng, clips=1000, windows=3))
    logits, classes, _ = simulated_windows(rng, clips=4000, windows=3)
    means = scipy.special.softmax(logits, axis=1).reshape(-1, 3, 4).mean(axis=1)
    answers = sharpened(means, 3, sharpening)
    accuracy = np.mean(means.argmax(axis=1) == classes[::3])
    assert means.max(axis=1).mean() < accuracy - 0.2
    assert answers.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)
    np.testing.assert_array_equal(answers.argsort(axis=1), means.argsort(axis=1))


def test_clips_of_one_window_are_not_sharpened():
    assert fit_sharpening(*simulated_windows(np.random.default_rng(0), clips=100, windows=1)) == 0
    assert sharpened(np.array([0.7, 0.3]), 1, 2.0).tolist() == [0.7, 0.3]


def test_a_card_keeps_its_sharpening_and_a_network_applies_it():
    card = ModelCard(("bus", "park"), LogMel(), seconds=1, sharpening=2.0)
    network = Network(lambda window: window, ModelCard.from_bytes(card.to_bytes()))
    answer = network.mean_outputs([np.array([1.0, 0.0]), np.array([0.5, 0.5])])
    assert answer.probabilities == pytest.approx([0.9, 0.1])  # The squares of 0.75 and 0.25, made to sum to 1.


def test_the_outputs_are_the_tempered_softmax_and_the_margin_times_the_nearest_cosine():
    head = head_of(build())
    pooled = np.random.default_rng(0).standard_normal((9, 16), np.float32) + 3
    means = ClassMeans.of(pooled, np.arange(9) % 3)
    probabilities, familiarity = calibrated_outputs(pooled, head, 2.0, means)
    kernel, bias = head.get_weights()
    np.testing.assert_allclose(probabilities, scipy.special.softmax((pooled @ kernel + bias) / 2, axis=1), atol=1e-5)
    cosines = cosine_similarity(pooled - pooled.mean(axis=0), means.directions.T)
    logits = (pooled @ kernel + bias) / 2
    margins = logits.max(axis=1) - logits.mean(axis=1)
    np.testing.assert_allclose(familiarity[:, 0], margins * cosines.max(axis=1), atol=1e-4)


def test_a_model_without_a_dense_head_is_refused():
    inputs = keras.Input((3,))
    with pytest.raises(InputError, match="cannot be calibrated"):
        head_of(keras.Model(inputs, keras.layers.Softmax()(inputs)))


def test_whole_groups_are_held_back_from_the_first_cycle_only(batches):
    hook = training.Calibration(build, batches, epochs=20)
    held = np.flatnonzero(batches.held_back)
    assert len(held) == 9 and len(set(held // 3)) == 3 and batches.clips.table.label.iloc[held].nunique() == 3

    def drawn(epoch):
        return {clip for step in range(3 * epoch, 3 * epoch + 3) for clip in batches.batch(step).clips}

    assert drawn(12).isdisjoint(held) and drawn(13) == set(range(45))
    assert set(held) <= set(batches.batch(13 * 3).clips) | set(batches.batch(13 * 3 + 1).clips)
    assert not hook.can_ship(13 * 3) and hook.can_ship(14 * 3)
    rate = hook.in_two_cycles(lambda epoch, epochs: 1 - epoch / epochs)
    assert [rate(0), rate(6.5), rate(13), rate(16.5)] == [1, 0.5, 0.5, 0.25]


def test_clips_that_the_starting_weights_learnt_are_not_held_back(batches):
    training.Calibration(build, batches, epochs=20, is_new=np.arange(45) >= 30)
    assert np.flatnonzero(batches.held_back).min() >= 30


class Interruption(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 3:
            raise KeyboardInterrupt


def test_a_run_that_resumes_in_the_second_cycle_keeps_its_calibration(batches, tmp_path):
    def train(folder, *callbacks):
        hook = training.Calibration(build, batches, epochs=4)
        rate = hook.in_two_cycles(lambda epoch, epochs: 0.05)
        recipe = training.Recipe(
            build, training.cross_entropy, keras.optimizers.Adam, rate, 4, hooks=[hook, *callbacks]
        )
        model = training.train(recipe, batches, tmp_path / folder, training.Hardware.choose(precision="float32")).model
        weights = [values.tolist() for values in model.get_weights()]
        return hook.temperature, hook.sharpening, hook.familiarity_threshold, weights

    with pytest.raises(KeyboardInterrupt):
        train("broken", Interruption())
    unbroken = train("unbroken")
    assert unbroken[0] != 1 and train("broken") == unbroken


def test_a_run_ships_its_sharpening_and_scores_as_it_predicts(tones, quick_yaml, tmp_path, monkeypatch):
    # The windows of a steady tone agree, and would ask for none.
    monkeypatch.setattr("asc_keras.training.calibration.hook.fit_sharpening", lambda *_: 1.5)
    overrides = {"model": "compact_cnn", "model.filters": [4], "training.calibrate": True, "clip_seconds": 0.25}
    run = asc_keras.run(quick_yaml, data=tones, out=tmp_path, overrides=overrides | {"training.epochs": 2})
    classifier, clips = asc_keras.Classifier(run), run.clips("test")
    assert classifier.card.sharpening == run.read_history().sharpening.max() == 1.5
    right = [classifier.predict(clip.filename).probabilities[clip.label] for clip in clips.itertuples()]
    assert run.scores["log_loss"] == pytest.approx(-np.log(right).mean(), abs=0.01)


def test_a_run_is_calibrated_as_the_callers_own_hooks_would_ship_it(tones, quick_yaml, tmp_path):
    class StopAtFirstCopy(training.Hook):
        def on_epoch_begin(self, epoch, logs=None):
            self.epoch = epoch

        def adjust_copy(self, model):
            raise KeyboardInterrupt

    hook = StopAtFirstCopy()
    overrides = {"model": "compact_cnn", "model.filters": [4], "training.calibrate": True, "training.epochs": 2}
    with pytest.raises(KeyboardInterrupt):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path, overrides=overrides, callbacks=[hook])
    assert hook.epoch == 0

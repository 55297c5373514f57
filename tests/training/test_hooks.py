import random
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras.callbacks import CSVLogger, EarlyStopping, LambdaCallback, ModelCheckpoint

from asc_keras import InputError, datasets
from asc_keras.features import LogMel
from asc_keras.pipeline import TrainingBatches
from asc_keras.training import (
    CALLBACKS,
    Hardware,
    Hook,
    MagnitudePruning,
    Recipe,
    TensorBoardLog,
    cross_entropy,
    read_history,
    train,
)

VALIDATION_LOSSES = [0.9, 0.5, 0.3, 0.4, 0.35, 0.1, 0.1, 0.1]
VALIDATION_ACCURACIES = [0.2, 0.8, 0.7, 0.6, 0.5, 0.9, 0.9, 0.9]


def linear():
    layers = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(3, "softmax")]
    return keras.Sequential([keras.Input((32, None, 3)), *layers])


RECIPE = Recipe(linear, cross_entropy, lambda: keras.optimizers.SGD(momentum=0.9), lambda epoch: 0.01, epochs=8)


@pytest.fixture(scope="module")
def batches(tones):
    front_end = LogMel(sample_rate_hz=16000, fft_samples=512, hop_samples=256, bands=32)
    return TrainingBatches(datasets.load(tones), front_end, clip_seconds=1, batch_size=25, crop_fraction=0.2)


@pytest.fixture
def fit(batches, tmp_path):
    """Trains with some hooks. The validation scores are the scripted ones above."""

    def call(*hooks, folder="run", validate=True, **changes):
        def scores():
            epoch = len(read_history(tmp_path / folder))
            return {"macro_log_loss": VALIDATION_LOSSES[epoch], "accuracy": VALIDATION_ACCURACIES[epoch]}

        validator = (lambda model: scores) if validate else None
        recipe = replace(RECIPE, hooks=hooks, **changes)
        return train(recipe, batches, tmp_path / folder, Hardware("CPU"), validator)

    return call


def kernel(trained):
    return trained.model.get_weights()[0]


def interrupt(*_):
    raise KeyboardInterrupt


def interrupt_before(epoch):
    return LambdaCallback(on_epoch_begin=lambda number, logs: number == epoch and interrupt())


def on_accuracy():
    return EarlyStopping("val_accuracy", patience=3, restore_best_weights=True)


def test_keras_callbacks_see_and_do_what_they_do_in_fit(fit, batches, tmp_path):
    def callbacks(name):
        stopping = EarlyStopping("loss", min_delta=100, patience=2, restore_best_weights=True)
        return [stopping, CSVLogger(tmp_path / f"{name}.csv")]

    ours = fit(*callbacks("ours"), validate=False)
    keras.utils.set_random_seed(0)
    theirs = linear()
    theirs.compile(keras.optimizers.SGD(0.01, momentum=0.9), "categorical_crossentropy", metrics=["accuracy"])
    options = {"epochs": 8, "steps_per_epoch": batches.steps_per_epoch, "shuffle": False, "verbose": 0}
    theirs.fit(batches.dataset(), callbacks=callbacks("theirs"), **options)
    columns = ["epoch", "loss", "accuracy"]
    our_log, their_log = (pd.read_csv(tmp_path / f"{name}.csv")[columns] for name in ("ours", "theirs"))
    assert (ours.epoch, len(our_log)) == (1, 3)
    pd.testing.assert_frame_equal(our_log, their_log, rtol=1e-4)
    np.testing.assert_allclose(kernel(ours), theirs.get_weights()[0], atol=1e-6)


def test_the_epoch_that_early_stopping_restores_ships_rather_than_the_lowest_loss(fit, tmp_path):
    seen = []
    watcher = LambdaCallback(on_epoch_end=lambda epoch, logs: seen.append(watcher.model.get_weights()[0]))
    trained = fit(on_accuracy(), watcher)
    assert (trained.epoch, len(seen)) == (2, 5)
    np.testing.assert_array_equal(kernel(trained), seen[1])
    assert fit(EarlyStopping("val_accuracy", patience=3), folder="unrestored").epoch == 3


@pytest.mark.parametrize("killer", [interrupt_before(3), LambdaCallback(on_train_end=interrupt)])
def test_early_stopping_resumes_exactly(fit, tmp_path, killer):
    unbroken = fit(on_accuracy(), folder="unbroken")
    with pytest.raises(KeyboardInterrupt):
        fit(killer, on_accuracy())
    (tmp_path / "run/history.csv").write_text("")
    resumed = fit(on_accuracy(), CSVLogger(tmp_path / "log.csv"))
    assert resumed.epoch == 2
    np.testing.assert_array_equal(kernel(resumed), kernel(unbroken))
    assert pd.read_csv(tmp_path / "run/history.csv").validation_loss.tolist() == VALIDATION_LOSSES[:5]
    assert pd.read_csv(tmp_path / "log.csv").val_loss.tolist() == VALIDATION_LOSSES[:5]


def test_only_a_callback_that_asks_for_it_hears_earlier_epochs_again(fit, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(LambdaCallback(on_epoch_end=lambda epoch, logs: logs.update(mine=epoch)), interrupt_before(3))
    plain, replayed = [], []
    asking = LambdaCallback(on_epoch_end=lambda epoch, logs: replayed.append(logs.get("mine")))
    asking.replay_on_resume = True
    saving = ModelCheckpoint(tmp_path / "saved/{epoch}.keras", save_best_only=True)
    fit(LambdaCallback(on_epoch_end=lambda epoch, logs: plain.append(epoch)), asking, saving, epochs=6)
    assert (plain, replayed) == ([3, 4, 5], [0, 1, 2, None, None, None])
    assert [path.name for path in (tmp_path / "saved").iterdir()] == ["6.keras"]
    assert keras.saving.load_model(tmp_path / "saved/6.keras").count_params() == 12


def test_training_is_not_stopped_before_pruning_has_reached_its_sparsity(fit, batches, tmp_path):
    def stop(epoch, logs):
        stopper.model.stop_training = True

    stopper = LambdaCallback(on_epoch_end=stop)
    pruning = MagnitudePruning(2 / 3, end_step=3 * batches.steps_per_epoch, every_steps=1)
    early = CALLBACKS.bind("early_stopping", {"monitor": "loss", "min_delta": 100})()
    trained = fit(pruning, stopper, early, validate=False)
    assert (trained.epoch, len(read_history(tmp_path / "run")), (kernel(trained) == 0).sum()) == (4, 4, 6)


@pytest.mark.parametrize(
    ("callback", "remedy"),
    [
        (EarlyStopping(), "split.validation_fraction"),
        (keras.callbacks.ReduceLROnPlateau("loss"), "training.schedule"),
        (print, "keras.callbacks.Callback"),
    ],
)
def test_a_callback_that_could_do_nothing_is_refused(fit, callback, remedy):
    with pytest.raises(InputError, match=remedy):
        fit(callback, validate=False)


class Contrarian(Hook):
    """Starts from zeros, learns the last class whatever the label, and ships a second output."""

    def initialize_weights(self, model, batches):
        model.set_weights([np.zeros_like(weights) for weights in model.get_weights()])

    def transform_batches(self, dataset):
        return dataset.map(lambda batch: {**batch, "wanted": tf.zeros_like(batch["targets"]) + tf.one_hot(2, 3)})

    def wrap_model(self, model):
        return keras.Model(model.inputs[0], {"probabilities": model.outputs[0], "again": model.outputs[0] * 1})

    def adjust_losses(self, losses, batch, outputs):
        return cross_entropy(batch["wanted"], outputs["again"])

    def finish_model(self, model, batches):
        return keras.Model(model.inputs[0], [model.outputs[0], model.layers[0].output])


def test_a_hook_sets_the_first_weights_the_loss_and_the_shipped_model(fit, batches):
    losses = []
    watcher = LambdaCallback(on_train_batch_end=lambda step, logs: losses.append(logs["loss"]))
    trained = fit(Contrarian(), watcher, epochs=2, validate=False)
    probabilities, _ = trained.model(next(batches.plain_features()))
    assert losses[0] == pytest.approx(np.log(3))
    assert set(np.argmax(probabilities, axis=1)) == {2}


def test_with_no_epochs_the_hooks_alone_make_the_model(fit, tmp_path):
    trained = fit(Contrarian(), epochs=0)
    assert (trained.epoch, len(trained.model.outputs), kernel(trained).any()) == (0, 2, False)
    assert pd.read_csv(tmp_path / "run/history.csv").loss.empty


def test_tensorboard_gets_the_history(fit, tmp_path):
    fit(TensorBoardLog(tmp_path / "board"), epochs=2)
    logged = {}
    for path in (tmp_path / "board").iterdir():
        for record in tf.data.TFRecordDataset(str(path)):
            event = tf.compat.v1.Event.FromString(record.numpy())
            logged |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    assert [logged["validation_loss", epoch] for epoch in (1, 2)] == pytest.approx(VALIDATION_LOSSES[:2])


def test_the_callers_random_numbers_go_on_as_if_nothing_had_trained(fit):
    def draw():
        legacy_numpy = np.random.rand()  # noqa: NPY002
        return [random.random(), legacy_numpy, float(tf.random.uniform(())), float(keras.random.uniform(()))]

    keras.utils.set_random_seed(5)
    expected = [draw(), draw()]
    keras.utils.set_random_seed(5)
    first = draw()
    fit(epochs=1)
    assert [first, draw()] == expected
    assert expected[0] != expected[1]

from types import SimpleNamespace

import keras
import numpy as np
import pytest
from helpers import noise
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, models
from asc_keras.layers import DSCUnit
from asc_keras.training import Hardware, Recipe, check_memory, cosine, cosine_restarts, focal, memory, settle_statistics


def test_focal_loss_by_hand_for_plain_and_mixed_labels():
    def term(p):
        return -0.25 * (1 - p) ** 2 * np.log(p)

    losses = focal(np.float32([[1, 0], [0.3, 0.7]]), np.float32([[0.8, 0.2], [0.8, 0.2]]))
    np.testing.assert_allclose(losses, [term(0.8), 0.3 * term(0.8) + 0.7 * term(0.2)], rtol=1e-5)


def test_the_schedule_is_keras_cosine_restarts_between_the_reports_bounds():
    theirs = keras.optimizers.schedules.CosineDecayRestarts(0.1 - 1e-5, 2, t_mul=2, m_mul=0.9)
    for epoch in np.arange(0.25, 254, 1.5):
        restarts = np.searchsorted([2, 6, 14, 30, 62, 126], epoch)
        assert cosine_restarts(epoch, 254, 0.1) == pytest.approx(float(theirs(epoch)) + 1e-5 * 0.9**restarts, abs=1e-6)


def test_the_cosine_schedule_is_keras_own():
    theirs = keras.optimizers.schedules.CosineDecay(0.0, 27, warmup_target=0.1, warmup_steps=3)
    assert [cosine(n, 30, 0.1, warmup_epochs=3) for n in range(31)] == pytest.approx(
        [float(theirs(n)) for n in range(31)], abs=1e-7
    )


@given(st.integers(1, 600))
def test_any_run_ends_at_the_bottom_of_a_cycle_no_shorter_than_the_one_before(epochs):
    rates = [cosine_restarts(epoch, epochs, 0.1) for epoch in np.arange(0, epochs + 0.5, 0.5)]
    cycles = np.diff([0, *(np.flatnonzero(np.diff(rates) > 0) + 1), 2 * epochs])
    assert rates[-1] <= 1e-5
    assert (np.diff(cycles) >= 0).all()


def test_settled_statistics_are_those_of_all_the_batches_together():
    model = keras.Sequential([keras.Input((4, None, 3)), DSCUnit(2)])
    batches = [noise(5, 4, 6, 3) * 2 - 7, noise(3, 4, 6, 3, seed=1) + 1]
    settle_statistics(model, batches)
    norm, together = model.layers[0].norm, np.concatenate(batches)
    np.testing.assert_allclose(norm.moving_mean, together.mean((0, 1, 2)), rtol=1e-5)
    np.testing.assert_allclose(norm.moving_variance, together.var((0, 1, 2)), rtol=1e-5)
    assert norm.momentum == 0.99


def test_a_warm_up_in_steps_is_keras_own_whatever_the_length_of_an_epoch():
    recipe = Recipe(None, None, None, lambda epoch: cosine(epoch, 30, 0.1), epochs=30, warmup_steps=20)
    for steps in (2, 7):
        theirs = keras.optimizers.schedules.CosineDecay(0.0, 30 * steps - 20, warmup_target=0.1, warmup_steps=20)
        for step in range(0, 30 * steps, 3):
            assert recipe.learning_rate_at(step / steps, steps) == pytest.approx(float(theirs(step)), abs=1e-7)
    with pytest.raises(InputError, match="warm-up of its own"):
        Recipe(None, None, None, lambda epoch: cosine(epoch, 30, 0.1, warmup_epochs=1), epochs=30, warmup_steps=20)


@pytest.mark.parametrize(
    ("clip_seconds", "longest_seconds", "gigabytes", "refusal"),
    [(600, 900, 8, "8.0 GB here"), (600, 5, 64, "repeat clips of 5 s"), (600, 900, 64, None), (60, 1, 8, None)],
)
def test_long_inputs_are_refused_with_an_estimate_unless_they_fit_and_are_of_use(
    monkeypatch, caplog, clip_seconds, longest_seconds, gigabytes, refusal
):
    clips = SimpleNamespace(clip_seconds=clip_seconds, seconds=np.array([1, longest_seconds]))
    shape = (64, 43 * clip_seconds, 1)
    batches = SimpleNamespace(clips=clips, examples_per_epoch=64, steps_per_epoch=2, example_shape=shape)
    monkeypatch.setattr(memory, "memory_limit", lambda: gigabytes * 10**9)
    model = models.compact_cnn((64, None, 1), 3)
    if refusal:
        with pytest.raises(InputError, match=f"about .* GB .*{refusal}.*; lower clip_seconds or training.batch_size"):
            check_memory(model, batches, Hardware("CPU"))
    else:
        check_memory(model, batches, Hardware("CPU"))
        assert ("GB of memory" in caplog.text) == (clip_seconds == 600)

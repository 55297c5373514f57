import keras
import numpy as np
import pytest
import scipy.special
import tensorflow as tf
from helpers import as_if_trained, noise

from asc_keras import export, layers, tflite
from asc_keras.training import (
    Distillation,
    MagnitudePruning,
    QuantizationAware,
    SettleStatistics,
    prune,
    round_kernels,
    trapezoid,
)
from asc_keras.training.hooks.quantization import rounded_kernel


def small():
    stack = [keras.Input((6, 6, 4)), layers.DSCUnit(16), keras.layers.Conv2D(10, 3), keras.layers.BatchNormalization()]
    head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(5, "softmax")]
    return as_if_trained(keras.Sequential([*stack, keras.layers.ReLU(), *head]))


def fit(model, **options):
    model.compile("adam", "categorical_crossentropy", jit_compile=False)
    return model.fit(noise(20, 6, 6, 4), np.eye(5)[np.arange(20) % 5], batch_size=4, verbose=0, **options)


def zeros(model):
    return [round(float((weight == 0).mean()), 2) for weight in model.get_weights() if weight.ndim > 1]


def test_sparsity_rises_as_the_published_cubic():
    pruning = MagnitudePruning(0.8, begin_step=100, end_step=300)
    assert [pruning.sparsity_at(step) for step in (0, 100, 200, 300, 900)] == pytest.approx([0, 0, 0.7, 0.8, 0.8])


def test_pruning_keeps_the_largest_and_spares_depthwise_kernels():
    model = small()
    before = model.layers[1].kernel.numpy()
    prune(model, 0.5)
    assert zeros(model) == [0, 0.5, 0.5, 0.5]
    np.testing.assert_array_equal(model.layers[1].kernel, np.where(abs(before) > np.median(abs(before)), before, 0))


def test_pruning_in_keras_fit_reaches_its_sparsity_between_two_steps_and_holds_it():
    fit(model := small(), epochs=4, callbacks=[MagnitudePruning(0.8, begin_step=2, end_step=9, every_steps=3)])
    assert zeros(model) == [0, 0.8, 0.8, 0.8]
    fit(model, callbacks=[MagnitudePruning(0.1, end_step=3)])
    assert zeros(model) == [0, 0.8, 0.8, 0.8]


def test_a_rounded_kernel_is_tensorflows_by_channel_and_passes_gradients():
    kernel = tf.Variable(noise(3, 3, 4, 6))
    peaks = np.abs(kernel).max(axis=(0, 1, 2))
    with tf.GradientTape() as tape:
        ours = rounded_kernel(kernel)
    theirs = tf.quantization.fake_quant_with_min_max_vars_per_channel(kernel, -peaks, peaks, narrow_range=True)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    np.testing.assert_array_equal(tape.gradient(ours, kernel), np.ones(kernel.shape))


def test_an_aware_dense_layer_is_integer_arithmetic():
    model, x = keras.Sequential([keras.Input((8,)), keras.layers.Dense(3)]), np.abs(noise(5, 8))
    kernel = model.layers[0].kernel.numpy()
    steps, step = np.abs(kernel).max(axis=0) / 127, x.max() / 255
    expected = np.rint(x / step).astype(int) @ np.rint(kernel / steps).astype(int) * step * steps
    np.testing.assert_allclose(QuantizationAware(model)(x, training=True), expected, atol=1e-5)
    np.testing.assert_allclose(model(x), x @ kernel, atol=1e-6)


def test_aware_training_moves_every_weight_but_no_statistic():
    before = (model := small()).get_weights()
    history = fit(QuantizationAware(model), epochs=6, shuffle=False).history["loss"]
    assert history[-1] < history[0]
    assert [not np.array_equal(*pair) for pair in zip(before, model.get_weights(), strict=True)] == [
        weight.trainable for weight in model.weights
    ]


def test_the_file_holds_the_very_codes_that_were_trained_for(tmp_path):
    convolutions = [keras.layers.Conv2D(8, 3, use_bias=False), keras.layers.BatchNormalization(), keras.layers.ReLU()]
    model = as_if_trained(keras.Sequential([keras.Input((9, 9, 2)), *convolutions, keras.layers.Conv2D(4, 3)]))
    round_kernels(model)
    export.to_tflite(model, tmp_path / "m.tflite", "int8", examples=noise(8, 9, 9, 2))
    operators = tflite.parse((tmp_path / "m.tflite").read_bytes()).operators
    stored = [operator.inputs[1].values for operator in operators if operator.kind == "CONV_2D"]
    for codes, layer in zip(stored, (model.layers[0], model.layers[-1]), strict=True):
        kernel = layer.kernel.numpy()
        np.testing.assert_allclose(np.moveaxis(codes, 0, -1), kernel / abs(kernel).max((0, 1, 2)) * 127, atol=1e-3)


def test_the_distillation_loss_is_scipys_divergence_averaged_over_classes():
    student, teacher, on_labels = noise(4, 10) * 5, noise(4, 10, seed=1) * 5, noise(4)
    divergence = scipy.special.rel_entr(*(scipy.special.softmax(logits / 2, 1) for logits in (teacher, student)))
    hook, outputs = Distillation(teacher), {"probabilities": scipy.special.softmax(student, 1)}
    ours = hook.adjust_losses(on_labels, {"soft_targets": hook.soft_targets}, outputs)
    np.testing.assert_allclose(ours, 0.02 * on_labels + 0.98 * 4 * divergence.mean(axis=1), atol=1e-5)


def test_the_trapezoid_is_the_2023_schedule():
    rates = [trapezoid(epoch, 150, 1) for epoch in (0, 7, 14, 50, 92, 134, 149)]
    assert rates == pytest.approx([np.exp(-5), np.exp(-1.25), 1, 1, 0.5025, 0.005, 0.005])


def test_statistics_are_settled_before_validation_in_keras_fit():
    x, y, seen = noise(20, 6, 6, 4) + 5, np.eye(5)[np.arange(20) % 5], []
    model = small()
    watch = keras.callbacks.LambdaCallback(on_test_end=lambda _: seen.append(model.layers[0].norm.moving_mean.numpy()))
    fit(model, validation_data=(x, y), callbacks=[SettleStatistics(lambda: [x]), watch])
    np.testing.assert_allclose(seen, [x.mean(axis=(0, 1, 2))], atol=1e-5)

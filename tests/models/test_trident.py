import json

import keras
import numpy as np
import pytest
from helpers import as_if_trained, in_new_process, noise

from asc_keras import models


def test_a_has_the_values_of_table_2():
    model = models.trident_resnet_a()
    assert model.count_params() == 54845
    assert sum(weight.shape[0] for weight in model.weights if len(weight.shape) == 1) == 3468


def test_b_is_within_1_percent_of_table_2():
    assert models.trident_resnet_b().count_params() == 60716 == pytest.approx(60236, rel=0.01)


def test_the_prose_variant_lacks_scales_offsets_and_the_heads_depthwise_kernels():
    model = models.trident_resnet_a(affine=False, head_kernel_size=1)
    assert model.count_params() == 54845 - 3468 // 2 - 9 * (64 + 256)


def test_a_computes_what_stock_layers_do():
    ours, x = as_if_trained(models.trident_resnet_a()), noise(3, 256, 21, 3)

    def stock(x, unit, relu=True):
        norm = keras.layers.BatchNormalization()
        convolution = keras.layers.SeparableConv2D(unit.filters, 3, padding="same", use_bias=False)
        for layer, weights in ((norm, unit.get_weights()[:4]), (convolution, unit.get_weights()[4:])):
            layer.build(x.shape)
            layer.set_weights(weights)
        x = norm(x, training=True)
        return convolution(keras.ops.relu(x) if relu else x)

    branches = []
    for name, y in zip(("low", "middle", "high"), np.split(x, [64, 128], axis=1), strict=True):
        y = stock(y, ours.get_layer(f"{name}_stem"), relu=False)
        for number in (1, 2, 3):
            block, shortcut = ours.get_layer(f"{name}_block{number}"), y
            if number > 1:
                y, shortcut = keras.layers.MaxPooling2D()(y), keras.layers.AveragePooling2D(2)(y)
                shortcut = np.concatenate([shortcut, np.zeros_like(shortcut)], axis=-1)
            y = stock(stock(y, block.first), block.second) + shortcut
        branches.append(y)
    y = stock(stock(np.concatenate(branches, axis=1), ours.get_layer("head")), ours.get_layer("classes")).numpy()
    gamma, beta = ours.get_layer("classes_norm").get_weights()[:2]
    logits = ((y - y.mean((0, 1, 2))) / np.sqrt(y.var((0, 1, 2)) + 1e-3) * gamma + beta).mean((1, 2))
    np.testing.assert_allclose(ours(x, training=True), keras.ops.softmax(logits), atol=1e-5)
    kernels = [weight for weight in ours.get_weights() if weight.ndim == 4]
    assert float(sum(ours.losses)) == pytest.approx(5e-4 * sum((kernel**2).sum() for kernel in kernels), rel=1e-5)


@pytest.mark.parametrize("build", [models.trident_resnet_a, models.trident_resnet_b])
def test_any_classes_bands_and_length(build):
    model = build((50, None, 1), 3)
    for frames in (13, 400):
        probabilities = model(noise(2, 50, frames, 1)).numpy()
        assert probabilities.shape == (2, 3)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_saved_models_load_safely_predict_and_train_in_a_new_process(tmp_path, backend):
    x = noise(2, 48, 16, 3)
    np.save(tmp_path / "x.npy", x)
    expected = []
    for build in (models.trident_resnet_a, models.trident_resnet_b):
        model = as_if_trained(build((48, None, 3), 3, filters=(16, 32), attention=not expected))
        model.save(tmp_path / f"{len(expected)}.keras")
        probabilities = model(x).numpy()
        loss = -np.log(model(x, training=True).numpy()[[0, 1], [0, 1]]).mean() + float(sum(model.losses))
        expected.append([*probabilities.ravel(), loss])
    code = f"""
import keras, numpy as np, asc_keras.layers
x, results = np.load(r"{tmp_path}/x.npy"), []
for number in range(2):
    model = keras.saving.load_model(rf"{tmp_path}/{{number}}.keras", safe_mode=True)
    probabilities = np.ravel(model(x)).tolist()
    model.compile("sgd", "sparse_categorical_crossentropy")
    first, last = model.fit(x, np.arange(2), epochs=2, verbose=0).history["loss"]
    assert last < first
    results.append([*probabilities, first])
print(results)
"""
    np.testing.assert_allclose(json.loads(in_new_process(code, KERAS_BACKEND=backend)), expected, atol=1e-4)

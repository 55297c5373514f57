import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import as_if_trained, noise
from keras import layers

from asc_keras import models
from asc_keras.complexity import Budget, measure
from asc_keras.export import to_tflite

# NeSsi prints 29,234,920 for the organisers' file, in which it sees 32 of the dense layer's 64 inputs.
MACS_2022 = 29_234_920 + 32 * 100


def test_the_2021_baseline_has_its_published_size_trained_or_not(tmp_path):
    model = models.dcase2021_baseline()
    assert (measure(model).parameters, measure(model).bytes) == (46246, 93004)
    assert measure(model, "dcase2020", "float32").bytes == (46246 - 256) * 4
    assert measure(to_tflite(as_if_trained(model), tmp_path / "a.tflite").path).parameters == 45990


def test_the_2022_baseline_has_its_published_size_as_a_model_and_as_a_file(tmp_path):
    model = as_if_trained(models.dcase2022_baseline())
    size = measure(model, "dcase2022")
    assert (size.bytes, size.macs, size.within_budget) == (46512, MACS_2022, True)
    path = to_tflite(model, tmp_path / "a.tflite", "int8", examples=noise(4, 40, 51, 1), spare_macs=True).path
    size = measure(path, "dcase2022")
    assert (size.bytes, size.macs, size.within_budget) == (46512 + 8, MACS_2022, True)  # With the reshape's shape.
    assert measure(path, "dcase2021").bytes > 45000  # The official calculator sees no int8.
    assert measure(model, "dcase2022", "float16").problems == ["is in float16, where dcase2022 asks for int8"]


def test_2024_counts_as_torchinfo_does():
    """The first rows of CP-Mobile's published table, and a dense layer by hand."""
    stem = [layers.ZeroPadding2D(1), layers.Conv2D(8, 3, strides=2, use_bias=False), layers.BatchNormalization()]
    model = keras.Sequential([keras.Input((256, 65, 1)), *stem, layers.GlobalAveragePooling2D(), layers.Dense(3)])
    size = measure(model, "dcase2024")
    assert (size.bytes, size.macs) == (2 * (88 + 27), 304_144 + 27)


def test_a_normalization_that_cannot_be_folded_and_zeros_count_from_2022_on():
    model = keras.Sequential([keras.Input((4, 4, 2)), layers.BatchNormalization(), layers.Conv2D(3, 1, use_bias=False)])
    model.layers[1].set_weights([np.eye(2, 3)[None, None]])
    assert measure(model, "dcase2022").bytes == 2 * (1 + 4) + 6 + 3 * 4


def test_a_stock_file_with_a_loop_is_never_passed_under_a_limit_on_macs(tmp_path):
    model = keras.Sequential([keras.Input((5, 4), batch_size=1), layers.GRU(3)])
    (path := tmp_path / "a.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    assert "WHILE" in measure(path).uncounted
    assert measure(path).within_budget
    assert "cannot be counted" in measure(path, Budget(max_macs=10**9)).problems[0]


def test_a_stock_files_macs_are_for_one_example_of_its_batch(tmp_path):
    model = keras.Sequential([keras.Input((30,), batch_size=8), layers.Dense(7)])
    (path := tmp_path / "a.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    assert measure(path, "dcase2023").macs == 210


@pytest.mark.parametrize(("limit", "status"), [(29_203_560, 0), (29_203_559, 1)])
def test_limits_of_ones_own(cli, limit, status):
    assert cli("size", "dcase2022_baseline", "--max-macs", limit)[0] == status


def test_a_named_model_is_measured_on_the_years_clip(cli):
    size = json.loads(cli("size", "trident_resnet_a", "--rules", "dcase2023", "--json")[1])
    assert size["input_shape"] == [256, 36, 3]
    assert cli("size", "trident_resnet_a", "--rules", "dcase2023", "--seconds", 0.5)[0] == 1
    assert measure(models.trident_resnet_a(), "dcase2023").macs == size["macs"]


def stock_file(tmp_path, function, shape, *optimizations):
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [tf.function(function).get_concrete_function(tf.TensorSpec(shape))]
    )
    converter.optimizations = list(optimizations)
    (path := tmp_path / "a.tflite").write_bytes(converter.convert())
    return path


def test_a_file_cannot_hide_behind_an_open_length_a_missing_batch_or_sparsity(tmp_path):
    kernel = noise(3, 3, 1, 4)
    path = stock_file(tmp_path, lambda x: tf.nn.conv2d(x, kernel, 1, "SAME"), (1, 8, None, 1))
    assert "open length" in measure(path, "dcase2023").problems[0]
    path = stock_file(tmp_path, lambda x: tf.nn.conv2d(x[None, ..., None], kernel, 1, "SAME"), (8, 5))
    assert measure(path, "dcase2023").macs == 8 * 5 * 36
    pruned = noise(400, 200) * (noise(400, 200, seed=1) > 1.3)
    path = stock_file(tmp_path, lambda x: x @ pruned, (1, 400), tf.lite.Optimize.EXPERIMENTAL_SPARSITY)
    assert path.stat().st_size < 100_000
    assert [measure(path, year).bytes for year in ("dcase2021", "dcase2024")] == [4 * np.count_nonzero(pruned), 320_000]


def test_macs_are_counted_after_a_weight_that_multiplies_from_the_left():
    class Gain(keras.Layer):
        def build(self, shape):
            self.gain = self.add_weight((), "ones")

        def call(self, x):
            return self.gain * x

    model = keras.Sequential([keras.Input((4, 4, 1)), Gain(), layers.MaxPooling2D(), layers.Conv2D(3, 1)])
    assert [measure(model, year).macs for year in ("dcase2023", "dcase2024")] == [16 + 12, 12 + 12]


def test_attention_is_counted_as_by_hand():
    frames, values, heads, width = 10, 6, 2, 4
    x = keras.Input((frames, values))
    attended = layers.MultiHeadAttention(heads, width)(x, x)
    model = keras.Model(x, layers.EinsumDense("...v,vc->...c", output_shape=3)(attended))
    projections = 4 * frames * values * heads * width
    scores_and_sums = 2 * heads * frames * frames * width
    measured = measure(model, Budget(max_macs=10**6))
    assert (measured.macs, measured.uncounted) == (projections + scores_and_sums + frames * values * 3, ())

import keras
import numpy as np
import pytest
from helpers import as_if_trained

from asc_keras import InputError, models
from asc_keras.complexity import measure
from asc_keras.export import to_tflite


def test_a_takes_the_113_9_kb_of_table_2():
    size = measure(models.trident_resnet_a(), rules="dcase2021", precision="float16")
    assert (size.parameters, size.bytes, size.within_budget) == (54845, 116626, True)
    stem = next(layer for layer in size.layers if layer.name == "low_stem")
    assert (stem.parameters, stem.bytes, stem.macs) == (12 + 27 + 48, 12 * 4 + 75 * 2, 64 * 423 * 75)


def test_b_fits_and_float32_does_not():
    model = models.trident_resnet_b()
    assert measure(model).within_budget
    assert measure(model, precision="float32").bytes == 60716 * 4
    assert not measure(model, precision="float32").within_budget


def test_a_model_and_its_file_match_a_count_by_hand(tmp_path):
    layers = [keras.layers.SeparableConv2D(30, 3, strides=2), keras.layers.Flatten(), keras.layers.Dense(25)]
    model = as_if_trained(keras.Sequential([keras.Input((9, 7, 26)), *layers]))
    macs = 4 * 3 * (9 * 26 + 26 * 30) + 360 * 25
    values = 9 * 26 + 26 * 30 + 30 + 360 * 25 + 25
    size = measure(model)
    assert (size.parameters, size.bytes, size.macs) == (values, 2 * values, macs)
    assert measure(model, precision="int8").bytes == values + 3 * (30 + 25)
    path = to_tflite(model, tmp_path / "a.tflite").path
    size = measure(path)
    assert (size.bytes, size.macs, size.file_bytes) == (2 * (values + 26), macs, path.stat().st_size)  # A zero bias.


def test_the_limit_itself_passes_and_pruned_values_are_free():
    model = keras.Sequential([keras.Input((257,)), keras.layers.Dense(256, use_bias=False)])
    model.set_weights([np.ones((257, 256))])
    assert not measure(model).within_budget
    model.set_weights([np.ones((257, 256)) * (np.arange(257) > 0)[:, None]])
    assert (measure(model).bytes, measure(model).within_budget) == (131072, True)


def test_an_operation_that_cannot_be_counted_is_named():
    model = keras.Sequential([keras.Input((4, 4, 1)), keras.layers.Conv2DTranspose(2, 3)])
    assert measure(model).uncounted == ("Conv2DBackpropInput",)


def test_unknown_rules_are_refused():
    with pytest.raises(InputError, match="did you mean dcase2021"):
        measure("a.tflite", rules="dcase21")

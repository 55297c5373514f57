import numpy as np
import pytest

import asc_keras
from asc_keras import InputError
from asc_keras.config import load_plugin
from asc_keras.evaluation.comparing import format_comparison
from asc_keras.features import front_end_from

FRONT_END = """
from asc_keras.features import FRONT_ENDS, LogMel

@FRONT_ENDS.register("louder")
class Louder(LogMel):
    def bank(self):
        return super().bank() * 2
"""

MODELS = """
import keras
from asc_keras.models import MODELS

def ending(inputs, x, num_classes, activation="softmax"):
    return keras.Model(inputs, keras.layers.Dense(num_classes, activation)(x))

@MODELS.register("with_lambda")
def with_lambda(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.GlobalAveragePooling2D()(keras.layers.Lambda(lambda x: x + 1)(x)), num_classes)

@MODELS.register("flat")
def flat(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.Flatten()(x), num_classes)

@MODELS.register("logits")
def logits(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.GlobalAveragePooling2D()(x), num_classes, None)

@MODELS.register("three_axes")
def three_axes(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.GlobalAveragePooling1D()(keras.layers.Conv1D(2, 3)(x)), num_classes)

class Unregistered(keras.layers.Layer):
    def call(self, x):
        return x + 1

@MODELS.register("unregistered")
def unregistered(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.GlobalAveragePooling2D()(Unregistered()(x)), num_classes)

@MODELS.register("recurrent")
def recurrent(input_shape, num_classes):
    x = keras.Input(input_shape)
    bands, _, channels = input_shape
    sequence = keras.layers.Reshape((-1, bands * channels))(keras.layers.Permute((2, 1, 3))(x))
    return ending(x, keras.layers.GRU(2)(sequence), num_classes)
"""


def test_a_front_ends_key_follows_the_code_that_was_loaded(tmp_path):
    def key():
        return front_end_from({"name": "louder"}).store_key()

    (path := tmp_path / "mine.py").write_text(FRONT_END)
    load_plugin(path)
    path.write_text(FRONT_END.replace("* 2", "* 1000"))
    assert "* 2" in key()
    load_plugin(path)
    assert "* 1000" in key()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("with_lambda", "would not survive saving"),
        ("flat", "crop_fraction: 1"),
        ("logits", "softmax"),
        ("three_axes", r"\(bands, frames, channels\) = .* Permute and Reshape"),
        ("unregistered", "export: it cannot be loaded .*register_keras_serializable"),
    ],
)
def test_a_model_that_would_fail_later_is_refused_before_training(quick_yaml, tones, tmp_path, name, message):
    (tmp_path / "models.py").write_text(MODELS)
    load_plugin(tmp_path / "models.py")
    with pytest.raises(InputError, match=message):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path / "run", overrides={"model": name})
    assert not (tmp_path / "run/history.csv").exists()


def test_a_recurrent_model_claims_neither_int8_weights_nor_one_steps_macs(quick_yaml, tones, tmp_path, caplog):
    (tmp_path / "models.py").write_text(MODELS)
    load_plugin(tmp_path / "models.py")
    overrides = {"model": "recurrent", "export.precision": "int8", "training.epochs": 1}
    run = asc_keras.run(quick_yaml, data=tones, out=tmp_path / "run", overrides=overrides)
    assert "loops stay in float32" in caplog.text
    assert "cannot be counted" in run.report.read_text("utf-8")
    rows = asc_keras.experiment.compare([run.path], plot=tmp_path / "plot.png")
    assert rows[0]["macs"] is None and "No MACs are given" in format_comparison(rows, "text")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": (np.zeros((9, 4)), np.zeros(9))}, "data takes no tuple; .*numpy.save"),
        ({"data": np.zeros((9, 4))}, "data takes no ndarray"),
        ({"overrides": {"model": lambda: None}}, "model takes no function object; register"),
    ],
)
def test_what_keras_fit_would_take_is_refused_with_the_way_to_give_it(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        asc_keras.run("from_arrays", out=tmp_path, **arguments)
